from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypedDict

from typing_extensions import Unpack

from ._core import Usage

Dimensions: TypeAlias = int | Sequence[int]

class Keywords(TypedDict, total=False):
    stream: object
    shared_bytes: int
    constants: Mapping[str, object]
    cooperative: bool
    cluster: Dimensions

class Launcher:
    def __init__(
        self,
        source: str,
        name: str,
        flags: list[str],
        headers: dict[str, str],
        library_folders: list[str],
        header_folders: list[str],
        parameter_names: list[str],
        structs: list[str],
        /,
    ) -> None: ...
    def __call__(
        self, grid: Dimensions, block: Dimensions, /, *arguments: object, **more: Unpack[Keywords]
    ) -> None: ...
    def prepare(
        self, grid: Dimensions, block: Dimensions, /, *arguments: object, **more: Unpack[Keywords]
    ) -> None: ...
    def tune(
        self, grid: Dimensions, block: Dimensions, /, *arguments: object, **more: Unpack[Keywords]
    ) -> None: ...

def usage(device: int, /) -> Usage: ...
