"""Moves bodies in and replies out, a piece at a time, so the event loop is never held for long."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from time import perf_counter
from typing import IO, Self
from urllib.parse import quote

from starlette.requests import ClientDisconnect

from app import spool
from app.api.exchange import Exchange
from app.errors import DeadlineError
from app.jobs import SMALL_BYTES, Content, Reply, size_of

_PIECE_BYTES = 2**20
# Left as they are in the value of a header. A caller's text must not be able to end one.
_PLAIN_MARKS = ',:;=/()"'
# A job that ends sooner is not worth stopping, and is spared the cost of being watched.
_WATCH_AFTER_SECONDS = 0.05

Admit = Callable[[int], None]
"""Is told the size of a body as it grows, and refuses the request by raising."""


class Files:
    """The temporary files of one request, closed when it ends."""

    def __init__(self) -> None:
        self._files: list[IO[bytes]] = []

    def keep(self, content: Content) -> None:
        if not isinstance(content, bytes):
            self._files.append(content)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._files:  # Freeing a gigabyte takes too long for the event loop.
            asyncio.get_running_loop().run_in_executor(None, self._close)

    def _close(self) -> None:
        for file in self._files:
            with suppress(OSError):  # A file on a full disk fails again as it closes.
                file.close()


async def read_piece(exchange: Exchange) -> bytes:
    """The bytes of the body that have arrived and have not yet been read."""
    message = await exchange.receive()
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    piece: bytes = message.get("body", b"")
    return piece


async def read_past(exchange: Exchange, start: bytes, enough: int, admit: Admit) -> bytes:
    """`start` and what follows it: all that is left, or else just over `enough` bytes in all."""
    pieces, end = [start], exchange.received - len(start) + enough
    admit(exchange.received)
    while exchange.more_body and exchange.received <= end:
        pieces.append(await read_piece(exchange))
        admit(exchange.received)
    return b"".join(pieces)


async def read_rest(exchange: Exchange, start: bytes, files: Files, admit: Admit) -> Content:
    """The whole body, in a file unless it is small."""
    piece = await read_past(exchange, start, SMALL_BYTES, admit)
    if len(piece) <= SMALL_BYTES:
        return piece
    file = spool.new_file()
    files.keep(file)
    while piece:
        await asyncio.to_thread(spool.append, file, piece)
        piece = await read_past(exchange, b"", _PIECE_BYTES, admit)
    return file


async def write(exchange: Exchange, media_type: bytes, reply: Reply) -> None:
    content, size = reply.content, size_of(reply.content)
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % size)]
    for name, value in reply.headers:
        headers.append((name.lower().encode(), quote(value, safe=_PLAIN_MARKS).encode()))
    await exchange.send({"type": "http.response.start", "status": 200, "headers": headers})
    if isinstance(content, bytes):
        await exchange.send({"type": "http.response.body", "body": content})
        return
    for offset in range(0, size, _PIECE_BYTES):
        piece = await asyncio.to_thread(os.pread, content.fileno(), _PIECE_BYTES, offset)
        await exchange.send({"type": "http.response.body", "body": piece, "more_body": True})
    await exchange.send({"type": "http.response.body"})


@asynccontextmanager
async def deadline(began: float, seconds: float) -> AsyncIterator[None]:
    """Stop the block `seconds` after `began`, which is a reading of `perf_counter`."""
    try:
        async with asyncio.timeout(began + seconds - perf_counter()):
            yield
    except TimeoutError:
        raise DeadlineError(
            "deadline_exceeded",
            f"The request took longer than {seconds:g} seconds and was stopped. Send fewer rows or "
            'coefficients, set `inference` to "wald", or raise FIRTH_DEADLINE_SECONDS.',
        ) from None


@asynccontextmanager
async def while_connected(exchange: Exchange) -> AsyncIterator[None]:
    """Cancel the block if the client leaves. The body must have been read."""
    watchers: list[asyncio.Task[None]] = []

    async def watch() -> None:
        while (await exchange.receive())["type"] != "http.disconnect":
            pass
        alarm.reschedule(0)

    try:
        async with asyncio.timeout(None) as alarm:
            timer = asyncio.get_running_loop().call_later(
                _WATCH_AFTER_SECONDS, lambda: watchers.append(asyncio.create_task(watch()))
            )
            try:
                yield
            finally:
                timer.cancel()
                for watcher in watchers:
                    watcher.cancel()
    except TimeoutError:
        raise ClientDisconnect from None
