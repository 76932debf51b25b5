"""The OpenAPI document. `python -m app.api.openapi` prints it."""

import json
from functools import cache
from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import FloatSchema

from app import __version__
from app.api import problems
from app.api.access import GUARDED_PREFIX
from app.api.reference import annotate
from app.model.named import NAME_PATTERN
from app.schemas.operations import Health, ModelsResponse, Problem
from app.service.operation import CSV, JSON, Operation
from app.service.operations import OPERATIONS

Json = dict[str, Any]

TITLE = "firth-service"
_DESCRIPTION = (
    "Firth's bias-reduced logistic regression for lenders. The service keeps no state: "
    "a fit returns a model document, and later calls send that document back."
)
# By status: its title, its commonest code and its meaning. Python's titles vary with its version.
_REFUSALS = {
    400: ("Bad Request", "invalid_json", "The body cannot be read."),
    401: (
        "Unauthorized",
        "unauthorized",
        "The service has keys, and the request has none of them.",
    ),
    403: ("Forbidden", "host_not_allowed", "The `Host`, or the calling page, is not allowed."),
    404: ("Not Found", "unknown_model", "No model has this name."),
    408: ("Request Timeout", "request_stalled", "The request stopped arriving."),
    409: ("Conflict", "model_mismatch", "The model is not the one that `model_id` names."),
    413: ("Request Entity Too Large", "body_too_large", "The request is past a limit."),
    415: (
        "Unsupported Media Type",
        "unsupported_media_type",
        "The body or the file is of a kind that is not read.",
    ),
    422: ("Unprocessable Entity", "invalid_request", "The fields or the data cannot be used."),
    503: (
        "Service Unavailable",
        "busy",
        "The service is full or not ready. Send the request again after `Retry-After` seconds.",
    ),
    504: ("Gateway Timeout", "deadline_exceeded", "The work passed the deadline and was stopped."),
}
_SCHEMAS = "#/components/schemas/"
_TEXT = {"type": "string"}
_BYTES = {"type": "string", "format": "binary"}
_FILE = {**_BYTES, "description": "CSV, Excel, Parquet or Arrow."}
_NAME = {
    "name": "name",
    "in": "path",
    "required": True,
    "schema": {**_TEXT, "pattern": f"^{NAME_PATTERN}$"},
}
# Also needed by openapi-python-client 0.29, which misses an import where no parameter is optional.
_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Names the request in the reply and the log. By default one is made up.",
    "schema": _TEXT,
}
_SERVER_TIMING = {
    "description": "Milliseconds in `decode`, `fit`, `separation`, `inference` and `encode`.",
    "schema": _TEXT,
}
_FILE_HEADERS = {
    "X-Model-Id": {"description": "With a file: the model's id.", "schema": _TEXT},
    "X-Event": {
        "description": "With a file of scores: the event, percent-encoded.",
        "schema": _TEXT,
    },
    "X-Warnings": {"description": "With a file of scores: the warnings' codes.", "schema": _TEXT},
}


def document() -> Json:
    paths = {operation.path: {"post": _post(operation)} for operation in OPERATIONS}
    paths["/v1/models"] = _get(
        "listModels", "List the named models", _json(ModelsResponse), 401, 403, 503
    )
    paths["/healthz"] = _get("checkHealth", "See that the service is alive", _json(Health))
    paths["/readyz"] = _get("checkReady", "See that it can take requests", _json(Health), 503)
    paths["/metrics"] = _get("getMetrics", "Read the metrics", {"text/plain": {"schema": _TEXT}})
    for path, methods in paths.items():
        for described in methods.values():
            is_guarded = path.startswith(GUARDED_PREFIX)
            described["tags"] = ["firth" if is_guarded else "monitoring"]
            # The empty alternative is for a service that has no keys.
            described["security"] = [{"apiKey": []}, {}] if is_guarded else []
    annotate(paths)
    key = {"type": "http", "scheme": "bearer", "description": "One of `FIRTH_API_KEYS`."}
    return {
        "openapi": "3.1.0",
        "info": {"title": TITLE, "version": __version__, "description": _DESCRIPTION},
        "paths": paths,
        "components": {
            "schemas": _schemas(),
            "responses": {_refusal_name(status): _refusal(status) for status in _REFUSALS},
            "securitySchemes": {"apiKey": key},
        },
    }


