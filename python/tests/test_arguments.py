"""What a kernel receives, and what is refused."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import constmem as cm
import numpy as np
import pytest
from numpy.typing import NDArray

COPY = "KERNEL run(CONSTMEM_TABLE(float, taps), GLOBAL float* out) { out[ID] = taps[ID]; }"
VALUES = np.arange(24, dtype="f4").reshape(2, 3, 4)


@pytest.mark.parametrize(
    "given",
    [
        VALUES.T,
        VALUES[::-1, ::2],
        VALUES.astype(">f4"),
        np.asfortranarray(VALUES),
        np.broadcast_to(np.float32(7), (5,)),
        np.frombuffer(b"\0" + VALUES.tobytes(), "f4", offset=1),
        VALUES.reshape(1, 2, 1, 3, 1, 2, 2),
        np.array(3, "f4"),
        [1, 2.5],
    ],
)
def test_a_host_table_may_have_any_layout(device, given):
    expected = np.array(given, "f4").ravel()
    for table in (given, cm.Table(given, "f4")):
        out = device.array(np.zeros_like(expected))
        device.kernel(COPY)(expected.size, table, out)
        assert device.read(out).tolist() == expected.tolist()


def test_numbers_convert_to_the_parameters_type_or_raise(device):
    kernel = device.kernel("""typedef short small;
        KERNEL run(small a, unsigned b, float c, double d, GLOBAL double* out) {
          out[0] = a; out[1] = b; out[2] = c; out[3] = d; }""")
    out = device.array(np.zeros(4))
    kernel(1, np.int64(-32768), 2**32 - 1, True, np.float32(0.5), out)
    assert device.read(out).tolist() == [-32768, 2**32 - 1, 1, 0.5]
    kernel(1, np.True_, cm.known(7), cm.known(0.25), 2**40, out)
    assert device.read(out).tolist() == [1, 7, 0.25, 2**40]
    for position, wrong, error in [
        (0, 32768, OverflowError),
        (0, 1.0, TypeError),
        (1, -1, ValueError),
        (1, 2**70, OverflowError),
        (2, 1e39, OverflowError),
        (2, "1", TypeError),
        (3, 1j, TypeError),
        (3, out, TypeError),
        (3, cm.tuned(1.0), TypeError),
    ]:
        arguments = [0, 0, 0, 0]
        arguments[position] = wrong
        with pytest.raises(error, match=rf"argument {position + 1} \({'abcd'[position]}\)"):
            kernel(1, *arguments, out)


def test_wrong_arguments_are_named_and_nothing_runs(device):
    kernel = device.kernel(COPY)
    taps, out = np.ones(2, "f4"), device.array(np.zeros(4, "f4"))
    for arguments, error, message in [
        ((taps.astype("f8"), out), TypeError, "argument 1.*float64"),
        ((cm.Table([1, 2], "i4"), out), TypeError, "argument 1.*int32"),
        ((np.array(["a"]), out), TypeError, "argument 1.*U1"),
        ((taps, device.array(np.zeros(4, "i4"))), TypeError, "argument 2.*int32"),
        ((taps, out[::2]), ValueError, "argument 2.*not contiguous"),
        ((taps, taps), TypeError, "argument 2.*read-only"),
        ((taps, 12345), TypeError, "argument 2.*int"),
        ((taps,), TypeError, "takes 2 arguments.*given 1"),
    ]:
        with pytest.raises(error, match=message) as raised:
            kernel(2, *arguments)
        assert isinstance(raised.value, cm.Error)
    assert not device.read(out).any()


def test_a_build_error_has_the_users_line(device):
    with pytest.raises(cm.BuildError, match=r"[(:]3[):].*misspelt"):
        device.kernel("\n\nKERNEL run() { misspelt = 1; }", types=[Layer])(1)


def test_rows_of_numbers_are_vectors_and_packed_structs_are_realigned(device):
    kernel = device.kernel(
        """KERNEL run(CONSTMEM_TABLE(float2, v), CONSTMEM_TABLE(Pair, p), float2 w, Pair q,
                      GLOBAL float* out) {
          out[0] = SIZE(v); out[1] = v[1].y; out[2] = p[1].tag + p[1].value; out[3] = w.y + q.value;
        }""",
        types={"Pair": [("tag", "u1"), ("value", ">f4")]},
    )
    pairs = np.array([(1, 10), (2, 20)], [("tag", "u1"), ("value", ">f4")])
    out = device.array(np.zeros(4, "f4"))
    kernel(1, np.arange(6, dtype="f4").reshape(3, 2), pairs, (1, 2), pairs[0], out)
    assert device.read(out).tolist() == [3, 3, 22, 12]
    with pytest.raises(TypeError, match="argument 1.*int32"):
        kernel(1, np.zeros((3, 2), "i4"), pairs, (1, 2), pairs[0], out)


class Mode(IntEnum):
    off = 0
    on = 1


@dataclass
class Layer:
    name: str
    weights: NDArray[np.float32]


@dataclass
class Model:
    is_on: bool
    mode: Mode
    bias: np.float32
    steps: int
    corner: Annotated[NDArray[np.int16], (2, 3)]
    first: Layer
    layers: list[Layer]


@dataclass
class Lookalike:
    values: NDArray[np.int32]
    more: NDArray[np.int32]


def test_a_dataclass_is_a_record_in_every_form(device):
    kernel = device.kernel(
        """KERNEL run(RECORD(Model, m), GLOBAL float* out) {
          out[0] = FIELD(m, is_on) * FIELD(m, mode) + FIELD(m, bias)
                   + FIELD(m, steps) + FIELD(m, corner)[1][2];
          out[1] = COUNT(FIELD(m, first).weights) + COUNT(FIELD(m, first).name);
          out[2] = AT(AT(FIELD(m, layers), 1).weights, 2) + AT(AT(FIELD(m, layers), 0).name, 1);
          out[3] = COUNT(FIELD(m, layers)) + COUNT(AT(FIELD(m, layers), 0).name); }""",
        types=[Model],
    )
    layers = [Layer("ab", [1.0]), Layer("", np.array([0, 9, 1, 9, 0.5])[::2])]
    model = Model(True, Mode.on, 0.5, 10, [[0, 0, 0], [0, 0, 100]], Layer("", []), layers)
    record = cm.Record(model)
    forms = [model, cm.known_extents(record), cm.known(record, "is_on", "steps"), cm.tuned(record)]
    for form in forms + [cm.placed(record, each) for each in device.places]:
        out = device.array(np.zeros(4, "f4"))
        kernel(1, form, out)
        assert device.read(out).tolist() == [111.5, 0, 98.5, 4]


def test_a_record_of_another_struct_is_refused(device):
    kernel = device.kernel("KERNEL run(RECORD(Layer, layer)) {}", types=[Layer])
    with pytest.raises(TypeError, match="argument 1.*Lookalike"):
        kernel(1, cm.Record(Lookalike([], [])))
    with pytest.raises(TypeError, match="argument 1.*4 bytes"):
        kernel(1, cm.Record(np.zeros(1, [("a", "f4")])))
