"""Times a job. The peer's environment imports this too, so it has no dependencies."""

import statistics
import time
from collections.abc import Callable

ENOUGH_SECONDS = 0.25
LONG_SECONDS = 3.0


def measure(job: Callable[[], object]) -> tuple[float, object]:
    """The median seconds of a warm job, and its result. A long job is run only once."""
    seconds: list[float] = []
    while sum(seconds) < (ENOUGH_SECONDS if len(seconds) > 3 else LONG_SECONDS):
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:] or seconds), result
