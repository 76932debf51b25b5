"""From the bytes of a request to its validated fields and its table."""

from typing import Any, TypeVar

from pydantic import BaseModel

from app.errors import InvalidError, UnsupportedMediaError
from app.jobs import Body
from app.limits import Limits
from app.schemas.table import TableOptions
from app.service.bodies.fields import validate
from app.service.bodies.multipart import split_upload
from app.tables import Table, from_json
from app.tables.json import blocks, syntax
from app.wording import quoted

Fields = TypeVar("Fields", bound=BaseModel)
Options = TypeVar("Options", bound=TableOptions)

LARGE_BYTES = 4 << 20


def decode(
    content_type: str, body: Body, schema: type[Options], limits: Limits
) -> tuple[Options, Table]:
    """Read a request that holds a table, as JSON or as an upload."""
    if _media_type(content_type) == "multipart/form-data":
        from app.tables.files import read_file  # loads polars

        request, file, charset = split_upload(content_type, body)
        fields, data = syntax.parse(request, limits, "The part `request`")
        if data is not None:
            raise InvalidError("invalid_request", "Send `data` as a file or in JSON, not as both.")
        options = validate(schema, fields, limits)
        return options, read_file(file, options.file, limits, charset)

    accepted = "application/json, or multipart/form-data with the parts `data` and `request`"
    fields, data = _parse_json(content_type, body, limits, accepted)
    options = validate(schema, fields, limits)
    if data is None:
        raise InvalidError(
            "invalid_request", "`data` is required: the table, as columns or records."
        )
    return options, from_json(data, options.file, limits)


def decode_options(content_type: str, body: Body, schema: type[Fields], limits: Limits) -> Fields:
    """Read a JSON request that holds no table."""
    fields, data = _parse_json(content_type, body, limits, "application/json")
    if data is not None:
        raise InvalidError("invalid_request", "`data` is not a field of this request.")
    return validate(schema, fields, limits)


def is_json(content_type: str) -> bool:
    return _media_type(content_type) == "application/json"


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _parse_json(content_type: str, body: Body, limits: Limits, accepted: str) -> tuple[bytes, Any]:
    if not is_json(content_type):
        raise UnsupportedMediaError(
            "unsupported_media_type",
            f"The Content-Type is {quoted(_media_type(content_type))}, but must be {accepted}.",
        )
    if isinstance(body, bytes) or len(body) < LARGE_BYTES:
        return syntax.parse(body[:], limits)
    return blocks.parse(body, limits)
