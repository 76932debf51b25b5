"""Logs as lines of JSON on standard output, with nothing in them that came from a table."""

import atexit
import logging
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

_FLUSH_SECONDS = 0.05
# A collector that stops reading costs the oldest lines, and never holds up a request.
_backlog: deque[bytes] = deque(maxlen=100_000)
_flushing = threading.Lock()


class WorkerBugError(Exception):
    """Carries the `outline` of an unexpected error out of a worker."""


def outline(error: BaseException) -> list[str]:
    """Where an error came from and its type. Its message may quote a cell, so that is left out."""
    if isinstance(error, WorkerBugError):
        return list(error.args[0])
    frames = traceback.extract_tb(error.__traceback__)
    return [*(f"{at.filename}:{at.lineno} in {at.name}" for at in frames), type(error).__name__]


def write(level: str, message: str, fields: dict[str, Any]) -> None:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    # orjson over-allocates; the concatenation leaves a copy of the right size to wait.
    _backlog.append(orjson.dumps(entry) + b"\n")


def start() -> None:
    """Start writing, and take over the standard library's logging and warnings."""
    logging.basicConfig(handlers=[_Handler()], level=logging.WARNING, force=True)
    logging.getLogger("uvicorn").setLevel(logging.INFO)
    logging.captureWarnings(True)
    threading.Thread(target=_flush_forever, daemon=True).start()
    atexit.register(_flush)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, Any] = {"logger": record.name}
        if record.exc_info and record.exc_info[1]:
            fields["traceback"] = outline(record.exc_info[1])
        # uvicorn never sees a cell. What any other library would say is not known.
        trusted = record.name.startswith("uvicorn")
        message = record.getMessage() if trusted else f"{record.pathname}:{record.lineno}"
        write(record.levelname.lower(), message, fields)


def _flush() -> None:
    if _flushing.acquire(timeout=1):
        lines = b"".join([_backlog.popleft() for _ in range(len(_backlog))])
        with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(lines)
        _flushing.release()


def _flush_forever() -> None:
    while True:
        time.sleep(_FLUSH_SECONDS)
        if _backlog:
            _flush()
