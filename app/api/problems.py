"""Errors as RFC 9457 problems. This is the one place that gives an error its HTTP status."""

from http import HTTPStatus

import orjson
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app import errors
from app.errors import ServiceError
from app.schemas.operations import Problem

MEDIA_TYPE = "application/problem+json"


class MethodError(ServiceError):
    """The path exists, but not for this method."""


class BugError(ServiceError):
    """Something went wrong that no request should be able to cause."""


STATUSES: dict[type[ServiceError], HTTPStatus] = {
    errors.UnreadableError: HTTPStatus.BAD_REQUEST,
    errors.UnauthorizedError: HTTPStatus.UNAUTHORIZED,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    MethodError: HTTPStatus.METHOD_NOT_ALLOWED,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.UnsupportedMediaError: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    errors.InvalidError: HTTPStatus.UNPROCESSABLE_ENTITY,
    BugError: HTTPStatus.INTERNAL_SERVER_ERROR,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.DeadlineError: HTTPStatus.GATEWAY_TIMEOUT,
}
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"retry-after": "1"},
}


class ProblemResponse(Response):
    media_type = MEDIA_TYPE

    def __init__(self, error: ServiceError) -> None:
        status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
        self.code = error.code
        problem: Problem = {
            "title": status.phrase,
            "status": status.value,
            "code": error.code,
            "detail": error.detail,
        }
        if error.columns:
            problem["columns"] = error.columns
        if error.rows:
            problem["rows"] = error.rows
        super().__init__(orjson.dumps(problem), status.value, _HEADERS.get(status))


def from_routing(error: HTTPException) -> ProblemResponse:
    """The framework's own refusals: it raises them only for a wrong path or method."""
    if error.status_code != HTTPStatus.METHOD_NOT_ALLOWED:
        return ProblemResponse(
            errors.NotFoundError("not_found", "No such path. /docs lists the paths.")
        )
    allowed = (error.headers or {}).get("Allow", "GET, HEAD")
    response = ProblemResponse(MethodError("method_not_allowed", f"This path takes {allowed}."))
    response.headers["allow"] = allowed
    return response
