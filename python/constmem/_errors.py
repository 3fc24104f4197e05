"""The exceptions. The extension raises them by name."""


class Error(Exception):
    """The base of all. `status` is the driver's or the compiler's, or 0."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class BuildError(Error):
    """Source did not compile. The message ends with the compiler's log."""


class CapacityError(Error):
    """A table does not fit the place that it is fixed to. Sizes are in bytes."""

    def __init__(self, message: str, requested: int = 0, available: int = 0) -> None:
        super().__init__(message)
        self.requested = requested
        self.available = available


class ArgumentTypeError(Error, TypeError):
    """An argument is not what the kernel takes."""


class ArgumentValueError(Error, ValueError):
    """An argument has the right type, and cannot be used."""


class RangeError(ArgumentValueError, OverflowError):
    """A number does not fit its parameter."""
