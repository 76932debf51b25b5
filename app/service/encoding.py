"""From a use case's answer to the bytes of a reply."""

from typing import Any

import orjson


def encode(answer: Any) -> bytes:
    """Bytes and text are a file or a page already. Anything else becomes JSON."""
    if isinstance(answer, bytes):
        return answer
    if isinstance(answer, str):
        return answer.encode()
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
