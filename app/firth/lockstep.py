"""Run the fits of many small tables in step, so that they can share their calls to numpy.

On a small table those calls cost more than the arithmetic in them. So a fit is written as a
generator, a *task*, which yields each piece of work that could be shared and is sent its result.
A result never depends on what the work was shared with, not even in its last bit.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Request(NamedTuple):
    work: Callable[[list[Any]], Sequence[Any]]
    shape: Hashable
    item: Any


Task = Generator[_Request, Any, Result]


def shared(
    work: Callable[[list[Item]], Sequence[Result]], shape: Hashable, item: Item
) -> Task[Result]:
    """`work([item])[0]`, in one call with the other tasks' items of the same `shape`."""
    result: Result = yield _Request(work, shape, item)
    return result


@np.errstate(all="ignore")
def run_together(tasks: Sequence[Task[Result]]) -> list[Result]:
    """The result of each task. An error that a task lets through ends them all."""
    results: list[Any] = [None] * len(tasks)
    ready: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    while ready:
        waiting: dict[Any, dict[int, Any]] = defaultdict(dict)
        for position, reply in ready.items():
            try:
                work, shape, item = tasks[position].send(reply)
            except StopIteration as end:
                results[position] = end.value
            else:
                waiting[work, shape][position] = item
        ready = {}
        for (work, _), items in waiting.items():
            ready.update(zip(items, work([*items.values()]), strict=True))
    return results


def run(task: Task[Result]) -> Result:
    return run_together([task])[0]
