"""Read-only tables for CUDA and OpenCL kernels."""

from pathlib import Path

from . import opencl
from ._core import (
    Placement,
    Usage,
    clear_cache,
    known,
    known_extents,
    placed,
    placements,
    retune,
    tuned,
)
from ._errors import BuildError, CapacityError, Error
from ._kernel import Kernel, usage
from ._record import Record
from ._table import Table

__all__ = [
    "BuildError",
    "CapacityError",
    "Error",
    "Kernel",
    "Placement",
    "Record",
    "Table",
    "Usage",
    "clear_cache",
    "known",
    "known_extents",
    "opencl",
    "placed",
    "placements",
    "prefix",
    "retune",
    "tuned",
    "usage",
]


def prefix() -> Path:
    """The C++ library: `include` and `lib` are in this folder, which is a `CMAKE_PREFIX_PATH`."""
    return Path(__file__).parent
