"""What the extension asks about arguments that are not the usual ones.

`number` is the name of the dtype that the kernel's parameter is made of, if it has one.
"""

import dataclasses
import sys
from typing import Any, NamedTuple

import numpy as np

from ._arrays import c_array, converted
from ._core import TableState
from ._errors import ArgumentTypeError, ArgumentValueError
from ._layout import element_of
from ._record import Record
from ._table import Table

_DLPACK_CUDA = (2, 13)


def is_cupy(kind: type) -> bool:
    return "cupy" in sys.modules and issubclass(kind, sys.modules["cupy"].ndarray)


def is_on_host(kind: type) -> bool:
    own = (np.ndarray, np.generic, int, float, complex, list, tuple, bytes, TableState, type(None))
    return issubclass(kind, own)


class Interface(NamedTuple):
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_contiguous: bool
    is_read_only: bool
    stream: int | None


def device_interface(array: Any) -> Interface | int | None:
    """The CUDA array interface; else the device of an array that has DLPack; else None."""
    stream = None
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        if not array.is_cuda:
            return None
        stream = sys.modules["torch"].cuda.current_stream(array.device).cuda_stream
        array = array.detach()
    if (described := getattr(array, "__cuda_array_interface__", None)) is None:
        kind, device = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (0, 0)
        return int(device) if kind in _DLPACK_CUDA else None
    dtype, shape = np.dtype(described["typestr"]), tuple(described["shape"])
    if not dtype.isnative or described.get("mask") is not None:
        raise ArgumentValueError("a device array must have the machine's byte order, and no mask")
    like = np.lib.stride_tricks.as_strided(
        np.empty(1, dtype), shape, described.get("strides") or None
    )
    is_contiguous = described.get("strides") is None or like.flags.c_contiguous
    address, is_read_only = described["data"]
    stream = described.get("stream") if stream is None else stream
    return Interface(address or 0, dtype, shape, is_contiguous, bool(is_read_only), stream)


def stream_handle(stream: Any) -> int:
    for name in ("cuda_stream", "ptr"):
        if isinstance(handle := getattr(stream, name, None), int):
            return handle
    if (protocol := getattr(stream, "__cuda_stream__", None)) is None:
        raise ArgumentTypeError(f"a {type(stream).__name__} is not a CUDA stream")
    return int((protocol() if callable(protocol) else protocol)[1])


def as_integer(value: object) -> int | None:
    """NumPy's booleans, and CuPy's texture and surface objects."""
    if isinstance(value, np.bool_):
        return int(value)
    is_texture = type(value).__name__ in ("TextureObject", "SurfaceObject")
    return int(value.ptr) if is_texture else None  # type: ignore[attr-defined]


def as_table(value: Any, number: str | None) -> TableState:
    if dataclasses.is_dataclass(value) or isinstance(value, np.void):
        return Record(value)
    if isinstance(value, list | tuple):
        return Table(value, number)
    is_array = isinstance(value, bytes | bytearray | memoryview) or hasattr(value, "__array__")
    if not is_array or isinstance(value, np.generic):
        raise ArgumentTypeError(f"it was given a {type(value).__name__}")
    return Table(value)


def as_record(value: Any, number: str | None) -> TableState:
    """A struct that is made of numbers, such as `float3` or `__half`, may be given as those."""
    is_structured = isinstance(value, np.ndarray | np.void) and value.dtype.names is not None
    if is_structured or dataclasses.is_dataclass(value) or number is None:
        return Record(value)
    if isinstance(value, complex | np.complexfloating) and number.startswith("float"):
        value = (value.real, value.imag)
    result = TableState()
    result._store_record((c_array(converted(value, number)).tobytes(), []), "")
    return result


def member_range(record: Any, name: str) -> tuple[int, int]:
    """The offset and size of a member. A dot leads into a struct."""
    dtype = (record if isinstance(record, Record) else Record(record)).dtype
    offset = 0
    for part in name.split("."):
        if dtype.fields is None or part not in dtype.fields:
            raise ArgumentValueError(f"the record has no member {name!r}")
        dtype, start = dtype.fields[part][:2]
        offset += start
    if element_of(dtype) is not None:
        raise ArgumentValueError(f"{name!r} is a vector; known_extents compiles in its length")
    return offset, dtype.itemsize
