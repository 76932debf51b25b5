"""uvicorn's fast HTTP parser, with some of its habits changed.

This builds on parts of uvicorn that are not its public interface, so pyproject.toml holds uvicorn
to the minor version that the tests have run on.
"""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.problems import ProblemResponse
from app.errors import ServiceError, StalledError, UnreadableError

MAX_HEAD_BYTES = 512 * 1024
# A connection is looked at this many times in its idle time. That costs a request nothing, where
# a timer for each read would slow every score.
_LOOKS = 4


class Protocol(HttpToolsProtocol):
    """Bounds the head, drops a client that stalls, declines upgrades, and refuses with a problem.

    Java's standard client offers HTTP/2 on every request. The parser takes what follows such a
    head for the new protocol and drops the body, so the head is parsed again without the offer.
    """

    def __init__(self, *arguments: Any, idle_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._idle_seconds = idle_seconds
        self._head_bytes = 0
        self._steps = 0
        """Counts whole heads, pieces of body and pieces of reply. Part of a head is no progress."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look(progress=(0, 0), stalled_looks=-1)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline(rest=data[offer.args[0] :])
        except httptools.HttpParserError:
            self._refuse(_invalid())
        else:
            self._head_bytes = self._head_bytes + len(data) if self._is_in_head() else 0
            if self._head_bytes > MAX_HEAD_BYTES:
                detail = f"The headers are over the limit of {MAX_HEAD_BYTES:,} bytes."
                self._refuse(_invalid(detail))

    def on_headers_complete(self) -> None:
        self._steps += 1
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._steps += 1
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def resume_writing(self) -> None:
        self._steps += 1
        super().resume_writing()

    def _is_in_head(self) -> bool:
        return self.scope is not None and "method" not in self.scope

    def _has_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _waits_for_client(self) -> bool:
        if self.transport.get_write_buffer_size():
            return True
        if not self._has_request():
            return self.timeout_keep_alive_task is None  # Between requests, uvicorn keeps the time.
        is_held_up = self.flow.read_paused or self.cycle.waiting_for_100_continue or self.pipeline
        return self.cycle.more_body and not is_held_up

    def _look(self, progress: tuple[int, int], stalled_looks: int) -> None:
        """Give up on a client that has been waited for, in vain, for the whole idle time."""
        now = self._steps, self.transport.get_write_buffer_size()
        if not self._waits_for_client():
            stalled_looks = -1
        else:
            stalled_looks = stalled_looks + 1 if now == progress else 0
        pause = self._idle_seconds / _LOOKS
        self._next_look = self.loop.call_later(pause, self._look, now, stalled_looks)
        if stalled_looks >= _LOOKS:
            self._give_up()

    def _give_up(self) -> None:
        is_owed_answer = (
            not self.cycle.response_started if self._has_request() else self._is_in_head()
        )
        if is_owed_answer and not self.transport.get_write_buffer_size():
            detail = (
                f"The request stopped arriving for {self._idle_seconds:g} seconds. Send it again, "
                "or have the operator raise FIRTH_IDLE_SECONDS."
            )
            self._refuse(StalledError("request_stalled", detail))
        else:
            self.transport.abort()  # `close` would wait for the client to read.

    def _decline(self, rest: bytes) -> None:
        method = self.parser.get_method()
        if method == b"CONNECT":  # an upgrade whatever its headers
            self._refuse(_invalid())
            return
        first = b"%b %b HTTP/%b\r\n" % (method, self.url, self.parser.get_http_version().encode())
        headers = [header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(_head(first, headers) + rest)

    def _refuse(self, error: ServiceError) -> None:
        problem = ProblemResponse(error)
        if self._has_request():
            self.cycle.scope["refusal"] = problem.status_code, problem.code  # type: ignore[typeddict-unknown-key]
        headers = [*problem.raw_headers, (b"connection", b"close")]
        self.transport.write(_head(STATUS_LINE[problem.status_code], headers) + problem.body)
        self.transport.close()


def _invalid(detail: str = "The request is not valid HTTP/1.1.") -> UnreadableError:
    return UnreadableError("invalid_http", detail)


def _head(first_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    return first_line + b"\r\n".join([*map(b": ".join, headers), b"", b""])
