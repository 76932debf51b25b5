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
# Threads start only when they are first needed.
_helpers = ThreadPoolExecutor(LANES - 1, initializer=partial(np.seterr, all="ignore"))


def set_threads(count: int) -> None:
    """Let large passes use `count` threads from now on, even mid-fit. No result depends on it.

    BLAS should be held to one thread: the blocks are too small for it to share.
    """
    global _thread_count
    _thread_count = min(count, LANES)


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """`[work(block) for block in blocks]`, with the calling thread taking its share."""
    if len(blocks) == 1 or _thread_count == 1:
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
