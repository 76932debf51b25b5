"""What the tests can see of a real service's processes."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import wait_until


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def workers_named(service, *names):
    """A worker names itself after its lane and its state, once it is warm."""
    found = []
    for process in service.family():
        with suppress(psutil.NoSuchProcess):
            if process.name() in names and not is_gone(process):
                found.append(process)
    return found


def main_workers(service):
    return workers_named(service, "main-idle", "main-busy")


def busy_workers(service, count=1):
    wait_until(lambda: len(workers_named(service, "main-busy")) == count)
    return workers_named(service, "main-busy")


def spooled(service):
    """The sizes of the temporary files that the service holds for requests."""
    sizes = []
    for descriptor in Path(f"/proc/{service.process.pid}/fd").iterdir():
        with suppress(OSError):
            found = descriptor.stat()
            if found.st_nlink == 0 and found.st_size > os.sysconf("SC_PAGE_SIZE"):
                sizes.append(found.st_size)
    return sizes


def seconds_used(service):
    """The processor time of the process that answers HTTP, which no other load can change."""
    return sum(psutil.Process(service.process.pid).cpu_times()[:2])
