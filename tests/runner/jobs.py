"""Jobs for the tests of the runner, in a module that a worker can import."""

import os

from app import budget
from app.jobs import Reply


def warm_up():
    pass


def set_threads(_count):
    pass


def process_id(_body):
    return Reply(b"%d" % os.getpid(), {})


def claim(body):
    budget.claim_bytes(int(body))
    return Reply(b"granted", {})


def fail(body):
    raise KeyError(body)
