"""What runs inside a worker process."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import CDLL, c_int
from pathlib import Path
from typing import NamedTuple

from app import budget
from app.jobs import SMALL_BYTES, Content, Divisible, Job, Reply
from app.logs import WorkerBugError, outline
from app.runner import spool


class Crew(NamedTuple):
    """What all the workers of one service have in common."""

    cpus: int
    running: c_int  # jobs in workers now; in shared memory, written by the service alone
    warm_up: Callable[[], None]
    set_threads: Callable[[int], None]  # tells the jobs how many threads they may use


_TICK_SECONDS = 0.1
_TICKS_BEFORE_TRIM = 30

_crew: Crew
_has_worked = threading.Event()


def start(crew: Crew, niceness: int) -> None:
    global _crew
    _crew = crew
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The service decides when its work ends.
    os.nice(niceness)
    with suppress(OSError):  # Out of memory, Linux should take a worker and leave the service.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_watch).start()
    crew.warm_up()
    gc.freeze()  # Spares each collection the libraries' objects, and keeps their pages shared.
    # Native libraries print the values that they choke on, and borrowers' rows must reach no log.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)


def execute(job: Job, body: Content, allowance: budget.Cost, reply_file: Path) -> Reply:
    budget.allowance.set(allowance)
    _has_worked.set()
    _share_cores()
    try:
        reply = job(body)
    except (budget.Outgrown, Divisible):
        raise
    except BaseException as error:  # A panic in a Rust library is not an `Exception`.
        raise WorkerBugError(outline(error)) from None
    if isinstance(reply.content, bytes) and len(reply.content) > SMALL_BYTES:
        with spool.writing(reply_file) as file:
            file.write(reply.content)
        return reply._replace(content=reply_file)
    return reply


def _share_cores() -> None:
    """A lone job gets every core; together the jobs stay within the quota."""
    _crew.set_threads(max(1, _crew.cpus // max(1, _crew.running.value)))


def _watch() -> None:
    """Follow the load, give back memory when it is quiet, and never outlive the service."""
    service = multiprocessing.parent_process()
    assert service is not None
    quiet_ticks = 0
    while service.is_alive():
        _share_cores()
        quiet_ticks = 0 if _crew.running.value or _has_worked.is_set() else quiet_ticks + 1
        _has_worked.clear()
        if quiet_ticks == _TICKS_BEFORE_TRIM:
            with suppress(AttributeError):  # Only glibc has it, or needs it.
                CDLL(None).malloc_trim(0)
        service.join(_TICK_SECONDS)
    time.sleep(0.2)  # A dying process lets go of its files one by one, the lock among them.
    spool.sweep()
    os._exit(1)
