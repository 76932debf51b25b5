"""Moves bodies in and replies out, a piece at a time, so the event loop is never held for long."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from starlette.requests import ClientDisconnect

from app.api.gateway import Exchange
from app.errors import DeadlineError
from app.jobs import SMALL_BYTES, Content, Reply, size_of
from app.runner.spool import writing

_PIECE_BYTES = 2**20
# Left as they are in the value of a header. A caller's text must not be able to end one.
_PLAIN_MARKS = ',:;=/()"'


async def read(exchange: Exchange, enough: int, check_size: Callable[[int], None]) -> bytes:
    """The next part of the body: all that is left, or else just over `enough` bytes."""
    chunks, end = [], exchange.received + enough
    while exchange.more_body and exchange.received <= end:
        message = await exchange.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        check_size(exchange.received)
        chunks.append(message.get("body", b""))
    return b"".join(chunks)


async def read_rest(
    exchange: Exchange, start: bytes, path: Path, check_size: Callable[[int], None]
) -> Content:
    """The whole body, in a file at `path` unless it is small."""
    piece = start + await read(exchange, SMALL_BYTES - len(start), check_size)
    if len(piece) <= SMALL_BYTES:
        return piece
    with writing(path) as file:
        while piece:
            await asyncio.to_thread(file.write, piece)
            piece = await read(exchange, _PIECE_BYTES, check_size)
    return path


async def write(exchange: Exchange, media_type: bytes, reply: Reply) -> None:
    content = reply.content
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % size_of(content))]
    for name, value in reply.headers:
        headers.append((name.lower().encode(), quote(value, safe=_PLAIN_MARKS).encode()))
    await exchange.send({"type": "http.response.start", "status": 200, "headers": headers})
    if isinstance(content, bytes):
        await exchange.send({"type": "http.response.body", "body": content})
        return
    with content.open("rb") as file:
        while piece := await asyncio.to_thread(file.read, _PIECE_BYTES):
            await exchange.send({"type": "http.response.body", "body": piece, "more_body": True})
    await exchange.send({"type": "http.response.body"})


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise DeadlineError(
            "deadline_exceeded",
            f"The request took longer than {seconds:g} seconds and was stopped. Send fewer rows or "
            'coefficients, use "inference": "wald", or raise FIRTH_DEADLINE_SECONDS.',
        ) from None


@asynccontextmanager
async def while_connected(exchange: Exchange) -> AsyncIterator[None]:
    """Cancel the block if the client leaves. The body must have been read."""

    async def watch(alarm: asyncio.Timeout) -> None:
        while (await exchange.receive())["type"] != "http.disconnect":
            pass
        alarm.reschedule(0)

    try:
        async with asyncio.timeout(None) as alarm:
            watcher = asyncio.create_task(watch(alarm))
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        raise ClientDisconnect from None
