"""From the bytes of a text file to UTF-8 with plain line ends."""

import io
from collections.abc import Iterator
from functools import partial
from typing import IO

import chardet
import numpy as np

from app.errors import UnreadableError, UnsupportedMediaError, shorten

CHUNK = 1 << 18
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, CHUNK), b"")


def count_lines(file: IO[bytes]) -> int:
    """Count line ends of either kind, without keeping the text."""
    feeds = returns = 0
    for chunk in _chunks(file):
        codes = np.frombuffer(chunk, np.uint8)
        feeds += int(np.count_nonzero(codes == ord("\n")))
        returns += int(np.count_nonzero(codes == ord("\r")))
    return max(feeds, returns)


def recode(file: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """Yield the text in pieces."""
    encoding = encoding or _encoding(file)
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding) as text:
            for chunk in iter(partial(text.read, CHUNK), ""):
                if "\0" in chunk:
                    raise ValueError("not text")
                yield chunk.replace("\ufeff", "").encode()
    except (LookupError, ValueError):
        raise UnreadableError(
            "unreadable_file",
            f"The file cannot be read as text in the encoding '{shorten(encoding)}', or holds a "
            "NUL character. Save it as UTF-8, or name its encoding in `file.encoding`.",
        ) from None


def _encoding(file: IO[bytes]) -> str:
    # All the candidates agree on plain ASCII, so only the first other chunk can tell them apart.
    sample = next((chunk for chunk in _chunks(file) if not chunk.isascii() or b"\0" in chunk), b"")
    found = chardet.detect(sample, max_bytes=CHUNK, include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise UnsupportedMediaError(
            "unsupported_file",
            "The file is not CSV, Excel, Parquet or Arrow: it has bytes that text does not, such "
            "as NUL. If it is text, name its encoding in `file.encoding`.",
        )
    return found
