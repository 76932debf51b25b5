"""What every request passes through: its id, the guards, problems, metrics and one log line.

Plain ASGI and a single layer, because a one-row score is over in about the time that a few
layers of ordinary middleware would take.
"""

import os
import re
from itertools import count
from time import perf_counter
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from app import logs
from app.api import problems
from app.api.access import Access
from app.api.exchange import Exchange
from app.api.metrics import Metrics
from app.errors import BugError, ServiceError, shortage

CLIENT_GONE = 499  # as nginx logs it; never sent
_is_request_id = re.compile(rb"[\w.:-]{1,64}").fullmatch


class Gateway:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, routes: list[Route]) -> None:
        """`routes` are called directly, which saves them the framework's layers and search."""
        self._app = app
        self._access = access
        self._metrics = metrics
        self._routes = routes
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
            self._access.check(scope["path"], headers)
            await self._choose(scope)(scope, exchange.receive, exchange.send)
        except ServiceError as error:
            await exchange.refuse(problems.ProblemResponse(error))
        except HTTPException as error:
            await exchange.refuse(problems.from_routing(error))
        except ClientDisconnect:
            # The protocol answers a request that stalls or is not HTTP, and then closes.
            exchange.status, exchange.code = scope.get("refusal", (CLIENT_GONE, ""))
        except Exception as error:
            refusal: ServiceError | None = shortage(error)
            if refusal is None:
                fields["traceback"] = logs.outline(error)
                detail = f"The service has a bug. Please report request {request_id.decode()}."
                refusal = BugError("internal_error", detail)
            await exchange.refuse(problems.ProblemResponse(refusal))
        self._record(scope, exchange, fields, perf_counter() - started)

    def _choose(self, scope: Scope) -> ASGIApp:
        if scope["method"] == "POST":
            for route in self._routes:
                if match := route.path_regex.match(scope["path"]):
                    scope["path_params"] = match.groupdict()
                    return route.app
        # The framework expects the path as it was before a proxy stripped the prefix.
        scope["path"] = scope.get("root_path", "") + scope["path"]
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
