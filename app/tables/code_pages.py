"""From the bytes of a text file to UTF-8, and the refusal of a column that reads two ways."""

import io
import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import chardet

from app.errors import InvalidError, UnreadableError, UnsupportedMediaError
from app.wording import quoted

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
WESTERN = "cp1252"
CODE_PAGES = [
    *(WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
]
# These are too rare to be chosen, but a column that suits one far better is refused.
RARE_CODE_PAGES = ["mac-roman", "cp850", "cp852", "cp866", "iso8859-2", "koi8-r", "cp1258"]
MAX_LABELS_JUDGED = 1000

# How confident chardet must be of another reading, as a multiple of its confidence in the one used.
# Western text is by far the commonest, so it gets the benefit of the doubt, as does any common
# page against a rare one.
STRONG_DOUBT = 2.0
SLIGHT_DOUBT = 0.9

# chardet's confidence means little until this many labels differ between two readings.
LABELS_TO_CONVINCE = 5
# ASCII, and the accents of the larger Western languages, with no three in a row.
_ACCENTED = "[àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ]"
WESTERN_WORDS = re.compile(rf"(?:[\x00-\x7f]|{_ACCENTED}(?!{_ACCENTED}{{2}}))*", re.IGNORECASE)
ONLY_ACCENTS = re.compile(rf"\b{_ACCENTED}{{2}}\b", re.IGNORECASE)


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
            f"The file cannot be read as text in the encoding {quoted(encoding)}, or holds a "
            "NUL character. Save it as UTF-8, or name its encoding in `file.encoding`.",
        ) from None


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def refuse_two_readings(
    name: str, labels: list[str], known: Collection[str], encoding: str
) -> None:
    """Refuse a column that could be in another code page than the whole file suggested."""
    foreign = (label for label in labels if not label.isascii() and label not in known)
    judged = list(islice(foreign, MAX_LABELS_JUDGED))
    if not judged:
        return
    if 2 * sum(_is_utf8(label.encode(encoding)) for label in judged) > len(judged):
        raise InvalidError(
            "ambiguous_encoding",
            f"Column {quoted(name)} is in UTF-8, but some of the file is not, as when two files "
            "are joined. Export it again, all in UTF-8.",
            columns=[name],
        )
    if other := _likelier_page(judged, encoding) or _western_if_possible(judged, encoding):
        first, second = _differences(judged, encoding, other)[0]
        raise InvalidError(
            "ambiguous_encoding",
            f"Column {quoted(name)} can be read in two ways: {quoted(first)} in {encoding}, "
            f"or {quoted(second)} in {other}. Set `file.encoding` to the right one, or save "
            "the file as UTF-8.",
            columns=[name],
            choices=[encoding, other],
        )


def _differences(labels: list[str], encoding: str, other: str) -> list[tuple[str, str]]:
    """Both readings of each label that two code pages read differently."""
    readings = ((label, label.encode(encoding).decode(other, "replace")) for label in labels)
    return [(first, second) for first, second in readings if first != second]


def _likelier_page(labels: list[str], encoding: str) -> str | None:
    """Find the code page that these labels alone suggest, if it reads them in another way."""
    guesses = chardet.detect_all(
        f" {' '.join(labels)} ".encode(encoding),
        ignore_threshold=True,
        include_encodings=CODE_PAGES + RARE_CODE_PAGES,
        compat_names=False,
    )
    own, others = 0.0, {}
    for guess in guesses:
        page = guess["encoding"] or encoding
        if _differences(labels, encoding, page):
            is_unlikely = encoding == WESTERN or page in RARE_CODE_PAGES
            others[page] = guess["confidence"] / (STRONG_DOUBT if is_unlikely else SLIGHT_DOUBT)
        else:
            own = max(own, guess["confidence"])
    other = max(others, key=others.__getitem__, default=None)
    return other if other and others[other] > own else None


def _western_if_possible(labels: list[str], encoding: str) -> str | None:
    """Give the Western page if a few labels are words in it too, as Tromsų is Tromsø."""
    western = [second for _, second in _differences(labels, encoding, WESTERN)]
    text = " ".join(western)
    is_possible = WESTERN_WORDS.fullmatch(text) and not ONLY_ACCENTS.search(text)
    return WESTERN if 0 < len(western) < LABELS_TO_CONVINCE and is_possible else None
