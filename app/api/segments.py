"""Splits a request for segments into jobs, and joins their replies without parsing them."""

from functools import partial
from pathlib import Path

from app.api.operations import SEGMENTS, encode, perform
from app.limits import Limits
from app.runner.jobs import Content, Job
from app.schemas.fit_response import SegmentsResponse


def split(limits: Limits, content_type: str, parts: int) -> list[Job]:
    return [
        partial(
            perform,
            SEGMENTS,
            partial(SEGMENTS.use_case, part=part, parts=parts),
            limits,
            content_type,
            encode=partial(_encode_share, is_last=part == parts - 1),
        )
        for part in range(parts)
    ]


def join(shares: list[Content]) -> list[Content]:
    """The pieces that, end to end, are what one job would have written."""
    pieces: list[Content] = [b'{"segments":[']
    separator = b""
    for share in shares:
        if isinstance(share, Path) or share.startswith(b"{"):  # it has at least one segment
            pieces.append(separator)
            separator = b","
        pieces.append(share)
    return pieces


def _encode_share(share: SegmentsResponse, is_last: bool) -> bytes:
    items = memoryview(encode(share["segments"]))[1:-1]
    return b"".join([items, b'],"warnings":%b}' % encode(share["warnings"]) if is_last else b""])
