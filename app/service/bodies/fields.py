"""Checks a request's fields against their schema, and words the first few faults."""

from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, SchemaValidator

from app.errors import InvalidError, shorten
from app.limits import Limits

Fields = TypeVar("Fields", bound=BaseModel)

MAX_FAULTS = 5
MAX_FAULT_LENGTH = 400
# Each unknown field is a fault of its own, and pydantic lists all faults or none.
MAX_READ_FAULTS = 1_000

_COLLECTIONS = ("list", "tuple", "set", "frozenset", "dict")


def validate(schema: type[Fields], fields: bytes, limits: Limits) -> Fields:
    limits.check("field_values", fields.count(b","), "Apart from `data`, the request")
    try:
        validated: Fields = _validator(schema).validate_json(fields)
    except ValidationError as error:
        raise InvalidError("invalid_request", _explain(error, schema)) from None
    return validated


@cache
def _validator(schema: type[BaseModel]) -> SchemaValidator:
    """The schema's validator, but with every list and map stopping at its first fault.

    A fault takes hundreds of bytes to record, and a list can have one for every three bytes sent.
    """
    # Nested models would otherwise keep the validators that they already have.
    return SchemaValidator(_failing_fast(schema.__pydantic_core_schema__), _use_prebuilt=False)


def _failing_fast(node: Any) -> Any:
    if type(node) in (list, tuple):
        return type(node)(map(_failing_fast, node))
    if type(node) is not dict:
        return node
    copy = {key: _failing_fast(value) for key, value in node.items()}
    return {**copy, "fail_fast": True} if node.get("type") in _COLLECTIONS else copy


def _explain(error: ValidationError, schema: type[BaseModel]) -> str:
    if (count := error.error_count()) > MAX_READ_FAULTS:
        return f"The fields have {count:,} faults. Look for an object whose keys are not fields."
    faults = error.errors(include_url=False, include_input=False, include_context=False)
    # A misspelt field also shows as a missing one, and the misspelling is the cause.
    faults.sort(key=lambda fault: fault["type"] != "extra_forbidden")
    sentences = [_describe(fault, schema)[:MAX_FAULT_LENGTH] for fault in faults[:MAX_FAULTS]]
    if len(faults) > MAX_FAULTS:
        sentences.append("There are more faults.")
    return " ".join(sentences)


def _describe(fault: ErrorDetails, schema: type[BaseModel]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
    field = shorten("".join(steps).removeprefix("."))
    if fault["type"] == "missing":
        return f"`{field}` is required."
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(field, schema.model_fields, n=1) if "." not in field else []
        return f"`{field}` is not a field." + (f" Did you mean `{close[0]}`?" if close else "")
    message = fault["msg"].removeprefix("Value error, ").removesuffix(".") + "."
    return f"`{field}`: {message}" if field else message
