"""From the bytes of a text file to UTF-8, and the refusal of a column that reads two ways.

chardet judges by the letters, and a table may have very few beyond ASCII: it takes £ for Thai.
So the Western page, by far the commonest, is preferred wherever it makes sense of those few.
"""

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
RARE_CODE_PAGES = ["mac-roman", "cp850", "cp866", "iso8859-2", "koi8-r", "cp1258"]
MAX_WORDS_JUDGED = 1000

# How confident chardet must be of another reading, as a multiple of its confidence in the one used.
# The Western page gets the benefit of the doubt, as does any common page against a rare one.
STRONG_DOUBT = 2.0
SLIGHT_DOUBT = 0.9
# With fewer different words beyond ASCII, chardet's choice for a file means little.
WORDS_TO_CONVINCE = 5

FOREIGN_WORD = re.compile(rb"[A-Za-z]?[\x80-\xff][A-Za-z\x80-\xff]*")
# Signs stand apart from the next word, unlike the letters that other pages have in their place.
WESTERN_SIGN = re.compile(r"[£¥€°ºª²\u00a0\u2013](?![^\W\d])|(?<=[A-Za-z])\u2019")
# The accents of the larger Western languages come one or two at a time, beside plain letters.
_ACCENT = "[àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ]"
WESTERN_WORD = re.compile(rf"(?=.*[a-z])(?:[a-z]|{_ACCENT}(?!{_ACCENT}{{2}}))+|à", re.IGNORECASE)


class Guess(NamedTuple):
    """The code page of a file that neither names its encoding nor is in Unicode."""

    chosen: str
    detected: str
    """chardet's choice for the whole file. It differs if the Western page was preferred."""


def decode(content: bytes, declared: str | None) -> tuple[bytes, Guess | None]:
    """Give a whole file as UTF-8 with plain line ends, and its code page if that is a guess."""
    encoding, guess = declared or _detect(content), None
    if not declared and encoding not in UNICODE:
        is_western = encoding == WESTERN or _could_be_western(content)
        guess = Guess(WESTERN if is_western else encoding, encoding)
        encoding = guess.chosen
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read().replace("\ufeff", "")
        if "\0" in text:
            raise ValueError("not text")
        return text.encode(), guess
    except (LookupError, ValueError):
        raise UnreadableError(
            "unreadable_file",
            f"The file cannot be read as text in the encoding {quoted(encoding)}, or holds a "
            "NUL character. Save it as UTF-8, or name its encoding in `file.encoding`.",
        ) from None


def _detect(content: bytes) -> str:
    encoding = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=UNICODE + CODE_PAGES,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise UnsupportedMediaError(
            "unsupported_file",
            "The file is not CSV, Excel, Parquet or Arrow: it has bytes that text does not, such "
            "as NUL. If it is text, name its encoding in `file.encoding`.",
        )
    return encoding


def _could_be_western(content: bytes) -> bool:
    """Tell whether a file has few words beyond ASCII, and each could be a Western one."""
    found = {word[0] for word in islice(FOREIGN_WORD.finditer(content), MAX_WORDS_JUDGED)}
    words = {WESTERN_SIGN.sub("", word.decode(WESTERN, "replace")) for word in found}
    foreign = [word for word in words if not word.isascii()]
    return len(foreign) < WORDS_TO_CONVINCE and all(map(WESTERN_WORD.fullmatch, foreign))


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def refuse_two_readings(name: str, labels: list[str], known: Collection[str], guess: Guess) -> None:
    """Refuse a column whose own letters suggest another code page than the one it was read in."""
    encoding = guess.chosen
    foreign = (label for label in labels if not WESTERN_SIGN.sub("", label).isascii())
    judged = list(islice((label for label in foreign if label not in known), MAX_WORDS_JUDGED))
    if not judged:
        return
    if 2 * sum(_is_utf8(label.encode(encoding)) for label in judged) > len(judged):
        raise InvalidError(
            "ambiguous_encoding",
            f"Column {quoted(name)} is in UTF-8, but some of the file is not, as when two files "
            "are joined. Export it again, all in UTF-8.",
            columns=[name],
        )
    if other := _likelier_page(judged, guess):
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


def _likelier_page(labels: list[str], guess: Guess) -> str | None:
    """Find the code page that these labels alone suggest, if it reads them in another way."""
    candidates = chardet.detect_all(
        f" {' '.join(labels)} ".encode(guess.chosen),
        ignore_threshold=True,
        include_encodings=CODE_PAGES + RARE_CODE_PAGES,
        compat_names=False,
    )
    own, others = 0.0, {}
    for candidate in candidates:
        page, confidence = candidate["encoding"] or guess.chosen, candidate["confidence"]
        if not _differences(labels, guess.chosen, page):
            own = max(own, confidence)
        elif page in RARE_CODE_PAGES or (guess.chosen == WESTERN and page != guess.detected):
            others[page] = confidence / STRONG_DOUBT
        else:
            others[page] = confidence / SLIGHT_DOUBT
    other = max(others, key=others.__getitem__, default=None)
    return other if other and others[other] > own else None
