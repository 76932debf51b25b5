"""What a request's headers say of media types and compression."""

from functools import lru_cache

import mimeparse

from app.errors import UnsupportedMediaError

# Parsing runs on the event loop, and no real client's list is this long.
_MAX_HEADER_BYTES = 1024
_OTHER_COMPRESSIONS = frozenset({b"deflate", b"br", b"zstd", b"compress"})


def media_type(offered: tuple[str, ...], accept: bytes) -> str:
    """The type that the caller likes best. The first is given for a tie, or if it likes none."""
    return _best(offered, accept[:_MAX_HEADER_BYTES])


def content_type(media_type: str) -> bytes:
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    return (media_type + charset).encode()


def accepts_gzip(accept_encoding: bytes) -> bool:
    return _prefers_gzip(accept_encoding[:_MAX_HEADER_BYTES])


def is_gzipped(content_encoding: bytes) -> bool:
    """A name that is no compression is passed over: some clients put their charset here."""
    name = content_encoding.lower()
    if name in _OTHER_COMPRESSIONS:
        raise UnsupportedMediaError(
            "unsupported_media_type",
            f"The Content-Encoding is '{name.decode()}'. Use gzip, or no compression.",
        )
    return name in (b"gzip", b"x-gzip")


@lru_cache(maxsize=256)
def _best(offered: tuple[str, ...], accept: bytes) -> str:
    try:
        listed = filter(str.strip, accept.decode("latin-1").lower().split(","))
        ranges = [mimeparse.parse_media_range(each) for each in listed]
    except ValueError:
        return offered[0]
    # At equal quality, a type that is named beats one that only a wildcard covers.
    ranks = {each: mimeparse.quality_and_fitness_parsed(each, ranges) for each in offered}
    liked = [each for each in offered if ranks[each][0] > 0]
    return max(liked, key=ranks.__getitem__, default=offered[0])


@lru_cache(maxsize=256)
def _prefers_gzip(accept_encoding: bytes) -> bool:
    """A list of encodings has the syntax of a list of media types, once each is given a type."""
    as_types = b",".join(b"coding/" + each.strip() for each in accept_encoding.lower().split(b","))
    return _best(("coding/identity", "coding/gzip"), as_types) == "coding/gzip"
