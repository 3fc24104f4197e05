"""`Record`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import c_array, converted
from ._core import TableState
from ._errors import ArgumentTypeError, ArgumentValueError, Error
from ._layout import dtype_of, element_of, name_of

# The bytes of some objects, and for each vector in them its offset, its length and its own block.
Block = tuple[bytes, list[tuple[int, int, "Block"]]]


class Record(TableState):
    """A copy of a dataclass, with its arrays to any depth, or of one structured element."""

    def __init__(self, value: object) -> None:
        super().__init__()
        self.assign(value)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def assign(self, value: object) -> None:
        """Replaces the value. Earlier launches keep theirs."""
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            dtype = dtype_of(type(value))
            block = _block_of([value], dtype)[1]
        elif isinstance(value, np.ndarray | np.void) and value.dtype.names and value.size == 1:
            array = c_array(value)
            dtype, block = array.dtype, (array.tobytes(), [])
        else:
            raise ArgumentTypeError(
                f"a record is a dataclass or a structured element, not a {type(value).__name__}"
            )
        self._dtype: np.dtype[Any] = dtype
        self._store_record(block, name_of(dtype))

    def __repr__(self) -> str:
        return f"Record({name_of(self._dtype) or self._dtype}, {self.nbytes} bytes)"


def _block_of(values: Any, dtype: np.dtype[Any]) -> tuple[int, Block]:
    """With the number of objects."""
    if dtype.kind == "S":
        text = values.encode() + b"\0" if values else b""
        return len(text), (text, [])
    if element_of(dtype) is None and not name_of(dtype):
        numbers = c_array(values, dtype)
        return numbers.size, (numbers.tobytes(), [])
    objects = np.zeros(len(values), dtype)
    vectors: list[tuple[int, int, Block]] = []
    _fill(objects, dtype, values, objects.ctypes.data, vectors)
    return len(values), (objects.tobytes(), vectors)


def _fill(
    column: NDArray[Any],
    dtype: np.dtype[Any],
    values: Sequence[Any],
    start: int,
    vectors: list[tuple[int, int, Block]],
) -> None:
    """Writes one field of every object. `start` is the address of the first object."""
    if (element := element_of(dtype)) is not None:
        first, stride = column.ctypes.data - start, column.strides[0]
        vectors += [
            (first + i * stride, *_block_of(each, element)) for i, each in enumerate(values)
        ]
    elif name := name_of(dtype):
        for field, (kind, *_) in (dtype.fields or {}).items():
            try:
                _fill(
                    column[field], kind, [getattr(each, field) for each in values], start, vectors
                )
            except Error as cause:
                raise type(cause)(f"{name}.{field}: {cause}") from None
            except (AttributeError, ValueError, TypeError, OverflowError) as cause:
                raise ArgumentTypeError(f"{name}.{field}: {cause}") from None
    elif dtype.shape and (name_of(dtype.base) or element_of(dtype.base) is not None):
        if dtype.ndim > 1 or any(len(each) != dtype.shape[0] for each in values):
            raise ArgumentValueError(f"it needs a list of {dtype.shape[0]}")
        for index in range(dtype.shape[0]):
            _fill(column[:, index], dtype.base, [each[index] for each in values], start, vectors)
    elif len(values) > 0:
        numbers = converted(values, dtype.base)
        if numbers.shape != column.shape:
            raise ArgumentValueError(f"it needs the shape {dtype.shape}, not {numbers.shape[1:]}")
        column[...] = numbers
