import enum
from typing import Any

import numpy as np

from ._core import Usage
from ._layout import Field

class Mode(enum.Enum):
    launch = ...
    tune = ...

class MemoryKind(enum.Enum):
    object = ...
    local = ...
    svm = ...

class Memory:
    def __init__(
        self, kind: MemoryKind, handle: int, dtype: np.dtype[Any] | None = None, row: int = 0
    ) -> None: ...

class Launcher:
    def __init__(
        self,
        context: int,
        source: str,
        name: str,
        options: str,
        declarations: str,
        structs: list[str],
        /,
    ) -> None: ...
    def writes(self, index: int, /) -> bool: ...
    def submit(
        self,
        mode: Mode,
        queue: int,
        global_size: list[int],
        local_size: list[int],
        offset: list[int],
        wait_for: list[int],
        arguments: list[object],
        /,
    ) -> int: ...

class DeclarationWriter:
    def define_struct(
        self, name: str, size: int, alignment: int, fields: list[Field], /
    ) -> str: ...
    def vector_of(self, element: str, /) -> str: ...
    def string(self) -> str: ...
    def text(self) -> str: ...

def usage(queue: int, /) -> Usage: ...
