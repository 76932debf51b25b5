"""The hash that identifies a model document."""

import hashlib
import json
import re
from typing import Any

import numpy as np
import orjson
import ormsgpack

from app.schemas.model import ModelDocument

_NOT_ENCODED = ("id", "covariance", "covariance_root")
_NEGATIVE_ZERO = re.compile(rb"-0\.0[,\]}]")


def _canonical(value: Any) -> Any:
    """Undo what JSON libraries may do: add or drop nulls, and lose the sign of zero."""
    kind = type(value)
    if kind is dict:
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if kind is list:
        return [_canonical(item) for item in value]
    return value + 0.0 if kind is float else value


def _canonical_fields(document: ModelDocument) -> dict[str, Any]:
    """Walking the whole document is slow, and only needed if its text shows something to undo."""
    fields = {k: v for k, v in document.items() if v is not None and k not in _NOT_ENCODED}
    fields["outcome"] = _canonical(fields["outcome"])
    text = orjson.dumps(fields)
    return _canonical(fields) if b"null" in text or _NEGATIVE_ZERO.search(text) else fields


def _encode(fields: dict[str, Any]) -> bytes:
    """Version 2 hashes MessagePack, since writing floats as text is a large part of a small fit."""
    if fields["format_version"] == 1:
        return json.dumps(fields, sort_keys=True).encode()
    return ormsgpack.packb(fields, option=ormsgpack.OPT_SORT_KEYS)


def content_id(document: ModelDocument) -> str:
    """Hash the values, not their spelling. This recipe is a part of the format."""
    digest = hashlib.sha256(_encode(_canonical_fields(document)))
    for matrix in (document["covariance"], document["covariance_root"]):
        digest.update((np.asarray(matrix) + 0.0).astype("<f8", copy=False).tobytes())
    return digest.hexdigest()
