"""Runs a job on the event loop, where nothing else can happen until it ends.

Three things bound it: the size of its body, the claims that it makes, and a clock. The clock cannot
stop a library's native code, so the other two keep any one such call short.
"""

import signal
import threading
import traceback
from contextvars import Context
from types import FrameType

from app import budget
from app.jobs import Job, Reply

MAX_BODY_BYTES = 64 * 1024
_ALLOWANCE = budget.Cost(seconds=0.004, memory=16 * 2**20)
_STOP_AFTER_SECONDS = 0.01


def try_job(job: Job, body: bytes) -> Reply | budget.Cost:
    """The reply, or else what is known of the cost of a job that needs a worker."""
    has_clock = threading.current_thread() is threading.main_thread()  # which alone gets signals
    if has_clock:
        signal.setitimer(signal.ITIMER_PROF, _STOP_AFTER_SECONDS, _STOP_AFTER_SECONDS / 4)
    try:
        # numpy keeps its error state in the context: an interrupted job must not leave it changed.
        return Context().run(_run, job, body)
    except budget.Outgrown as outgrown:
        return outgrown.cost
    finally:
        if has_clock:
            signal.setitimer(signal.ITIMER_PROF, 0)


def install_clock() -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGPROF, _interrupt)


def _run(job: Job, body: bytes) -> Reply:
    budget.allowance.set(_ALLOWANCE)
    return job(body)


def _interrupt(_signal: int, frame: FrameType | None) -> None:
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_code.co_name == "<module>":
            return  # An interrupted import leaves a half-made module. The clock rings again.
        if caller.f_code is _run.__code__:
            raise budget.Outgrown(budget.Cost(_STOP_AFTER_SECONDS, 0))
