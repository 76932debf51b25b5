"""Where a request's time went, for the Server-Timing header."""

from time import perf_counter
from typing import Literal, TypeVar, get_args

from app.firth import Task

Result = TypeVar("Result")
Phase = Literal["decode", "fit", "separation", "inference", "encode"]
PHASES: tuple[Phase, ...] = get_args(Phase)


class Timer:
    """A clock that always runs for exactly one phase, so no work goes uncounted.

    It starts in `decode`.
    """

    def __init__(self) -> None:
        self.seconds: dict[str, float] = dict.fromkeys(PHASES, 0.0)
        self._phase: Phase = "decode"
        self._since = perf_counter()

    def enter(self, phase: Phase) -> None:
        """Charge the time so far to the current phase, and go on with another."""
        now = perf_counter()
        self.seconds[self._phase] += now - self._since
        self._phase, self._since = phase, now

    def during(self, phase: Phase, task: Task[Result]) -> Task[Result]:
        """Charge a task to one phase, although other tasks run whenever it waits."""
        reply = None
        try:
            while True:
                self.enter(phase)
                reply = yield task.send(reply)
        except StopIteration as end:
            result: Result = end.value
            return result
