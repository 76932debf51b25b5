"""Fits without a server, for simulations that need the answers of many requests."""

from typing import Any

import orjson

from app.limits import Limits
from app.service.call import Call
from app.service.operation import JSON


def fit(request: dict[str, Any]) -> dict[str, Any]:
    """The response of /v1/fit. The table's columns may be numpy arrays."""
    body = orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)
    reply = Call("fit", JSON, JSON, Limits()).perform(body)
    if reply.error:
        raise reply.error
    return orjson.loads(reply.content)
