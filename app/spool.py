"""Temporary files for large bodies and replies.

They have no names. So no cleaner can take one away, and none outlives the processes that hold it.
"""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from app.errors import UnavailableError


def new_file() -> IO[bytes]:
    with needing_room():
        Path(tempfile.gettempdir()).mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryFile()


def mapped(file: IO[bytes]) -> mmap.mmap:
    """The file's bytes, read from disk as they are used. The file may then be closed."""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def append(file: IO[bytes], piece: bytes) -> None:
    with needing_room():
        file.write(piece)
        file.flush()


@contextmanager
def needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            "spool_unavailable",
            f"The service cannot write to its temporary folder: {error.strerror}. Send the request "
            "again shortly; if this goes on, the service needs more room in TMPDIR.",
        ) from None
