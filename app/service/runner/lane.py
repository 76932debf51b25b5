"""A pool of workers with its own queue, priority and share of memory."""

import asyncio
import multiprocessing
import os
import sys
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import pebble

from app.errors import UnavailableError
from app.service.budget import Cost
from app.service.runner import worker
from app.service.runner.jobs import Content, Job, Reply

# Workers ignore SIGTERM, so to cancel a job the pool must go straight on to SIGKILL.
pebble.CONSTS.term_timeout = 0

# A new worker is forked from a process that has the libraries loaded and has never run a job.
CONTEXT = multiprocessing.get_context("forkserver")


def prepare_workers(module: str, cpus: int) -> None:
    """Have `module` imported once for all the workers, and tune their libraries."""
    # The solver spreads its own passes over the cores, in a way that changes no digit.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", POLARS_MAX_THREADS=str(cpus))
    # By default glibc hands each pass's arrays back to the kernel, and must fault them in again.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(32 << 20), MALLOC_TRIM_THRESHOLD_=str(128 << 20))
    # The fork server would look in the current folder first, where `app` may be someone else's.
    os.environ.update(PYTHONSAFEPATH="1", PYTHONPATH=os.pathsep.join(filter(None, sys.path)))
    CONTEXT.set_forkserver_preload(["app.service.runner.forkserver", module])


class Lane:
    """Jobs start in order of arrival. Each holds an equal share of the memory, or more if it must.

    So no more jobs run than there are workers, and fewer when they are very large.
    """

    def __init__(self, crew: worker.Crew, workers: int, capacity: Cost, niceness: int) -> None:
        self.workers = workers
        self.capacity = capacity
        self._crew = crew
        self._niceness = niceness
        self._share = int(capacity.memory // workers)
        self._free = int(capacity.memory)
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._pool = self._new_pool()

    def room_for(self, cost: Cost) -> int:
        """How many such jobs could start now."""
        return 0 if self._queue.locked() else self._free // max(int(cost.memory), self._share)

    def takes(self, cost: Cost) -> bool:
        return cost.seconds <= self.capacity.seconds and cost.memory <= self.capacity.memory

    async def start(self) -> None:
        await asyncio.wrap_future(await asyncio.to_thread(self._pool.schedule, os.getpid))

    def close(self) -> None:
        _close(self._pool)

    async def run(self, job: Job, body: Content, memory: float, reply_file: Path) -> Reply:
        """Cancelling this kills the worker that has the job; the pool replaces it."""
        held = max(int(memory), self._share)
        async with self._queue:
            while self._free < held:
                self._freed.clear()
                await self._freed.wait()
            self._free -= held
        self._crew.running.value += 1
        try:
            return await self._execute(job, body, Cost(self.capacity.seconds, held), reply_file)
        except (pebble.ProcessExpired, BrokenProcessPool):
            raise UnavailableError(
                "worker_lost",
                "The process that had this request was killed, perhaps for lack of memory. "
                "Send the request again; if it fails the same way, send a smaller table.",
            ) from None
        finally:
            self._crew.running.value -= 1
            self._free += held
            self._freed.set()

    async def _execute(self, *arguments: object) -> Reply:
        try:
            return await self._schedule(arguments)
        except BrokenProcessPool:  # An idle worker had just died, which is no fault of this job.
            return await self._schedule(arguments)

    def _schedule(self, arguments: tuple[object, ...]) -> asyncio.Future[Reply]:
        if not self._pool.active:  # pebble gives up on a pool when an idle worker dies.
            asyncio.get_running_loop().run_in_executor(None, _close, self._pool)
            self._pool = self._new_pool()
        return asyncio.wrap_future(self._pool.schedule(worker.execute, arguments))

    def _new_pool(self) -> pebble.ProcessPool:
        return pebble.ProcessPool(
            self.workers,
            initializer=worker.start,
            initargs=(self._crew, self._niceness),
            context=CONTEXT,
        )


def _close(pool: pebble.ProcessPool) -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()
