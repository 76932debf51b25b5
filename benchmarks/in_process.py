"""Fits without a server, for simulations that need the answers of many requests."""

from typing import Any

import orjson

from app.limits import Limits
from app.service.call import Call
from app.service.operation import JSON


def fit(request: dict[str, Any]) -> dict[str, Any]:
    """The response of /v1/fit. The table's columns may be numpy arrays."""
    return _perform("fit", request)


def score(request: dict[str, Any]) -> dict[str, Any]:
    """The response of /v1/score."""
    return _perform("score", request)


def _perform(operation: str, request: dict[str, Any]) -> dict[str, Any]:
    body = orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)
    reply = Call(operation, JSON, JSON, Limits()).perform(body)
    if reply.error:
        raise reply.error
    return orjson.loads(reply.content)
