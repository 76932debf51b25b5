"""JSON parsing that refuses what parsers let pass: repeated keys and deep nesting."""

import codecs
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from app.errors import InvalidError, ServiceError, TooLargeError, UnreadableError
from app.limits import Limits
from app.wording import quoted

SHORT_BYTES = 4096
KEY_END = re.compile(rb'"\s*:')
NOT_FINITE = re.compile(r"NaN|-?Infinity|-?\d")


def parse(
    text: bytes, limits: Limits, subject: str = "The body", offset: int | None = None
) -> tuple[bytes, Any]:
    """Split a request into its other fields, still as JSON, and its parsed `data` (or None).

    For a piece of a body, `offset` is where in the body the text would start.
    """
    text = text.removeprefix(codecs.BOM_UTF8)
    try:
        request = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        place = place if offset is None else f"near byte {offset + error.pos:,}"
        raise _explain(error, text, limits, subject, place) from None
    if type(request) is not dict:
        raise InvalidError("invalid_request", f"{subject} must be a JSON object of fields.")
    keys = int("data" in request)
    data = request.pop("data", None)
    try:
        fields = orjson.dumps(request)
    except orjson.JSONEncodeError:
        raise _too_deep(limits) from None
    if fields.count(b"[") + fields.count(b"{") > limits.max_nesting:
        _check_nesting(request, limits)

    # Each key has a colon. If none is left over, the parser dropped no key.
    keys += _count_keys(data)
    if count_byte(text, b":") != keys + fields.count(b":") and (
        KEY_END.subn(b"", text)[1] != keys + len(KEY_END.findall(fields))
    ):
        _check_keys(text, limits)
    return fields, data


def count_byte(text: bytes, byte: bytes) -> int:
    """Count a character. In a long text numpy is several times quicker than `bytes.count`."""
    if len(text) < SHORT_BYTES:
        return text.count(byte)
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(byte)))


def _count_keys(data: Any) -> int:
    with suppress(TypeError):
        return len(data) if type(data) is dict else sum(map(dict.__len__, data))
    return 0


def _too_deep(limits: Limits) -> TooLargeError:
    return TooLargeError(
        "too_deeply_nested",
        f"The JSON is nested more than the limit of {limits.max_nesting} levels deep.",
    )


def _check_nesting(request: dict[str, Any], limits: Limits) -> None:
    level: list[Any] = [request]
    for _ in range(limits.max_nesting):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return
    raise _too_deep(limits)


def _parse_slowly(text: bytes, limits: Limits, **hooks: Callable[[Any], Any]) -> Any:
    """Parse with the standard library, whose hooks can locate a fault that orjson cannot."""
    try:
        return json.loads(text, **hooks)  # type: ignore[arg-type]
    except RecursionError:
        raise _too_deep(limits) from None


def repeated_key(key: str) -> InvalidError:
    """Make the error for a key that occurs twice in one object."""
    return InvalidError(
        "duplicate_key",
        f"The key {quoted(key)} occurs twice in one JSON object, so one of its values would be "
        "lost. Rename or remove one.",
        columns=[key],
    )


def _check_keys(text: bytes, limits: Limits) -> None:
    def check(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise repeated_key(Counter(key for key, _ in pairs).most_common(1)[0][0])

    _parse_slowly(text, limits, object_pairs_hook=check)


def _explain(
    error: orjson.JSONDecodeError, text: bytes, limits: Limits, subject: str, place: str
) -> ServiceError:
    if "depth limit" in error.msg:
        return _too_deep(limits)
    if NOT_FINITE.match(error.doc, max(error.pos - 1, 0)) or NOT_FINITE.match(error.doc, error.pos):
        with suppress(ValueError):
            request = _parse_slowly(text, limits, parse_int=float)
            return _not_finite(request.get("data") if type(request) is dict else None, place)
    return UnreadableError(
        "invalid_json",
        f"{subject} is not valid JSON: {error.msg} ({place}).",
    )


def _not_finite(data: Any, place: str) -> InvalidError:
    cause = "NaN, infinity or a number too large to hold"
    for name, cells in _columns(data):
        rows = [row for row, cell in enumerate(cells) if _is_not_finite(cell)]
        if rows:
            # Unlike orjson, the standard library lets half a surrogate pair through.
            name = name.encode(errors="replace").decode()
            detail = f"Column {quoted(name)} holds {cause}. Send null for a missing cell."
            return InvalidError("not_finite", detail, columns=[name], rows=rows)
    return InvalidError("not_finite", f"The JSON holds {cause} ({place}).")


def _columns(data: Any) -> Iterator[tuple[str, list[Any]]]:
    if type(data) is dict:
        yield from ((name, cells) for name, cells in data.items() if type(cells) is list)
    elif type(data) is list and set(map(type, data)) == {dict}:
        odd = (name for record in data for name, cell in record.items() if _is_not_finite(cell))
        yield from ((name, [record.get(name) for record in data]) for name in odd)


def _is_not_finite(cell: Any) -> bool:
    return type(cell) is float and not math.isfinite(cell)
