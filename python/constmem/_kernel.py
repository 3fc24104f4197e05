"""`Kernel`, for CUDA."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from . import _toolkit
from ._core import Usage
from ._errors import ArgumentTypeError, Error
from ._layout import CudaWriter, Types, declare

try:
    from ._cuda import Launcher
    from ._cuda import usage as _usage
except ModuleNotFoundError:
    if not TYPE_CHECKING:

        def _usage(*_: object) -> None:
            raise Error(
                "constmem was built without CUDA; install it again where a toolkit is found"
            )

        class Launcher:
            __init__ = _usage


_NUMBERS = {
    "b1": "bool",
    "i1": "signed char",
    "i2": "short",
    "i4": "int",
    "i8": "long long",
    "u1": "unsigned char",
    "u2": "unsigned short",
    "u4": "unsigned",
    "u8": "unsigned long long",
    "f2": "__half",
    "f4": "float",
    "f8": "double",
}

_DEFINITION = re.compile(r"\b(\w+)\s*\(([^(){};]*)\)\s*{")
_NO_NAME = re.compile(r"//.*|/\*(?s:.*?)\*/|\[.*?\]|<(?:[^<>]|<[^<>]*>)*>")
_LAST_WORD = re.compile(r"\b(\w+)\s*(?:,|$)")


class Kernel(Launcher):
    """A function of CUDA source, which is compiled at its first launch.

    Call it with the grid, the block and its arguments. `name` is C++, such as "blur<float, 3>".
    `options` are NVRTC's, `headers` maps names to source, and `types` are declared before it.
    """

    def __init__(
        self,
        source: str,
        name: str,
        *,
        options: Iterable[str] = (),
        headers: Mapping[str, str] | None = None,
        types: Types = (),
    ) -> None:
        if not isinstance(source, str):
            raise ArgumentTypeError(f"the source is a str, and not a {type(source).__name__}")
        flags = options.split() if isinstance(options, str) else list(options)
        # These two are CuPy's defaults.
        if not any(each.lstrip(" -").startswith("std") for each in flags):
            flags.append("-std=c++17")
        if not any("default-device" in each or "device-as-default" in each for each in flags):
            flags.append("-default-device")

        writer = CudaWriter()
        structs = declare(types, writer, _NUMBERS)
        if declarations := writer.text():
            fp16 = "#include <cuda_fp16.h>\n" if "__half" in declarations else ""
            text = source.removeprefix("\ufeff")
            source = f"{fp16}{declarations}#line 1\n{text}"
        libraries, folders = _toolkit.folders()
        super().__init__(
            source,
            name,
            flags,
            dict(headers or {}),
            libraries,
            folders + (_toolkit.cupy_headers() if "cupy/" in source else []),
            _parameter_names(source, name),
            structs,
        )


def _parameter_names(source: str, name: str) -> list[str]:
    """A guess, and only for messages: NVRTC does not tell them."""
    bare = name.split("<")[0].split("::")[-1].strip()
    listed = next((each[2] for each in _DEFINITION.finditer(source) if each[1] == bare), "")
    return _LAST_WORD.findall(_NO_NAME.sub("", listed))


def usage(device: int | None = None) -> Usage:
    """The state of constant memory on a CUDA device: by default the thread's current one."""
    return _usage(-1 if device is None else device)
