"""From a use case's answer to the bytes of a reply."""

from typing import Any, NamedTuple

import orjson


class File(NamedTuple):
    """An answer that is not JSON, with headers for what the file itself has no place for."""

    content: bytes
    headers: dict[str, str]
    """Their values may be any text. All but plain ASCII is percent-encoded when they are sent."""


def encode(answer: Any) -> bytes:
    """Bytes and text are a file or a page already. Anything else becomes JSON."""
    if isinstance(answer, bytes):
        return answer
    if isinstance(answer, str):
        return answer.encode()
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
