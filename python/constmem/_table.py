"""`Table`."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import as_size, c_array, converted
from ._core import TableState


class Table(TableState):
    """A copy of a host array, which is uploaded once. Launches keep the values that they had."""

    def __init__(self, values: ArrayLike, dtype: DTypeLike | None = None) -> None:
        super().__init__()
        self._writer = threading.RLock()
        self._replace(c_array(values, dtype))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def assign(self, values: ArrayLike) -> None:
        """Replaces every value, and the shape. The dtype stays."""
        self._replace(c_array(values, self._dtype))

    def subspan(self, first: int, count: int) -> "Table":
        """A table of these elements as they are now. Asking again uploads nothing new."""
        result = Table(np.empty(0, self._dtype))
        result._store_slice(self, as_size(first, "an index"), as_size(count, "a count"))
        result._shape = (count,)
        return result

    def __len__(self) -> int:
        return len(self._places())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a table's values can only be copied")
        with self._writer:
            return np.array(self._read(0, self._shape), dtype)

    def __getitem__(self, index: Any) -> Any:
        with self._writer:
            run = self._run_at(index)
            return np.asarray(self)[index] if run is None else np.array(self._read(*run))[()]

    def __setitem__(self, index: Any, values: ArrayLike) -> None:
        """Elements that lie side by side are all that is copied and uploaded."""
        with self._writer:
            given = converted(values, self._dtype)
            if (run := self._run_at(index)) is not None:
                self._update(run[0], c_array(np.broadcast_to(given, run[1])).tobytes())
            else:
                whole = np.asarray(self)
                whole[index] = given
                self._replace(c_array(whole))

    def __reduce__(self) -> tuple[type["Table"], tuple[NDArray[Any]]]:
        return Table, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"Table(shape={self._shape}, dtype={self._dtype})"

    def _replace(self, array: NDArray[Any]) -> None:
        with self._writer:
            self._dtype: np.dtype[Any] = array.dtype
            self._shape: tuple[int, ...] = array.shape
            self._store(array)

    def _read(self, first: int, shape: tuple[int, ...]) -> NDArray[Any]:
        size = self._dtype.itemsize
        data = self._bytes(first * size, math.prod(shape) * size)
        return np.frombuffer(data, self._dtype).reshape(shape)

    def _places(self) -> NDArray[np.uint8]:
        """An array of the table's shape that takes no memory, for NumPy to index."""
        strides = [math.prod(self._shape[axis + 1 :]) for axis in range(self.ndim)]
        return np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), self._shape, strides)

    def _run_at(self, index: Any) -> tuple[int, tuple[int, ...]] | None:
        """The first element and the shape, if the index picks elements that lie side by side."""
        parts = index if isinstance(index, tuple) else (index,)
        if not all(type(each) in (int, slice) or isinstance(each, np.integer) for each in parts):
            return None
        places = self._places()
        picked = places[(*(p if isinstance(p, slice) else int(p) for p in parts), ...)]
        if picked.size == 0 or not picked.flags.c_contiguous:
            return None
        return picked.ctypes.data - places.ctypes.data, picked.shape
