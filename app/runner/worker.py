"""What runs inside a worker process."""

import gc
import math
import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from ctypes import CDLL, c_int
from typing import NamedTuple, NoReturn

from app import budget, spool
from app.errors import ServiceError, shortage
from app.jobs import SMALL_BYTES, Divisible, Job, Reply
from app.logs import WorkerBugError, outline
from app.runner import channel

_TICK_MILLISECONDS = 100
_TICKS_BEFORE_TRIM = 30


class Setup(NamedTuple):
    """What all the workers of one service have in common."""

    cpus: int
    warm_up: Callable[[], None]
    """Run once in each new process, so that no caller waits for libraries to load."""
    set_threads: Callable[[int], None]
    """Tells the jobs how many threads they may use."""


class Role(NamedTuple):
    """What sets the workers of one lane apart."""

    name: str
    niceness: int


class Task(NamedTuple):
    """A job as it is sent to a worker."""

    job: Job
    contents: list[bytes | None]
    """`None` stands for the next of the files that come with the message."""
    allowance: budget.Cost


def serve(link: socket.socket, setup: Setup, role: Role, running: c_int) -> NoReturn:
    """Announce this process's id, and then answer each task with a reply or an exception."""
    os.nice(role.niceness)
    # Out of memory, Linux should take a worker and leave the service.
    _own_setting("oom_score_adj")("1000")
    show_name = _own_setting("comm")  # in `top` and `ps`
    housekeeper = _Housekeeper(link, setup, running)
    housekeeper.start()
    setup.warm_up()
    gc.freeze()  # Spares each collection the libraries' objects, and keeps their pages shared.
    # Native libraries print the values that they choke on, and borrowers' rows must reach no log.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    channel.send(link, os.getpid())
    channel.announce_abort(link)
    while True:
        show_name(f"{role.name}-idle")
        task, files = channel.receive(link)
        show_name(f"{role.name}-busy")
        housekeeper.note_job()
        channel.send(link, *_perform(task, files))
        del task, files


def _perform(task: Task, files: channel.Files) -> tuple[Reply | BaseException, channel.Files]:
    budget.allowance.set(task.allowance)
    try:
        maps = map(spool.mapped, files)
        reply = task.job(*[next(maps) if each is None else each for each in task.contents])
        assert isinstance(reply.content, bytes)
        if len(reply.content) <= SMALL_BYTES:
            return reply, []
        file = spool.new_file()
        spool.append(file, reply.content)
        return reply._replace(content=b""), [file]
    except (budget.Outgrown, Divisible, ServiceError) as error:
        return error.with_traceback(None), []
    except MemoryError:  # more at once than the machine has
        return budget.Outgrown(budget.Cost(0, math.inf)), []
    except BaseException as error:  # A panic in a Rust library is not an `Exception`.
        return shortage(error) or WorkerBugError(outline(error)), []


def _own_setting(name: str) -> Callable[[str], None]:
    """A function that writes to one of this process's files in /proc, if it exists."""
    descriptor = -1
    with suppress(OSError):
        descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)

    def write(value: str) -> None:
        with suppress(OSError):
            os.write(descriptor, value.encode())

    return write


class _Housekeeper(threading.Thread):
    """Follows the load, gives back memory when it is quiet, and ends the worker with its link."""

    def __init__(self, link: socket.socket, setup: Setup, running: c_int) -> None:
        super().__init__(daemon=True)
        self._link = link
        self._setup = setup
        self._running = running
        self._quiet_ticks = 0

    def note_job(self) -> None:
        self._quiet_ticks = 0
        self._share_cores()

    def run(self) -> None:
        hang_up = select.poll()
        hang_up.register(self._link, select.POLLHUP)
        while not hang_up.poll(_TICK_MILLISECONDS):
            self._share_cores()
            self._quiet_ticks = 0 if self._running.value else self._quiet_ticks + 1
            if self._quiet_ticks == _TICKS_BEFORE_TRIM:
                with suppress(AttributeError):  # Only glibc has it, or needs it.
                    CDLL(None).malloc_trim(0)
        os._exit(0)

    def _share_cores(self) -> None:
        """A lone job gets every core; together the jobs stay within the quota."""
        self._setup.set_threads(max(1, self._setup.cpus // max(1, self._running.value)))
