"""Tables and records on the host, and the package itself."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass

import constmem as cm
import numpy as np
import pytest


def test_a_table_follows_numpy_through_random_changes():
    random = np.random.default_rng(1)
    model = random.integers(0, 99, (4, 5, 3)).astype("i2")
    table = cm.Table(model)

    def index_along(extent):
        start, stop = map(int, random.integers(-extent, extent, 2))
        return [start, slice(None), slice(start, stop), slice(None, None, -2), [start]][
            random.integers(5)
        ]

    for _ in range(500):
        index = tuple(index_along(each) for each in model.shape[: random.integers(1, 4)])
        values = random.integers(0, 99, model[index].shape if random.integers(2) else ())
        model[index] = table[index] = values
        assert np.array_equal(table, model)
        assert np.array_equal(table[index], model[index])
    assert (table.shape, table.dtype, len(table)) == (model.shape, model.dtype, 4)
    assert np.array_equal(pickle.loads(pickle.dumps(table)), model)
    assert np.array_equal(table.subspan(7, 9), model.ravel()[7:16])


def test_a_table_is_a_copy_and_a_failed_change_loses_nothing():
    values = np.array([1, 2, 3], "u1")
    table = cm.Table(values)
    values[0] = 9
    for index, wrong, error in [(0, 256, OverflowError), (0, 0.5, TypeError), (3, 0, IndexError)]:
        with pytest.raises(error):
            table[index] = wrong
    with pytest.raises(cm.Error, match="out of range"):
        table.subspan(2, 2)
    assert np.asarray(table).tolist() == [1, 2, 3]


@dataclass
class Tree:
    children: list["Tree"]


def test_what_a_kernel_cannot_read_is_refused():
    @dataclass
    class Loose:
        values: dict[str, int]

    @dataclass
    class Narrow:
        count: np.int8

    for make, message in [
        (lambda: cm.Table([object()]), "object"),
        (lambda: cm.Table(np.ma.masked_equal([1, 2], 1)), "masked"),
        (lambda: cm.Record(Loose({})), "dict"),
        (lambda: cm.Record(Narrow(300)), "Narrow.count.*int8"),
        (lambda: cm.Record(3), "int"),
        (lambda: cm.Record(Tree([])), "Tree holds itself"),
        (lambda: cm.Table([1]).subspan(-1, 1), "index cannot be -1"),
        (lambda: cm.known(cm.Record(Narrow(3)), "cuont"), "no member 'cuont'"),
        (lambda: cm.placed([1], "texture"), "'texture' is not a place"),
        (lambda: cm.Kernel("", "run", types={"A; int b": [("a", "f4")]}), "names that C can have"),
    ]:
        with pytest.raises(cm.Error, match=message):
            make()


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="there is a driver")
def test_a_missing_driver_is_reported_when_it_is_needed():
    with pytest.raises(cm.Error, match="no NVIDIA driver|without CUDA"):
        cm.Kernel("__global__ void run() {}", "run")(1, 1)


def test_the_package_imports_alone_and_has_the_cpp_library():
    script = "import constmem; print(open('/proc/self/maps').read())"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "libconstmem_core" in loaded
    assert not any(each in loaded for each in ("libfmt", "libOpenCL", "libcuda.", "libnvrtc"))
    for each in ("include/constmem/constmem.cuh", "lib/cmake/constmem", "py.typed", "_core.pyi"):
        assert (cm.prefix() / each).exists()
    if sys.version_info >= (3, 12):
        assert (cm.prefix() / "_core.abi3.so").exists()
