"""From the bytes of a request to its validated fields and its table."""

from difflib import get_close_matches
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from app.errors import InvalidError, UnsupportedMediaError, shorten
from app.limits import Limits
from app.schemas.table import TableOptions
from app.service.multipart import split_upload
from app.tables import Table, from_json
from app.tables.json import blocks, syntax

Fields = TypeVar("Fields", bound=BaseModel)
Options = TypeVar("Options", bound=TableOptions)

LARGE_BYTES = 4 << 20
MAX_FAULTS = 5
MAX_READ_FAULTS = 50_000
MAX_FAULT_LENGTH = 400


def decode(
    content_type: str, body: bytes | Path, schema: type[Options], limits: Limits
) -> tuple[Options, Table]:
    """Read a request that holds a table, as JSON or as an upload. A Path is a spooled body."""
    if _media_type(content_type) == "multipart/form-data":
        from app.tables.files import read_file  # loads polars

        request, file = split_upload(content_type, body)
        fields, data = syntax.parse(request, limits, "The part `request`")
        if data is not None:
            raise InvalidError("invalid_request", "Send `data` as a file or in JSON, not as both.")
        options = _validate(schema, fields, limits)
        return options, read_file(file, options.file, limits)

    accepted = "application/json, or multipart/form-data with the parts `data` and `request`"
    fields, data = _parse_json(content_type, body, limits, accepted)
    options = _validate(schema, fields, limits)
    if data is None:
        raise InvalidError(
            "invalid_request", "`data` is required: the table, as columns or records."
        )
    return options, from_json(data, options.file, limits)


def decode_options(
    content_type: str, body: bytes | Path, schema: type[Fields], limits: Limits
) -> Fields:
    """Read a JSON request that holds no table."""
    fields, data = _parse_json(content_type, body, limits, "application/json")
    if data is not None:
        raise InvalidError("invalid_request", "`data` is not a field of this request.")
    return _validate(schema, fields, limits)


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _parse_json(
    content_type: str, body: bytes | Path, limits: Limits, accepted: str
) -> tuple[bytes, Any]:
    if (media_type := _media_type(content_type)) != "application/json":
        raise UnsupportedMediaError(
            "unsupported_media_type",
            f"The Content-Type is '{shorten(media_type)}', but must be {accepted}.",
        )
    if isinstance(body, bytes):
        return syntax.parse(body, limits)
    if body.stat().st_size < LARGE_BYTES:
        return syntax.parse(body.read_bytes(), limits)
    with body.open("rb") as file:
        # Unmapped with its last reference, which an error's traceback may hold.
        return blocks.parse(mmap(file.fileno(), 0, access=ACCESS_READ), limits)


def _validate(schema: type[Fields], fields: bytes, limits: Limits) -> Fields:
    limits.check("field_values", fields.count(b","), "Apart from `data`, the request")
    try:
        return schema.model_validate_json(fields)
    except ValidationError as error:
        if (count := error.error_count()) > MAX_READ_FAULTS:
            # Listing faults is the slow part, and pydantic lists all of them or none.
            detail = f"The fields have {count:,} faults. Look for a long list of the wrong type."
            raise InvalidError("invalid_request", detail) from None
        faults = error.errors(include_url=False, include_input=False, include_context=False)
    # A misspelt field also shows as a missing one, and the misspelling is the cause.
    faults.sort(key=lambda fault: fault["type"] != "extra_forbidden")
    sentences = [_describe(fault, schema)[:MAX_FAULT_LENGTH] for fault in faults[:MAX_FAULTS]]
    if len(faults) > MAX_FAULTS:
        sentences.append(f"There are {len(faults) - MAX_FAULTS:,} more faults.")
    raise InvalidError("invalid_request", " ".join(sentences))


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
