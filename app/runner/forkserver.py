"""The process that workers are forked from. It has the libraries loaded and never runs a job.

The standard library's fork server listens at a path in the temporary folder, so it fails if that
path is long or is cleaned away. This one is reached through an inherited socket.
"""

import os
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from ctypes import c_int, sizeof
from mmap import mmap
from typing import IO

from app import spool
from app.runner import channel, worker

_TUNING = {
    # Jobs spread their own passes over the cores, in a way that changes no digit.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # By default glibc hands each pass's arrays back to the kernel, and must fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


class ForkServer:
    """The service's handle on the process, which is started again if it is found dead."""

    def __init__(self, setup: worker.Setup) -> None:
        self._setup = setup
        self._shared = spool.new_file()
        spool.append(self._shared, bytes(sizeof(c_int)))
        self.running = _counter(self._shared)
        """The number of jobs in workers now, in memory that the workers can read."""
        self._start()

    def fork(self, role: worker.Role) -> socket.socket:
        """Order a new worker, and return the socket that leads to it."""
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        with theirs:
            try:
                channel.send(self._orders, role, [theirs])
            except ConnectionError:
                self._process.poll()  # collects the dead process
                self._start()
                channel.send(self._orders, role, [theirs])
        return ours

    def stop(self) -> None:
        self._orders.close()
        self._shared.close()
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        channel.send(ours, self._setup, [self._shared])
        # -P keeps the current folder off the path, where `app` may be someone else's.
        command = [sys.executable, "-P", "-m", __name__]
        path = os.pathsep.join(filter(None, sys.path))
        environment = {**os.environ, **_TUNING, "PYTHONPATH": path}
        with theirs:
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), env=environment)
        self._orders = ours


def _counter(shared: IO[bytes]) -> c_int:
    return c_int.from_buffer(mmap(shared.fileno(), 0))


def _serve() -> None:
    """Fork a worker for each order on standard input, until the service has gone."""
    # A supervisor may signal every process of the service, which must still finish its work.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    setup, (shared,) = channel.receive(orders)  # Unpickling it imports the jobs' libraries.
    running = _counter(shared)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then collects dead workers.
    while True:
        role, (link,) = channel.receive(orders)
        with link:
            if os.fork() == 0:
                orders.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    worker.serve(socket.socket(fileno=link.fileno()), setup, role, running)
                except (EOFError, ConnectionError):
                    pass  # The service has gone, or has no more use for this worker.
                except BaseException:
                    traceback.print_exc()  # Only a failure to warm up is seen.
                os._exit(1)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
