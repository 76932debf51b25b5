"""What a job is about to cost, declared before it allocates.

A small body can hide a large job, so readers and use cases make a claim once they know the shape
of the work. Outside the runner a claim does nothing. Inside it, a claim past the job's allowance
stops the job, and the runner starts it again where there is room.

Claims only save wasted work. The runner also measures each job, and stops one that passes its
memory whatever it claimed.
"""

from contextvars import ContextVar
from typing import Literal, NamedTuple

Work = Literal["read", "score", "evaluate", "wald", "profile", "report"]


class Cost(NamedTuple):
    """Seconds of one core and bytes at the peak, both rough."""

    seconds: float
    memory: float


class Outgrown(BaseException):
    """The job needs more than it was allowed. Not an `Exception`, so that no handler hides it."""

    def __init__(self, cost: Cost) -> None:
        super().__init__(cost)
        self.cost = cost


allowance: ContextVar[Cost | None] = ContextVar("allowance", default=None)

# Nanoseconds for each row: per column, per pair of columns, and per triple of columns.
_NANOSECONDS: dict[Work, tuple[float, float, float]] = {
    "read": (20, 0, 0),
    "score": (20, 0.1, 0),
    "evaluate": (50, 0, 0),
    "wald": (40, 0.6, 0),
    "profile": (100, 4, 0.2),
    "report": (200, 4, 0.2),
}
# Until a job has read its table and made a claim, the size of its body is all there is to go on.
MEMORY_PER_BODY_BYTE = 3
_BYTES_PER_CELL = 24
_BYTES_PER_ROW = 200
# A fit also holds some matrices with an entry for each pair of columns, and a bounded workspace.
_BYTES_PER_PAIR: dict[Work, int] = {"wald": 150, "profile": 300, "report": 300}
_WORKSPACE_BYTES_PER_CELL, _MOST_WORKSPACE_BYTES = 300, 48 * 2**20
_UNPACKED_BYTES_PER_SECOND = 200e6


def claim(work: Work, rows: int, columns: int) -> None:
    """Declare `work` on a table or design matrix of this shape."""
    linear, square, cube = _NANOSECONDS[work]
    seconds = 1e-9 * rows * columns * (linear + columns * (square + columns * cube))
    memory = rows * (_BYTES_PER_ROW + columns * _BYTES_PER_CELL)
    if work in _BYTES_PER_PAIR:
        memory += columns**2 * _BYTES_PER_PAIR[work]
        memory += min(rows * columns * _WORKSPACE_BYTES_PER_CELL, _MOST_WORKSPACE_BYTES)
    _claim(seconds, memory)


def claim_bytes(size: int) -> None:
    """Declare that `size` bytes are about to be unpacked or allocated."""
    _claim(size / _UNPACKED_BYTES_PER_SECOND, size)


def claim_seconds(seconds: float) -> None:
    """Declare work that takes time but no more memory, such as a small job done many times."""
    _claim(seconds, 0)


def _claim(seconds: float, memory: float) -> None:
    allowed = allowance.get()
    if allowed is not None and (seconds > allowed.seconds or memory > allowed.memory):
        raise Outgrown(Cost(seconds, memory))
