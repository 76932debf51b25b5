"""Runs a call in the workers: as one job, or as several side by side if its operation fans out."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from app.jobs import Divisible, Job, Reply
from app.service.call import Call
from app.service.operation import FanOut

Run = Callable[..., Awaitable[Reply]]
"""Gives a job to a worker, with the request's body and any other contents that follow the job."""


async def perform(call: Call, fan_out: FanOut | None, parts: int, run: Run) -> Reply:
    """`parts` is the number of free workers."""
    if fan_out is None or parts <= 1:
        return await run(call.perform)
    if fan_out.applies:  # That depends on the options, which only a worker may decode.
        with suppress(Divisible):
            return await run(call.perform_unless_divisible)

    shares = await _side_by_side([partial(call.share, part, parts) for part in range(parts)], run)
    if shares[-1].error:
        return shares[-1]
    joined = await run(call.join, *[share.content for share in shares])
    # The shares ran at the same time, so the slowest is the one that accounts for the time.
    slowest = max((share.phases for share in shares), key=lambda phases: sum(phases.values()))
    return joined._replace(phases={name: slowest[name] + joined.phases[name] for name in slowest})


async def _side_by_side(jobs: list[Job], run: Run) -> list[Reply]:
    """The replies in order, up to the first refusal. That one stops the jobs that are left."""
    tasks = [asyncio.ensure_future(run(job)) for job in jobs]
    replies = []
    try:
        for task in tasks:
            replies.append(await task)
            if replies[-1].error:
                break
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return replies
