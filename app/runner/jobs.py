"""What the runner runs, and what comes back."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from app.errors import ServiceError
from app.service.timing import Phase

# Bodies and replies up to this size stay in memory. Larger ones travel as files, so the process
# that answers requests never holds or copies one whole.
SMALL_BYTES = 256 * 1024

Content = bytes | Path


class Reply(NamedTuple):
    """The encoded answer or the refusal, and the seconds spent in each phase."""

    content: Content
    phases: dict[Phase, float]
    error: ServiceError | None = None


# Picklable, free of side effects and deterministic: the runner may stop one and start it again.
Job = Callable[[Content], Reply]


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size
