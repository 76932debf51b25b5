"""The boundary where a file library's errors become ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException

from app.errors import ServiceError, UnreadableError


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Blame the file for any failure. The library's message is dropped, as it may quote cells."""
    try:
        yield
    except (ServiceError, MemoryError):
        raise
    except BaseException as error:
        # Each Rust library has its own class for a panic, and none is an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != PanicException.__name__:
            raise
        raise UnreadableError(
            "unreadable_file",
            f"The file starts like {kind} but cannot be read. It may be cut short, damaged or "
            "protected by a password. Save or export it again.",
        ) from None
