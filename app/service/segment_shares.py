"""Shares of a request for segments. Each worker encodes its own, and the join parses none."""

from typing import Any

import orjson

from app.limits import Limits
from app.schemas.base import Notice
from app.schemas.fit_request import SegmentsOptions
from app.service.bodies.replies import encode
from app.service.segments import fit_segments
from app.service.timing import Timer
from app.tables import Table

Share = tuple[bytes, list[Notice]]
"""Some segments as JSON, with commas between them and no brackets, and the request's warnings."""


def encode_share(
    options: SegmentsOptions, table: Table, limits: Limits, timer: Timer, part: int, parts: int
) -> Share:
    response = fit_segments(options, table, limits, timer, part, parts)
    return encode(response["segments"])[1:-1], response["warnings"]


def join_shares(shares: list[Share]) -> dict[str, Any]:
    segments = [orjson.Fragment(encoded) for encoded, _ in shares if encoded]
    return {"segments": segments, "warnings": shares[0][1]}
