"""Kernels of OpenCL C, for PyOpenCL's contexts, queues and arrays."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._arrays import as_size
from ._core import Usage
from ._errors import ArgumentTypeError, ArgumentValueError, Error
from ._layout import Types, declare

if TYPE_CHECKING:
    import pyopencl as cl
    import pyopencl.array

    from . import _opencl

__all__ = ["Kernel", "usage"]

Size = int | Sequence[int] | None

_NUMBERS = {
    "b1": "uchar",
    "i1": "char",
    "i2": "short",
    "i4": "int",
    "i8": "long",
    "u1": "uchar",
    "u2": "ushort",
    "u4": "uint",
    "u8": "ulong",
    "f4": "float",
    "f8": "double",
}


@functools.cache
def _load() -> None:
    global cl, _opencl
    try:
        import pyopencl as cl
        import pyopencl.array  # noqa: F401

        from . import _opencl
    except ImportError as cause:
        raise Error(
            "constmem.opencl needs PyOpenCL, libOpenCL.so.1, and a build of constmem that found "
            f"OpenCL's headers: {cause}"
        ) from cause


class Kernel:
    """A kernel of OpenCL C, which is built now. `types` are declared before the source."""

    def __init__(
        self,
        context: cl.Context,
        source: str,
        name: str,
        *,
        options: str | Iterable[str] = (),
        types: Types = (),
    ) -> None:
        _load()
        if not isinstance(context, cl.Context):
            raise ArgumentTypeError(f"a {type(context).__name__} is not a PyOpenCL context")
        writer = _opencl.DeclarationWriter()
        structs = declare(types, writer, _NUMBERS)
        flags = options if isinstance(options, str) else " ".join(map(_quoted, options))
        self._name = name
        self._launcher = _opencl.Launcher(
            context.int_ptr, source, name, flags, writer.text() if structs else "", structs
        )

    def __call__(
        self,
        queue: cl.CommandQueue,
        global_size: Size,
        local_size: Size,
        *arguments: object,
        wait_for: Iterable[cl.Event] | None = None,
        global_offset: Size = None,
    ) -> cl.Event:
        """Enqueues it behind its arrays' events, and adds its own to them."""
        sizes = (global_size, local_size, global_offset)
        return self._submit(_opencl.Mode.launch, queue, sizes, arguments, wait_for)

    def tune(
        self,
        queue: cl.CommandQueue,
        global_size: Size,
        local_size: Size,
        *arguments: object,
        wait_for: Iterable[cl.Event] | None = None,
        global_offset: Size = None,
    ) -> cl.Event:
        """Repeats the launch until the choice is made. For kernels that may be run many times."""
        sizes = (global_size, local_size, global_offset)
        return self._submit(_opencl.Mode.tune, queue, sizes, arguments, wait_for)

    def _submit(
        self,
        mode: _opencl.Mode,
        queue: cl.CommandQueue,
        sizes: tuple[Size, Size, Size],
        arguments: Sequence[object],
        wait_for: Iterable[cl.Event] | None,
    ) -> cl.Event:
        if not isinstance(queue, cl.CommandQueue):
            raise ArgumentTypeError(f"a {type(queue).__name__} is not a PyOpenCL queue")
        launch = _Launch(queue, list(wait_for or ()))
        passed = [
            launch.memory_for(
                each, self._launcher.writes(index), f"argument {index + 1} of {self._name}"
            )
            for index, each in enumerate(arguments)
        ]
        whole, local, offset = map(_extents, sizes)
        events = [each.int_ptr for each in launch.events]
        handle = self._launcher.submit(mode, queue.int_ptr, whole, local, offset, events, passed)
        return launch.finish(cl.Event.from_int_ptr(handle, retain=False))


class _Launch:
    """The arrays of one launch, and the events before it."""

    def __init__(self, queue: cl.CommandQueue, events: list[cl.Event]) -> None:
        self.queue = queue
        self.events = events
        self._arrays: list[pyopencl.array.Array] = []
        self._kept: list[cl.Buffer] = []
        self._to_copy_back: list[tuple[pyopencl.array.Array, cl.Buffer]] = []

    def memory_for(self, given: Any, is_written: bool, label: str) -> object:
        kinds = _opencl.MemoryKind
        if isinstance(given, cl.MemoryObjectHolder | cl.Sampler):
            return _opencl.Memory(kinds.object, given.int_ptr)
        if isinstance(given, cl.LocalMemory):
            return _opencl.Memory(kinds.local, given.size)
        if hasattr(given, "svm_ptr"):
            return _opencl.Memory(kinds.svm, given.svm_ptr)
        if not isinstance(given, cl.array.Array):
            return given
        if not given.flags.c_contiguous:
            raise ArgumentValueError(f"{label} is not contiguous")
        if given.context != self.queue.context:
            raise ArgumentValueError(f"{label} is in another context than the queue")
        self._arrays.append(given)
        self.events += given.events
        row = given.shape[-1] if given.ndim > 1 else 0
        if (pointer := getattr(given.base_data, "svm_ptr", None)) is not None:
            return _opencl.Memory(kinds.svm, pointer + given.offset, given.dtype, row)
        handle = self._buffer_of(given, is_written).int_ptr if given.size else 0
        return _opencl.Memory(kinds.object, handle, given.dtype, row)

    def finish(self, done: cl.Event) -> cl.Event:
        for array, copy in self._to_copy_back:
            base: Any = array.base_data
            done = cl.enqueue_copy(
                self.queue,
                base,
                copy,
                byte_count=array.nbytes,
                dst_offset=array.offset,
                wait_for=[done],
            )
        for each in self._arrays:
            # `add_event` would wait for the oldest of them.
            each.events[:] = [done]
        return done

    def _buffer_of(self, array: pyopencl.array.Array, is_written: bool) -> cl.Buffer:
        """A buffer can start only at some offsets of another. At the others, it is a copy."""
        base: Any = array.base_data
        if array.offset == 0:
            return base  # type: ignore[no-any-return]
        is_aligned = 8 * array.offset % self.queue.device.mem_base_addr_align == 0
        if is_aligned and hasattr(base, "get_sub_region") and base.associated_memobject is None:
            self._kept.append(base.get_sub_region(array.offset, array.nbytes))
            return self._kept[-1]
        for other, copy in self._to_copy_back:
            if (other.base_data, other.offset, other.nbytes) == (base, array.offset, array.nbytes):
                return copy
        copy = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, array.nbytes)
        self._kept.append(copy)
        self.events.append(
            cl.enqueue_copy(
                self.queue,
                copy,
                base,
                byte_count=array.nbytes,
                src_offset=array.offset,
                wait_for=self.events,
            )
        )
        if is_written:
            self._to_copy_back.append((array, copy))
        return copy


def _extents(size: Size) -> list[int]:
    given = [] if size is None else size if isinstance(size, Iterable) else [size]
    return [as_size(each, "a launch's size") for each in given]


def _quoted(option: str) -> str:
    """An include folder may have spaces."""
    is_folder = option.startswith("-I") and " " in option[2:].strip() and '"' not in option
    return f'-I "{option[2:].strip()}"' if is_folder else option


def usage(queue: cl.CommandQueue) -> Usage:
    """The state of constant memory on the queue's device."""
    _load()
    return _opencl.usage(queue.int_ptr)
