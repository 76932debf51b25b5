"""From the bytes of a text file to UTF-8, and the refusal of a column that reads two ways."""

import io
import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import chardet

from app.errors import InvalidError, UnreadableError, UnsupportedMediaError, shorten

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
WESTERN = "cp1252"
CODE_PAGES = [
    *(WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
]
FOREIGN_LETTER = re.compile(r"[^\W\d\x00-\x7f]")
MAX_LABELS_JUDGED = 1000
# How confident chardet must be of another reading, as a share of its confidence in the one used.
# Western text is by far the commonest, so it gets the benefit of the doubt.
DOUBT_OF_WESTERN = 2.0
DOUBT_OF_OTHERS = 0.9


class Text(NamedTuple):
    """A file's text, with plain line ends."""

    utf8: bytes
    guessed_encoding: str | None
    """The code page, if nothing but its letters showed it."""


def decode(content: bytes, declared: str | None) -> Text:
    """Decode a whole file."""
    encoding = (
        declared
        or chardet.detect(
            content,
            max_bytes=len(content) + 1,
            include_encodings=UNICODE + CODE_PAGES,
            compat_names=False,
        )["encoding"]
    )
    if encoding is None:
        raise UnsupportedMediaError(
            "unsupported_file",
            "The file is not CSV, Excel, Parquet or Arrow: it has bytes that text does not, such "
            "as NUL. If it is text, name its encoding in `file.encoding`.",
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read().replace("\ufeff", "")
        if "\0" in text:
            raise ValueError("not text")
        return Text(text.encode(), None if declared or encoding in UNICODE else encoding)
    except (LookupError, ValueError):
        raise UnreadableError(
            "unreadable_file",
            f"The file cannot be read as text in the encoding '{shorten(encoding)}', or holds a "
            "NUL character. Save it as UTF-8, or name its encoding in `file.encoding`.",
        ) from None


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def refuse_two_readings(
    name: str, labels: list[str], known: Collection[str], encoding: str
) -> None:
    """Refuse a column whose own letters suggest another code page than the whole file did."""
    foreign = (label for label in labels if FOREIGN_LETTER.search(label) and label not in known)
    judged = list(islice(foreign, MAX_LABELS_JUDGED))
    if not judged:
        return
    if 2 * sum(_is_utf8(label.encode(encoding)) for label in judged) > len(judged):
        raise InvalidError(
            "ambiguous_encoding",
            f"Column '{shorten(name)}' is in UTF-8, but some of the file is not, as when two files "
            "are joined. Export it again, all in UTF-8.",
            columns=[name],
        )
    text = f" {' '.join(judged)} "
    content = text.encode(encoding)
    guesses = chardet.detect_all(
        content, ignore_threshold=True, include_encodings=CODE_PAGES, compat_names=False
    )
    own, others = 0.0, {}
    for guess in guesses:
        page = guess["encoding"] or encoding
        if content.decode(page, "replace") == text:
            own = max(own, guess["confidence"])
        else:
            others[page] = guess["confidence"]
    other = max(others, key=others.__getitem__, default=None)
    if other and others[other] > own * (
        DOUBT_OF_WESTERN if encoding == WESTERN else DOUBT_OF_OTHERS
    ):
        readings = ((label, label.encode(encoding).decode(other, "replace")) for label in judged)
        first, second = max(readings, key=lambda pair: pair[0] != pair[1])
        raise InvalidError(
            "ambiguous_encoding",
            f"Column '{shorten(name)}' can be read in two ways: '{shorten(first)}' in {encoding}, "
            f"or '{shorten(second)}' in {other}. Set `file.encoding` to the right one, or save "
            "the file as UTF-8.",
            columns=[name],
            choices=[encoding, other],
        )
