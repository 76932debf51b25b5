"""A job and its reply: all that the runner knows of the work that it runs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from app.errors import ServiceError

# Bodies and replies up to this size stay in memory. Larger ones travel as files, so the process
# that answers requests never holds or copies one whole.
SMALL_BYTES = 256 * 1024

Content = bytes | Path


class Reply(NamedTuple):
    """The encoded answer or the refusal, and the seconds spent in each phase."""

    content: Content
    phases: Mapping[str, float]
    error: ServiceError | None = None
    headers: tuple[tuple[str, str], ...] = ()


class Divisible(BaseException):
    """The job stopped at its start, because its work can be shared among several workers."""


# Picklable, free of side effects and deterministic: the runner may stop one and start it again.
Job = Callable[[Content], Reply]


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def bytes_of(content: Content) -> bytes:
    return content if isinstance(content, bytes) else content.read_bytes()
