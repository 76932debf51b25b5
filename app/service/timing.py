"""Where a request's time went, for the Server-Timing header."""

from time import perf_counter
from typing import Literal, get_args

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
