"""Sends each job to the cheapest place that can take it without holding up an urgent one.

1. The event loop, for an urgent job whose small size bounds its work.
2. A reserved worker, for a job of a fraction of a second: one for urgent jobs and one for the
   rest, so that neither waits behind a long job.
3. The main workers, at the lowest priority, for everything else.

A job that outgrows its place is stopped and started again in the next.
"""

import asyncio
import gc
import math
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from threadpoolctl import threadpool_limits

from app.budget import Cost, Outgrown
from app.jobs import SMALL_BYTES, Content, Job, Reply, size_of
from app.runner import channel, inline
from app.runner.admission import Admission, too_much_memory
from app.runner.forkserver import ForkServer
from app.runner.lane import Lane
from app.runner.worker import Role, Setup

_SHORT_JOB = Cost(seconds=0.5, memory=128 * 2**20)
_SHORT_BODY_BYTES = 4 * 2**20
_MAX_SMALL_PENDING = 256


class Runner:
    def __init__(self, setup: Setup, *, workers: int, memory: int, max_pending: int) -> None:
        self._setup = setup
        self._workers = workers
        self._memory = memory
        # Counted apart, so that no number of long jobs can use up the places of quick ones.
        self.urgent = Admission(_MAX_SMALL_PENDING, math.inf)
        self.small = Admission(_MAX_SMALL_PENDING, math.inf)
        self.large = Admission(max_pending, memory)

    async def start(self, warm_up: Callable[[], None]) -> None:
        """Return once the workers are warm, and `warm_up` has run in this process."""
        os.environ["POLARS_MAX_THREADS"] = str(self._setup.cpus)
        threadpool_limits(1, "blas")  # as in the workers, so that both give the same bytes
        inline.install_clock()
        self._fork_server = forks = ForkServer(self._setup)
        short_job = Cost(_SHORT_JOB.seconds, min(_SHORT_JOB.memory, self._memory))
        self._urgent_lane = Lane(forks, Role("urgent", niceness=0), 1, short_job)
        self._short_lane = Lane(forks, Role("short", niceness=4), 1, short_job)
        any_job = Cost(math.inf, self._memory)
        self._main_lane = Lane(forks, Role("main", niceness=8), self._workers, any_job)
        warm_here = asyncio.to_thread(warm_up)
        await asyncio.gather(warm_here, *(lane.start() for lane in self._lanes()))
        gc.freeze()  # A full collection over the libraries' objects would hold up the event loop.

    def stop(self) -> None:
        for lane in self._lanes():
            lane.stop()
        self._fork_server.stop()

    @property
    def running_jobs(self) -> int:
        return self._fork_server.running.value

    def free_workers(self, cost: Cost) -> int:
        """Among how many workers a job could be shared now."""
        return min(self._main_lane.room_for(cost), channel.MAX_FILES - 1)  # one file is the body

    def admission(self, is_urgent: bool, body_bytes: int | None) -> Admission:
        """The queue for a request that needs a worker; its size is `None` if not yet known."""
        if body_bytes is None or body_bytes > _SHORT_BODY_BYTES:
            return self.large
        if is_urgent:
            return self.urgent
        return self.small if body_bytes <= SMALL_BYTES else self.large

    async def run_in_worker(
        self, job: Job, contents: Sequence[Content], is_urgent: bool, cost: Cost
    ) -> Reply:
        """`contents` starts with the request's body, and `cost` is what is known so far."""
        main, size = self._main_lane, size_of(contents[0])
        reserved = self._urgent_lane if is_urgent else self._short_lane
        is_small = self.admission(is_urgent, size) is self.small
        while main.takes(cost):
            must_wait = not main.room_for(cost)
            is_short = size <= _SHORT_BODY_BYTES and reserved.takes(cost)
            try:
                if is_short and (is_urgent or must_wait):
                    return await reserved.run(job, contents, cost.memory)
                # A small body that hides a long job waits as a large request does.
                with self.large.place() if is_small and must_wait else nullcontext():
                    return await main.run(job, contents, cost.memory)
            except Outgrown as outgrown:
                cost = Cost(*map(max, cost, outgrown.cost))
        raise too_much_memory(self._memory)

    def _lanes(self) -> tuple[Lane, ...]:
        return self._urgent_lane, self._short_lane, self._main_lane
