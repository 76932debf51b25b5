"""Chooses the media type of an answer from the request's Accept header."""

from functools import lru_cache

import mimeparse

# Parsing runs on the event loop, and no real client's list is this long.
MAX_ACCEPT_BYTES = 1024


def choose(offered: tuple[str, ...], accept: bytes) -> str:
    """The type that the caller likes best. The first is given for a tie, or if it likes none."""
    return offered[0] if len(offered) == 1 else _best(offered, accept[:MAX_ACCEPT_BYTES])


@lru_cache(maxsize=256)
def _best(offered: tuple[str, ...], accept: bytes) -> str:
    try:
        return max(offered, key=lambda each: mimeparse.quality(each, accept.decode("latin-1")))
    except ValueError:
        return offered[0]


def content_type(media_type: str) -> bytes:
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    return (media_type + charset).encode()
