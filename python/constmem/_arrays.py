"""Brings host arrays into the layout that a kernel reads."""

from typing import Any, SupportsIndex, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import ArgumentTypeError, RangeError


def c_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """In the machine's byte order. A struct keeps its offsets if C could have them."""
    if dtype.subdtype is not None:
        return np.dtype((c_dtype(dtype.base), dtype.shape))
    if dtype.fields is None or dtype.names is None:
        is_too_wide = dtype.itemsize > {"f": 8, "c": 16}.get(dtype.kind, dtype.itemsize)
        if dtype.kind not in "biufcSV" or is_too_wide or dtype.itemsize == 0:
            raise ArgumentTypeError(f"a kernel cannot read {dtype}")
        return dtype.newbyteorder("=")
    fields: Any = {
        "names": dtype.names,
        "formats": [c_dtype(dtype.fields[name][0]) for name in dtype.names],
    }
    offsets = [dtype.fields[name][1] for name in dtype.names]
    try:
        return cast(
            "np.dtype[Any]",
            np.dtype(fields | {"offsets": offsets, "itemsize": dtype.itemsize}, align=True),
        )
    except ValueError:
        return cast("np.dtype[Any]", np.dtype(fields, align=True))


def converted(values: object, dtype: DTypeLike) -> NDArray[Any]:
    """Raises rather than drop a fraction or wrap around."""
    wanted = np.dtype(dtype)
    if wanted.kind in "SV":
        return np.asarray(values, wanted)
    given = np.asarray(values)
    allowed = {"f": "biufO", "c": "biufcO"}.get(wanted.kind, "biuO")
    if given.size > 0 and given.dtype.kind not in allowed:
        raise ArgumentTypeError(f"{given.dtype} does not convert to {wanted}")
    with np.errstate(over="ignore"):
        result = given.astype(wanted)
    if wanted.kind in "fc":
        fits = given.dtype.kind == "O" or np.array_equal(np.isinf(result), np.isinf(given))
    else:
        fits = np.array_equal(result, given)
    if not fits:
        raise RangeError(f"a value does not fit {wanted}")
    return result


def as_size(value: object, what: str) -> int:
    if not isinstance(value, SupportsIndex) or isinstance(value, np.ndarray):
        raise ArgumentTypeError(f"{what} cannot be a {type(value).__name__}")
    if not 0 <= (size := value.__index__()) < 2**63:
        raise RangeError(f"{what} cannot be {size}")
    return size


def c_array(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Contiguous, with a `c_dtype`, and with zeros between the members of its structs."""
    if hasattr(values, "detach"):  # A PyTorch tensor.
        values = values.detach().resolve_conj().resolve_neg()
    elif isinstance(values, bytes):
        values = np.frombuffer(values, np.uint8)
    if np.ma.is_masked(values):
        raise ArgumentTypeError("a masked array has no values to give where it is masked")
    given = np.asarray(values) if dtype is None else converted(values, dtype)
    wanted = c_dtype(given.dtype)
    if wanted.names is None:
        return np.asarray(given, wanted, order="C")
    result = np.zeros(given.shape, wanted)
    _copy_fields(result, given)
    return result


def _copy_fields(target: NDArray[Any], source: NDArray[Any]) -> None:
    if target.dtype.names is None:
        target[...] = source
    for name in target.dtype.names or ():
        _copy_fields(target[name], source[name])
