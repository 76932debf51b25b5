"""One request and its answer."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

from starlette.types import Message, Receive, Send

from app.api.problems import ProblemResponse
from app.service.timing import PHASES

_SERVER_TIMING = ", ".join(f"{name};dur=%.3f" for name in PHASES).encode()
# After a refusal the rest of the body is read for this long at most, and through no longer a pause.
_DRAIN_SECONDS = 10
_DRAIN_PAUSE_SECONDS = 1


class Exchange:
    """Routes find it in the scope, as `exchange`, and note in it what the log should say."""

    def __init__(self, headers: dict[bytes, bytes], id: bytes, receive: Receive, send: Send):
        self.headers = headers
        self.content_length = int(headers.get(b"content-length", 0))  # 0 for a chunked body
        self.id = id
        self.received = 0
        self.more_body = True
        self.route = "other"
        self.status = 0
        self.code = ""
        self.model: tuple[str, str] | None = None
        """The name and id of a named model."""
        self.phases: Mapping[str, float] | None = None
        self._receive = receive
        self._send = send

    async def receive(self) -> Message:
        message = await self._receive()
        self.received += len(message.get("body", b""))
        self.more_body = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.id)]
            if self.phases:
                milliseconds = tuple([1000 * self.phases[name] for name in PHASES])
                message["headers"].append((b"server-timing", _SERVER_TIMING % milliseconds))
            if self.more_body and b"expect" in self.headers:
                # The client may now keep its body back. Its next request would be taken for it.
                message["headers"].append((b"connection", b"close"))
        await self._send(message)

    async def refuse(self, problem: ProblemResponse) -> None:
        self.code = problem.code
        if self.status:  # The answer has begun, so all that is left is to break it off.
            return
        start = {"status": problem.status_code, "headers": problem.raw_headers}
        await self.send({"type": "http.response.start", **start})
        await self.send({"type": "http.response.body", "body": problem.body, "more_body": True})
        await self._drain()
        await self.send({"type": "http.response.body"})

    async def _drain(self) -> None:
        """Closing on a client that is still sending would keep it from reading the refusal."""
        end = monotonic() + _DRAIN_SECONDS
        with suppress(TimeoutError):
            while self.more_body and monotonic() < end:
                async with asyncio.timeout(_DRAIN_PAUSE_SECONDS):
                    await self.receive()