def _post(operation: Operation) -> Json:
    bodies = _json(_request(operation))
    if operation.options:
        parts = {"request": _reference(operation.options), "data": _FILE}
        bodies["multipart/form-data"] = {
            "schema": {"type": "object", "properties": parts, "required": list(parts)},
            "encoding": {"request": {"contentType": "application/json"}},
        }
    content = {each: {"schema": _answer(operation, each)} for each in operation.use_cases}
    can_happen = {404: operation.named_model, 409: "model_id" in operation.request.model_fields}
    statuses = [status for status in _REFUSALS if can_happen.get(status, True)]
    described = _operation(operation.name, operation.summary, content, statuses)
    described["responses"]["200"]["headers"] = {
        "Server-Timing": _SERVER_TIMING,
        **(_FILE_HEADERS if CSV in content else {}),
    }
    described["parameters"] = [_NAME, _REQUEST_ID] if operation.named_model else [_REQUEST_ID]
    return {**described, "requestBody": {"required": True, "content": bodies}}


def _answer(operation: Operation, media_type: str) -> Json:
    if media_type == JSON and operation.response:
        return _reference(operation.response)
    return _TEXT if media_type.startswith("text/") else _BYTES


def _get(name: str, summary: str, content: Json, *statuses: int) -> Json:
    return {"get": _operation(name, summary, content, list(statuses))}


def _operation(name: str, summary: str, content: Json, statuses: list[int]) -> Json:
    refusals = {
        str(each): {"$ref": f"#/components/responses/{_refusal_name(each)}"} for each in statuses
    }
    responses = {"200": {"description": "The answer.", "content": content}, **refusals}
    return {"operationId": name, "summary": summary, "responses": responses}


def _refusal_name(status: int) -> str:
    return f"Problem{status}"


def _refusal(status: int) -> Json:
    title, code, meaning = _REFUSALS[status]
    example = {"title": title, "status": status, "code": code, "detail": meaning}
    refusal: Json = {
        "description": meaning,
        "content": {problems.MEDIA_TYPE: {"schema": _reference(Problem), "example": example}},
    }
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        refusal["headers"] = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return refusal


def _json(schema: type) -> Json:
    return {JSON: {"schema": _reference(schema)}}


def _reference(schema: type) -> Json:
    return {"$ref": _SCHEMAS + schema.__name__}


@cache
def _request(operation: Operation) -> type:
    """The JSON body, named after the operation.

    OpenAPI Generator's clients import a type of that name for any operation that takes a form.
    """
    name = f"{operation.name[0].upper()}{operation.name[1:]}Request"
    return create_model(name, __base__=operation.request, __doc__=operation.request.__doc__)


class _WithDoubles(GenerateJsonSchema):
    """Without a format, generated Java holds every number as a BigDecimal."""

    def float_schema(self, schema: FloatSchema) -> Json:
        return {**super().float_schema(schema), "format": "double"}


def _schemas() -> Json:
    """All in one mode, so that the model document is one type coming out and going back in."""
    used = [part for each in OPERATIONS for part in (_request(each), each.options, each.response)]
    _, schemas = TypeAdapter.json_schemas(
        [
            (schema, "validation", TypeAdapter(schema))
            for schema in (*used, Problem, Health, ModelsResponse)
            if schema
        ],
        ref_template=_SCHEMAS + "{model}",
        schema_generator=_WithDoubles,
    )
    return dict(schemas["$defs"])


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))
