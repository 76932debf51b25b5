"""The hash that identifies a model document."""

import hashlib
import json
from typing import Any

import numpy as np

from app.schemas.model import ModelDocument

_MATRICES = ("covariance", "covariance_root")
_NOT_HASHED_AS_TEXT = ("id", *_MATRICES)
_NOT_CANONICAL = ("null", "-0.0,", "-0.0]", "-0.0}")
_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False)


def _canonical(value: Any) -> Any:
    """Undo what JSON libraries may do: add or drop nulls, and lose the sign of zero."""
    kind = type(value)
    if kind is dict:
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if kind is list:
        return [_canonical(item) for item in value]
    return value + 0.0 if kind is float else value


def _canonical_text(fields: dict[str, Any]) -> str:
    """Walking the whole document is slow, and only needed if its text shows something to undo."""
    fields = {key: value for key, value in fields.items() if value is not None}
    fields["outcome"] = _canonical(fields["outcome"])
    text = _ENCODER.encode(fields)
    if any(sign in text for sign in _NOT_CANONICAL):
        return _ENCODER.encode(_canonical(fields))
    return text


def content_id(document: ModelDocument) -> str:
    """Hash the values, not their spelling. This recipe is a part of every format version."""
    fields: dict[str, Any] = dict(document)
    rest = {key: value for key, value in fields.items() if key not in _NOT_HASHED_AS_TEXT}
    digest = hashlib.sha256(_canonical_text(rest).encode())
    for key in _MATRICES:
        digest.update((np.asarray(fields[key]) + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()
