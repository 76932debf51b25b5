"""Sends each job to the cheapest place that can take it without holding up a score.

1. The event loop, for a small JSON body: no other process is involved.
2. A reserved worker, for a job of a fraction of a second: one for scores and one for the rest,
   so that neither waits behind a long fit.
3. The main workers, at the lowest priority, for everything else.

A job that outgrows its place is stopped and started again in the next.
"""

import asyncio
import gc
import math
from collections.abc import Callable
from ctypes import c_int
from pathlib import Path

from threadpoolctl import threadpool_limits

from app.budget import Cost, Outgrown
from app.jobs import Content, Job, Reply, size_of
from app.runner import inline, slot
from app.runner.admission import Admission, too_much_memory
from app.runner.lane import Lane
from app.runner.spool import Spool
from app.runner.worker import Crew

_SHORT_JOB = Cost(seconds=0.5, memory=128 * 2**20)
_SHORT_BODY_BYTES = 4 * 2**20
_MAX_SMALL_PENDING = 256
MAIN_NICENESS = 8
UNKNOWN_COST = Cost(0, 0)


class Runner:
    def __init__(
        self,
        *,
        workers: int,
        cpus: int,
        memory: int,
        max_pending: int,
        warm_up: Callable[[], None],
        set_threads: Callable[[int], None],
    ) -> None:
        slot.prepare_workers(warm_up.__module__, cpus)
        self.crew = Crew(cpus, slot.CONTEXT.RawValue(c_int), warm_up, set_threads)
        self._scoring = Lane(self.crew, 1, _SHORT_JOB, niceness=0)
        self._short = Lane(self.crew, 1, _SHORT_JOB, niceness=4)
        self.main = Lane(self.crew, workers, Cost(math.inf, memory), MAIN_NICENESS)
        # Counted apart, so that no number of fits can use up the places of scores.
        self.admissions = {
            "scoring": Admission(_MAX_SMALL_PENDING, math.inf),
            "small": Admission(_MAX_SMALL_PENDING, math.inf),
            "large": Admission(max_pending, memory),
        }
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        threadpool_limits(1, "blas")  # as in the workers, so that both give the same bytes
        inline.install_clock()
        self.spool = Spool()
        warm_here = asyncio.to_thread(self.crew.warm_up)
        await asyncio.gather(warm_here, *(each.start() for each in self._lanes()))
        gc.freeze()  # A full collection over the libraries' objects would hold up a score.

    async def stop(self) -> None:
        await asyncio.gather(*(each.stop() for each in self._lanes()))
        self.spool.close()

    def admission(self, scoring: bool, body_bytes: int | None) -> Admission:
        """The queue for a request that needs a worker; its size is `None` if not yet known."""
        short = body_bytes is not None and body_bytes <= _SHORT_BODY_BYTES
        return self.admissions["scoring" if scoring and short else "large"]

    async def try_inline(self, job: Job, body: bytes, scoring: bool) -> Reply | Cost:
        """The reply, or else what is known of the cost of a job that needs a worker."""
        try:
            if scoring:
                return inline.run(job, body)
            if self._turn.locked() and self.admissions["large"].count < self.main.workers:
                return UNKNOWN_COST  # A worker is free, so there is no need to wait.
            with self.admissions["small"].place():
                async with self._turn:
                    try:
                        return inline.run_on_the_clock(job, body)
                    finally:
                        # However many fits are waiting, the loop serves scores between any two.
                        await asyncio.sleep(0)
        except Outgrown as outgrown:
            return outgrown.cost

    async def run_in_worker(
        self, job: Job, body: Content, scoring: bool, cost: Cost, reply_file: Path
    ) -> Reply:
        reserved = self._scoring if scoring else self._short
        short = size_of(body) <= _SHORT_BODY_BYTES and (scoring or not self.main.room_for(cost))
        while self.main.takes(cost):
            chosen = reserved if short and reserved.takes(cost) else self.main
            try:
                return await chosen.run(job, body, cost.memory, reply_file)
            except Outgrown as outgrown:
                cost = Cost(*map(max, cost, outgrown.cost))
        raise too_much_memory(cost.memory, self.main.capacity.memory)

    def _lanes(self) -> tuple[Lane, ...]:
        return self._scoring, self._short, self.main
