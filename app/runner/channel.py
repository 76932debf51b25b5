"""Messages between the service and a worker: a length, a pickle, and any open files.

The worker's end blocks. The service's end runs on the event loop with no thread between, so a
small job costs little more in a worker than it would in place.
"""

import asyncio
import errno
import os
import pickle
import signal
import socket
import struct
from collections.abc import Sequence
from typing import IO, Any

MAX_FILES = 250  # Linux passes 253 with one message.
_LENGTH = struct.Struct("Q")

Files = list[IO[bytes]]
Sendable = Sequence[IO[bytes] | socket.socket]


class AbortedError(Exception):
    """Native code ended the process at the other end with `abort`."""


def announce_abort(link: socket.socket) -> None:
    """Have the other end get `AbortedError` if this process aborts, when no Python can run.

    Python's own signal handler then writes the signal's number, which is shorter than any length.
    """
    signal.signal(signal.SIGABRT, lambda *_: None)
    link.setblocking(False)  # only to pass the check in `set_wakeup_fd`
    signal.set_wakeup_fd(link.fileno())
    link.setblocking(True)


def send(link: socket.socket, message: Any, files: Sendable = ()) -> None:
    if rest := _begin_sending(link, message, files):
        link.sendall(rest)


def receive(link: socket.socket) -> tuple[Any, Files]:
    """Raises `EOFError` if the other end has closed."""
    length, files = _begin_receiving(link)
    pickled = link.recv(length, socket.MSG_WAITALL)
    if len(pickled) < length:
        raise EOFError
    return pickle.loads(pickled), files


async def send_async(link: socket.socket, message: Any, files: Sendable) -> None:
    if rest := _begin_sending(link, message, files):
        await asyncio.get_running_loop().sock_sendall(link, rest)


async def has_message(link: socket.socket, seconds: float) -> bool:
    """Wait up to `seconds` for a message to begin, or for the other end to close."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[bool] = loop.create_future()

    def settle(is_readable: bool) -> None:
        if not outcome.done():
            outcome.set_result(is_readable)

    loop.add_reader(link.fileno(), settle, True)
    timer = loop.call_later(seconds, settle, False)
    try:
        return await outcome
    finally:
        timer.cancel()
        loop.remove_reader(link.fileno())


async def receive_async(link: socket.socket) -> tuple[Any, Files]:
    """Like `receive`, once `has_message` is true."""
    length, files = _begin_receiving(link)
    pickled = b""
    while len(pickled) < length:
        try:
            piece = link.recv(length - len(pickled))
        except BlockingIOError:
            await has_message(link, 1)
            continue
        if not piece:
            raise EOFError
        pickled += piece
    return pickle.loads(pickled), files


def _begin_sending(link: socket.socket, message: Any, files: Sendable) -> memoryview:
    """Send as much as the socket takes at once, and return the rest."""
    pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    frame = _LENGTH.pack(len(pickled)) + pickled
    descriptors = [file.fileno() for file in files]
    sent = socket.send_fds(link, [frame], descriptors) if files else link.send(frame)
    return memoryview(frame)[sent:]


def _begin_receiving(link: socket.socket) -> tuple[int, Files]:
    head, descriptors, flags, _ = socket.recv_fds(link, _LENGTH.size, MAX_FILES)
    files: Files = [os.fdopen(descriptor, "rb") for descriptor in descriptors]
    if not head:
        raise EOFError
    if head == bytes([signal.SIGABRT]):
        raise AbortedError
    if flags & socket.MSG_CTRUNC:  # The kernel drops the files that a process has no room for.
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    return _LENGTH.unpack(head)[0], files
