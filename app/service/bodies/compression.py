"""Gzip for bodies and replies.

It is part of the job, so that it has the job's priority, deadline and memory. ISA-L does it four
times as fast as zlib, which matters because most clients ask for gzip without being told to.
"""

from io import BytesIO

from isal import igzip, isal_zlib

from app import budget, spool
from app.errors import UnreadableError
from app.jobs import SMALL_BYTES, Body
from app.limits import Limits

# A shorter reply fits in a connection's first flight of packets, so it would arrive no sooner.
MIN_GZIP_BYTES = 8 * 1024
# Replies are mostly digits, on which the higher levels gain almost nothing.
GZIP_LEVEL = 1


def gzip(content: bytes) -> bytes:
    return igzip.compress(content, GZIP_LEVEL, mtime=0)


def gunzip(body: Body, limits: Limits) -> Body:
    """The body unpacked, and held to the limits of one that was sent plain."""
    try:
        with igzip.IGzipFile(fileobj=BytesIO(body)) as source:  # type: ignore[no-untyped-call]
            piece: bytes = source.read(SMALL_BYTES + 1)
            limits.check_body(len(piece))
            if len(piece) <= SMALL_BYTES:
                return piece
            with spool.new_file() as file:
                while piece:
                    spool.append(file, piece)
                    limits.check_body(file.tell())
                    budget.claim_bytes(budget.MEMORY_PER_BODY_BYTE * file.tell())
                    piece = source.read(SMALL_BYTES)
                return spool.mapped(file)
    except (igzip.BadGzipFile, EOFError, isal_zlib.error):  # type: ignore[misc]
        raise UnreadableError(
            "invalid_gzip",
            "The Content-Encoding is gzip, but the body is not gzip, is damaged or is cut short.",
        ) from None
