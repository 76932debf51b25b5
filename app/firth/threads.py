"""Spread a pass over blocks of rows across threads. numpy releases the GIL inside each block."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

from app.firth.sample import Array

Block = TypeVar("Block")
Result = TypeVar("Result")

# Sums are grouped the same way for any number of threads, so that they round the same way.
LANES = 8

_thread_count = 1
_helpers: ThreadPoolExecutor | None = None


def set_threads(count: int) -> None:
    """Let large passes in this process use `count` threads. BLAS should be held to one."""
    global _thread_count, _helpers
    if count != _thread_count:
        quiet = partial(np.seterr, all="ignore")
        _helpers = ThreadPoolExecutor(count - 1, initializer=quiet) if count > 1 else None
        _thread_count = count


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """`[work(block) for block in blocks]`, with the calling thread taking its share."""
    if _helpers is None or len(blocks) == 1:
        return [work(block) for block in blocks]
    waiting = iter(list(enumerate(blocks)))
    results: dict[int, Result] = {}

    def drain() -> None:
        for index, block in waiting:
            results[index] = work(block)

    helping = [_helpers.submit(drain) for _ in range(min(_thread_count, len(blocks)) - 1)]
    drain()
    for helper in helping:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(blocks))]


def sum_blocks(
    work: Callable[[Block], Sequence[Array]], blocks: Sequence[Block]
) -> Sequence[Array]:
    """Add up each of the arrays that `work` returns, holding only a few blocks' worth at once."""
    if len(blocks) == 1:
        return work(blocks[0])

    lanes = [blocks[lane::LANES] for lane in range(min(LANES, len(blocks)))]
    return _add_up(iter(map_blocks(lambda lane: _add_up(map(work, lane)), lanes)))


def _add_up(results: Iterator[Sequence[Array]]) -> Sequence[Array]:
    totals = [np.array(part, dtype=np.float64) for part in next(results)]
    for parts in results:
        for total, part in zip(totals, parts, strict=True):
            total += part
    return totals
