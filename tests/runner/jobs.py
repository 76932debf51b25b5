"""Jobs for the tests of the runner, in a module that a worker can import."""

import os
import time

from app import budget
from app.jobs import Reply


def warm_up():
    pass


def set_threads(_count):
    pass


def process_id(_body):
    return Reply(b"%d" % os.getpid(), {})


def repeat(*bodies):
    return Reply(b"".join(body[:] for body in bodies), {})


def claim(body):
    budget.claim_bytes(int(body))
    return Reply(b"granted", {})


def take_mebibytes(body):
    """With no claim. They are held for long enough that a busy machine looks."""
    taken = [b"x" * 2**20 for _ in range(int(body))]
    time.sleep(0.5)
    return Reply(b"%d in %d" % (len(taken), os.getpid()), {})


def allocate(body):
    return Reply(bytes(int(body)), {})


def abort(_body):
    os.abort()


def spin_unless_lowest(body):
    """Never ends, unless it runs at the niceness of the main workers."""
    while os.nice(0) < int(body):
        pass
    return Reply(b"ended", {})


def fail(body):
    raise KeyError(body)
