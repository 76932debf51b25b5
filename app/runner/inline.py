"""Runs a job on the event loop, and stops it if it turns out not to be small."""

import signal
import threading
import traceback
from contextvars import Context
from types import FrameType

from app import budget
from app.jobs import Job, Reply

ALLOWANCE = budget.Cost(seconds=0.008, memory=32 * 2**20)
# The shape of a table does not show how hard it is to fit, so a clock backs up the claims.
_STOP_AFTER_SECONDS = 0.02


def run(job: Job, body: bytes) -> Reply:
    token = budget.allowance.set(ALLOWANCE)
    try:
        return job(body)
    finally:
        budget.allowance.reset(token)


def run_on_the_clock(job: Job, body: bytes) -> Reply:
    """Like `run`, but also raises `Outgrown` when the job has used too much processor time."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        return run(job, body)
    signal.setitimer(signal.ITIMER_VIRTUAL, _STOP_AFTER_SECONDS, _STOP_AFTER_SECONDS / 4)
    try:
        # numpy keeps its error state in the context: an interrupted job must not leave it changed.
        return Context().run(run, job, body)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def install_clock() -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGVTALRM, _interrupt)


def _interrupt(_signal: int, frame: FrameType | None) -> None:
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_code.co_name == "<module>":
            return  # An interrupted import leaves a half-made module. The clock rings again.
        if caller.f_code is run.__code__:
            raise budget.Outgrown(budget.Cost(_STOP_AFTER_SECONDS, 0))
