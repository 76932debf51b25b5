"""What every request passes through: its id, the key, problems, metrics and one log line.

Plain ASGI and a single layer, because a one-row score is over in about the time that a few
layers of ordinary middleware would take.
"""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from time import perf_counter
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api import problems
from app.api.access import Keys
from app.api.metrics import Metrics
from app.errors import BugError, ServiceError
from app.service.timing import PHASES

CLIENT_GONE = 499  # as nginx logs it; never sent
_is_request_id = re.compile(rb"[\w.:-]{1,64}").fullmatch
_COMPRESSIONS = frozenset({b"gzip", b"deflate", b"br", b"zstd"})
_DRAIN_SECONDS = 10
_SERVER_TIMING = ", ".join(f"{name};dur=%.3f" for name in PHASES).encode()


class Exchange:
    """One request and its answer. Routes find it in the scope, as `exchange`."""

    def __init__(self, headers: dict[bytes, bytes], id: bytes, receive: Receive, send: Send):
        self.content_type = headers.get(b"content-type", b"").decode("latin-1")
        self.content_length = int(headers.get(b"content-length", 0))  # 0 for a chunked body
        self.accept = headers.get(b"accept", b"*/*")
        self.id = id
        self.is_compressed = headers.get(b"content-encoding", b"").lower() in _COMPRESSIONS
        self.received = 0
        self.more_body = True
        self.route = "other"
        self.status = 0
        self.code = ""
        self.model: tuple[str, str] | None = None  # the name and id of a named model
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
                message["headers"].append((b"server-timing", _server_timing(self.phases)))
        await self._send(message)

    async def refuse(self, problem: problems.ProblemResponse) -> None:
        self.code = problem.code
        if self.status:  # The answer has begun, so all that is left is to break it off.
            return
        start = {"status": problem.status_code, "headers": problem.raw_headers}
        await self.send({"type": "http.response.start", **start})
        await self.send({"type": "http.response.body", "body": problem.body, "more_body": True})
        # The refusal is out. Closing on a client that is still sending would keep it from reading.
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self.more_body:
                    await self.receive()
        await self.send({"type": "http.response.body"})


class Gateway:
    def __init__(self, app: ASGIApp, keys: Keys, metrics: Metrics, hot_routes: list[Route]) -> None:
        self._app = app
        self._hot_routes = hot_routes
        self._keys = keys
        self._metrics = metrics
        self._ids = map((os.urandom(6).hex().encode() + b"-%x").__mod__, count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _is_request_id(request_id)):
            request_id = next(self._ids)
        exchange = scope["exchange"] = Exchange(headers, request_id, receive, send)
        fields: dict[str, Any] = {"request_id": request_id.decode(), "method": scope["method"]}
        try:
            self._keys.check(scope["path"], headers.get(b"authorization", b""))
            await self._choose(scope)(scope, exchange.receive, exchange.send)
        except ServiceError as error:
            await exchange.refuse(problems.ProblemResponse(error))
        except HTTPException as error:
            await exchange.refuse(problems.from_routing(error))
        except ClientDisconnect:
            exchange.status = CLIENT_GONE
        except Exception as error:
            fields["traceback"] = logs.outline(error)
            detail = f"The service has a bug. Please report request {request_id.decode()}."
            bug = BugError("internal_error", detail)
            await exchange.refuse(problems.ProblemResponse(bug))
        self._record(scope, exchange, fields, perf_counter() - started)

    def _choose(self, scope: Scope) -> ASGIApp:
        """A hot route is called directly, which saves it the framework's layers and search."""
        if scope["method"] == "POST":
            for route in self._hot_routes:
                if match := route.path_regex.match(scope["path"]):
                    scope["path_params"] = match.groupdict()
                    return route.app
        return self._app

    def _record(
        self, scope: Scope, exchange: Exchange, fields: dict[str, Any], seconds: float
    ) -> None:
        # The route's pattern, never the path or the query: a caller may have put anything there.
        route = scope["route"].path if "route" in scope else exchange.route
        self._metrics.record(route, exchange.status, exchange.code, seconds)
        fields.update(route=route, status=exchange.status, duration_ms=round(1e6 * seconds) / 1e3)
        if exchange.model:
            fields["model"], fields["model_id"] = exchange.model
            self._metrics.record_model(*exchange.model, route, exchange.status)
        if exchange.code:
            fields["code"] = exchange.code
        logs.write("error" if "traceback" in fields else "info", "request", fields)


def _server_timing(phases: Mapping[str, float]) -> bytes:
    return _SERVER_TIMING % tuple([1000 * phases[name] for name in PHASES])
