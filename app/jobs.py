"""A job and its reply: all that the runner knows of the work that it runs."""

import os
from collections.abc import Callable, Mapping
from mmap import mmap
from typing import IO, NamedTuple

from app.errors import ServiceError

# Bodies and replies up to this size stay in memory. Larger ones travel as files, so the process
# that answers requests never holds or copies one whole.
SMALL_BYTES = 256 * 1024

Content = bytes | IO[bytes]
"""A body or a reply on its way to or from a job."""
Body = bytes | mmap
"""Content as a job sees it."""


class Reply(NamedTuple):
    """The encoded answer or the refusal, and the seconds spent in each phase."""

    content: Content
    phases: Mapping[str, float]
    error: ServiceError | None = None
    headers: tuple[tuple[str, str], ...] = ()


class Divisible(BaseException):
    """The job stopped at its start, because its work can be shared among several workers."""


Job = Callable[..., Reply]
"""Takes a `Body` for each content that it is run with.

It is picklable, free of side effects and deterministic: the runner may stop it and start it again.
"""


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else os.fstat(content.fileno()).st_size
