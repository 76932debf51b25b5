"""A private folder for large bodies and replies on their way to and from the workers."""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from app.errors import UnavailableError

_PREFIX = "firth-spool-"


class Spool:
    """Locked while its service lives, so that what a killed service left can be told and swept."""

    def __init__(self) -> None:
        sweep()
        # It takes the swept name only once it is locked.
        unlocked = Path(tempfile.mkdtemp(prefix="firth-new-"))
        self._lock = os.open(unlocked, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.folder = unlocked.rename(unlocked.with_name(_PREFIX + os.urandom(8).hex()))
        self._numbers = count()

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """A folder for one request. Once it is gone, a worker being stopped can leave nothing."""
        folder = self.folder / str(next(self._numbers))
        with _needing_room():
            folder.mkdir()
        try:
            yield folder
        finally:
            # Deleting a gigabyte takes too long for the event loop.
            await asyncio.shield(asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True))

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    with _needing_room(), path.open("wb") as file:
        yield file


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            "spool_unavailable",
            f"The service cannot write to its temporary folder: {error.strerror}. Send the request "
            "again shortly; if this goes on, the service needs more room in TMPDIR.",
        ) from None


def sweep() -> None:
    """Delete the spools of services that are no longer alive."""
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "*"):
        with suppress(OSError), _opened(folder) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
