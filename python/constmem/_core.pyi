from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from ._record import Block

Place: TypeAlias = Literal["constant", "parameter", "shared", "global", "baked"]

class TableState:
    def __init__(self) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def _store(self, array: NDArray[Any], /) -> None: ...
    def _store_record(self, block: Block, name: str, /) -> None: ...
    def _store_slice(self, whole: TableState, first: int, count: int, /) -> None: ...
    def _update(self, first: int, values: bytes, /) -> None: ...
    def _bytes(self, offset: int, count: int, /) -> bytes: ...

class Annotated: ...

def placed(table: object, first: Place, /, *others: Place) -> Annotated: ...
def known(value: object, /, *members: str) -> Annotated: ...
def known_extents(table: object, /) -> Annotated: ...
def tuned(table: object, /) -> Annotated: ...

class Usage:
    capacity: int
    used: int
    cached: int
    largest_free: int
    device_bytes: int
    uploads: int
    uploaded_bytes: int
    allocations: int
    evictions: int
    waits: int
    spills: int

class Candidate:
    source: str
    outcome: str
    microseconds: float
    launches: int

class Placement:
    kernel: str
    device: str
    table_bytes: int
    threads: int
    fresh: bool
    chosen: Place
    source: str
    settled: bool
    remembered: bool
    candidates: list[Candidate]

def placements() -> list[Placement]: ...
def retune() -> None: ...
def clear_cache() -> int: ...
