"""Starts a real service and measures its memory. Tests use it too."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil

ROOT = Path(__file__).resolve().parents[1]
JSON = {"content-type": "application/json"}

# Over loopback, gzip costs time and saves none.
_PLAIN = {"accept-encoding": "identity"}


@dataclass
class Service:
    url: str
    client: httpx2.Client
    process: subprocess.Popen
    log: Path

    def family(self) -> list[psutil.Process]:
        """The service's process and all those that it started."""
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def memory(self) -> int:
        """Resident bytes of all the processes, leaving out those that are backed by a file."""
        total = 0
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                used = process.memory_info()
                total += used.rss - getattr(used, "shared", 0)
        return total


@dataclass
class Peak:
    """`bytes` is the most that the service grew beyond `before`."""

    before: int
    bytes: int = 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was still false after {seconds} seconds")
        time.sleep(0.02)


def environment(**variables: object) -> dict[str, str]:
    """This process's environment, with `variables` as its only FIRTH_* settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FIRTH_")}
    return inherited | {name: str(value) for name, value in variables.items()}


@contextmanager
def start_service(port: int | None = None, **variables: object) -> Iterator[Service]:
    """Run the service from this checkout, with environment variables such as `FIRTH_WORKERS=1`."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.NamedTemporaryFile(prefix="firth-log-") as log,
        httpx2.Client(base_url=url, timeout=600, trust_env=False, headers=_PLAIN) as client,
        subprocess.Popen(
            [sys.executable, "-m", "app", "--port", str(port)],
            cwd=ROOT,
            env=environment(**variables),
            stdout=log,
            stderr=log,
            process_group=0,
        ) as process,
    ):
        service = Service(url, client, process, Path(log.name))
        try:
            wait_until(lambda: _is_ready(service))
            yield service
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()


def _is_ready(service: Service) -> bool:
    if service.process.poll() is not None:
        raise RuntimeError(f"The service did not start:\n{service.log.read_text()}")
    try:
        return service.client.get("/readyz").is_success
    except httpx2.TransportError:
        return False


@contextmanager
def peak_memory(service: Service, every: float = 0.01) -> Iterator[Peak]:
    """Sample the service's memory during the block. That takes time, so time calls apart."""
    peak = Peak(service.memory())
    finished = threading.Event()

    def sample() -> None:
        while not finished.wait(every):
            peak.bytes = max(peak.bytes, service.memory() - peak.before)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        finished.set()
        sampler.join()
