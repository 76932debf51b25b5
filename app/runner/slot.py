"""One worker process, replaced whenever it dies or its job is cancelled."""

import asyncio
import multiprocessing
import os
import sys
from concurrent.futures.process import BrokenProcessPool

import pebble

from app.errors import UnavailableError
from app.jobs import Reply
from app.runner import worker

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
    CONTEXT.set_forkserver_preload(["app.runner.forkserver", module])


class Slot:
    """A pool of one. Workers that share a pool share a lock, which a killed one can leave held."""

    def __init__(self, crew: worker.Crew, niceness: int) -> None:
        self._setup = crew, niceness
        self._pool = self._new_pool()

    async def start(self) -> None:
        await asyncio.wrap_future(await asyncio.to_thread(self._pool.schedule, os.getpid))

    async def stop(self) -> None:
        await asyncio.to_thread(_close, self._pool)

    async def execute(self, *arguments: object) -> Reply:
        """Call `worker.execute` in the worker."""
        for _attempt in range(2):
            try:
                if self._pool.active:
                    return await asyncio.wrap_future(self._pool.schedule(worker.execute, arguments))
            except BrokenProcessPool:
                pass
            except pebble.ProcessExpired:
                self._replace()
                break
            except asyncio.CancelledError:
                self._replace()
                raise
            self._replace()  # The worker died while it was idle, which is no fault of this job.
        raise UnavailableError(
            "worker_lost",
            "The process that had this request was killed, perhaps for lack of memory. "
            "Send the request again; if it fails the same way, send a smaller table.",
        )

    def _replace(self) -> None:
        old, new = self._pool, self._new_pool()
        self._pool = new
        loop = asyncio.get_running_loop()
        loop.run_in_executor(None, _close, old)
        loop.run_in_executor(None, lambda: new.active)  # which starts its worker

    def _new_pool(self) -> pebble.ProcessPool:
        return pebble.ProcessPool(
            1, initializer=worker.start, initargs=self._setup, context=CONTEXT
        )


def _close(pool: pebble.ProcessPool) -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()
