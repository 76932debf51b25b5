"""One worker process: watched while it has a job, and replaced when it dies or must be stopped."""

import math
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from app.budget import Cost, Outgrown
from app.errors import UnavailableError
from app.jobs import Content, Job, Reply
from app.runner import channel
from app.runner.forkserver import ForkServer
from app.runner.worker import Role, Task

# A process can take about 10 MB in this time, which is how far a job can get past its memory.
_WATCH_SECONDS = 0.005
# One attempt may find the worker dead, and the next its fork server.
_ATTEMPTS = 3

Check = Callable[[Cost], None]
"""Is told what a job has used so far, and stops the job by raising."""


class Slot:
    def __init__(self, fork_server: ForkServer, role: Role) -> None:
        self._fork_server = fork_server
        self._role = role
        self._worker: _Worker | None = None

    @property
    def is_warm(self) -> bool:
        return self._worker is not None and self._worker.is_warm

    async def start(self) -> None:
        await self._ready_worker()

    def stop(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None

    async def execute(
        self, job: Job, contents: Sequence[Content], allowance: Cost, check: Check
    ) -> Reply:
        """Run the job. Cancelling this kills the worker."""
        in_memory = [each if isinstance(each, bytes) else None for each in contents]
        files = [each for each in contents if not isinstance(each, bytes)]
        for _ in range(_ATTEMPTS):
            try:
                worker = await self._ready_worker()
            except (EOFError, ConnectionError, psutil.NoSuchProcess):
                self.stop()
                continue
            try:
                outcome = await worker.perform(Task(job, in_memory, allowance), files, check)
            except ConnectionError:  # It died before it read the task, so the job is not to blame.
                self._replace()
                continue
            except EOFError:
                self._replace()
                break
            except channel.AbortedError:
                # That is what Rust does when it is refused memory, where Python raises MemoryError.
                self._replace()
                raise Outgrown(Cost(0, math.inf)) from None
            except BaseException:
                self._replace()
                raise
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome
        raise UnavailableError(
            "worker_lost",
            "The process that had this request was killed, perhaps for lack of memory. "
            "Send the request again; if it fails the same way, send a smaller table.",
        )

    async def _ready_worker(self) -> "_Worker":
        self._worker = self._worker or _Worker(self._fork_server.fork(self._role))
        await self._worker.wait_until_warm()
        return self._worker

    def _replace(self) -> None:
        self.stop()
        with suppress(OSError):  # With no file descriptor to spare, the next job tries again.
            self._worker = _Worker(self._fork_server.fork(self._role))


class _Worker:
    """The service's end of one worker."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._id: int | None = None
        self._process: psutil.Process | None = None

    @property
    def is_warm(self) -> bool:
        return self._id is not None

    async def wait_until_warm(self) -> None:
        while self._id is None:
            if await channel.has_message(self._link, 1):
                self._id, _ = await channel.receive_async(self._link)
        self._process = self._process or psutil.Process(self._id)

    async def perform(
        self, task: Task, files: channel.Files, check: Check
    ) -> Reply | BaseException:
        await channel.send_async(self._link, task, files)
        # This is read while the worker wakes, so that the job does not wait for it.
        memory_before, seconds_before = self._memory(), None
        while not await channel.has_message(self._link, _WATCH_SECONDS):
            # The clock is first read here, so that a quick job does not pay for reading it.
            seconds, memory = self._seconds(), self._memory()
            seconds_before = seconds_before or seconds
            memory_before = memory_before or memory
            check(Cost(seconds - seconds_before, memory - memory_before))
        outcome, files = await channel.receive_async(self._link)
        return outcome._replace(content=files[0]) if files else outcome  # type: ignore[no-any-return]

    def kill(self) -> None:
        """A worker that has not yet given its id ends by itself when the link closes."""
        if self._id is not None and not self._has_ended():
            with suppress(ProcessLookupError):
                os.kill(self._id, signal.SIGKILL)
        self._link.close()

    def _has_ended(self) -> bool:
        """If so, its id may by now be another process's."""
        try:
            return self._link.recv(1, socket.MSG_PEEK) == b""
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _memory(self) -> int:
        """Resident bytes, less those of files, which the kernel can take back. 0 if unknown."""
        assert self._process is not None
        try:
            used = self._process.memory_info()
        except (psutil.Error, OSError):
            return 0
        return used.rss - getattr(used, "shared", 0)

    def _seconds(self) -> float:
        """Processor time. 0 if unknown."""
        assert self._process is not None
        try:
            used = self._process.cpu_times()
        except (psutil.Error, OSError):
            return 0
        return used.user + used.system
