"""The C layout of dataclasses and structured dtypes, and their declarations.

NumPy lays the structs out. The header of a vector or a string is a field of a dtype that has its
size and alignment, and that names its element in its metadata.
"""

import dataclasses
import enum
import functools
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import c_dtype
from ._errors import ArgumentTypeError

Types = Iterable[type] | Mapping[str, DTypeLike]

_PYTHON_NUMBERS: dict[object, type] = {int: np.int64, float: np.float64, bool: np.bool_}


def element_of(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """None unless this is the header of a vector or a string."""
    return None if dtype.metadata is None else dtype.metadata.get("element")


def name_of(dtype: np.dtype[Any]) -> str:
    """Empty unless this is a dataclass's."""
    return "" if dtype.metadata is None else str(dtype.metadata.get("name", ""))


def _header(element: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.longdouble, metadata={"element": element})


def dtype_of(annotation: Any, within: tuple[type, ...] = ()) -> np.dtype[Any]:
    """For the annotation of a dataclass's field. `within` are the dataclasses around it."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:  # With a shape, an array has a fixed size.
        shapes = [each for each in arguments[1:] if isinstance(each, int | tuple)]
        inner = dtype_of(arguments[0], within)
        return np.dtype((element_of(inner) or inner, shapes[0])) if shapes else inner
    if annotation is str:
        return _header(np.dtype("S1"))
    if origin is list:
        return _header(dtype_of(arguments[0], within))
    if origin is np.ndarray:
        return _header(dtype_of(typing.get_args(arguments[1])[0]))
    if getattr(origin, "__name__", "") == "NDArray":
        return _header(dtype_of(arguments[0], within))
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return _struct_of(annotation, within)
    if isinstance(annotation, type) and issubclass(annotation, enum.IntEnum | enum.IntFlag):
        return np.dtype(np.int32)
    scalar = _PYTHON_NUMBERS.get(annotation, annotation)
    if isinstance(scalar, np.dtype) or (
        isinstance(scalar, type) and issubclass(scalar, np.generic)
    ):
        return c_dtype(np.dtype(scalar))
    raise ArgumentTypeError(
        f"a record cannot hold {annotation}; use a NumPy number, NDArray[number], str, "
        "an IntEnum, a dataclass or a list of those"
    )


@functools.cache
def _struct_of(kind: type, within: tuple[type, ...]) -> np.dtype[Any]:
    if kind in within:
        raise ArgumentTypeError(f"{kind.__name__} holds itself; use a list with indices into it")
    hints = typing.get_type_hints(kind, include_extras=True)
    fields = [
        (each.name, dtype_of(hints[each.name], (*within, kind)))
        for each in dataclasses.fields(kind)
    ]
    if not fields:
        raise ArgumentTypeError(f"{kind.__name__} has no fields")
    return np.dtype(fields, align=True, metadata={"name": kind.__name__})


Field = tuple[str, str, str, int, int]  # Its name, type, array dimensions, offset and size.


class Writer(Protocol):
    """Each method defines a type if it has to, and returns its name."""

    def define_struct(
        self, name: str, size: int, alignment: int, fields: list[Field], /
    ) -> str: ...
    def vector_of(self, element: str, /) -> str: ...
    def string(self) -> str: ...


def declare(types: Types, writer: Writer, numbers: Mapping[str, str]) -> list[str]:
    """Defines the structs and all that they hold. `numbers` names each `dtype.str` but for its
    byte order. Returns the names of the structs."""
    named = (
        {name: c_dtype(np.dtype(each)) for name, each in types.items()}
        if isinstance(types, Mapping)
        else {name_of(each): each for each in map(dtype_of, types)}
    )
    defined = []

    def type_name(dtype: np.dtype[Any], fallback: str) -> str:
        if (element := element_of(dtype)) is not None:
            is_text = element.kind == "S"
            return writer.string() if is_text else writer.vector_of(type_name(element, fallback))
        if dtype.fields is None:
            if dtype.str[1:] not in numbers:
                raise ArgumentTypeError(f"{fallback} cannot be declared as {dtype}")
            return numbers[dtype.str[1:]]
        equals = [name for name, each in named.items() if each == dtype]
        name = name_of(dtype) or (fallback if fallback in equals or not equals else equals[0])
        if not all(each.isidentifier() and each.isascii() for each in (name, *dtype.fields)):
            raise ArgumentTypeError(f"{name!r} and its fields need names that C can have")
        fields = [
            (field, type_name(kind.base, f"{name}_{field}"), _brackets(kind), offset, kind.itemsize)
            for field, (kind, offset, *_) in dtype.fields.items()
        ]
        defined.append(name)
        return writer.define_struct(name, dtype.itemsize, dtype.alignment, fields)

    for name, each in named.items():
        if not name:
            raise ArgumentTypeError("give a structured dtype its name, as in types={'Name': dtype}")
        type_name(each, name)
    return defined


def _brackets(dtype: np.dtype[Any]) -> str:
    return "".join(f"[{extent}]" for extent in dtype.shape)


class CudaWriter:
    """CUDA C++ whose offsets are NumPy's."""

    def __init__(self) -> None:
        self._structs: dict[str, str] = {}

    def define_struct(self, name: str, size: int, alignment: int, fields: list[Field], /) -> str:
        lines, end = [], 0
        for field, kind, brackets, offset, length in [
            *sorted(fields, key=lambda each: each[3]),
            ("", "", "", size, 0),
        ]:
            if offset > end:
                lines.append(f"char constmem_padding_{end}[{offset - end}];")
            lines.append(f"{kind} {field}{brackets};" if field else "")
            end = offset + length
        text = (
            f"struct alignas({alignment}) {name} {{ {' '.join(lines)} }};\n"
            f'static_assert(sizeof({name}) == {size}, "{name} must have its layout in Python");\n'
        )
        if self._structs.setdefault(name, text) != text:
            raise ArgumentTypeError(f"two different structs are named {name}")
        return name

    def vector_of(self, element: str, /) -> str:
        return f"constmem::vector<{element}>"

    def string(self) -> str:
        return "constmem::string"

    def text(self) -> str:
        return "".join(self._structs.values())
