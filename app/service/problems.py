"""Errors as RFC 9457 problems. This is the one place that gives an error its HTTP status.

It is below the HTTP layer because an answer can hold problems too, one for each failed segment.
"""

from http import HTTPStatus

from app import errors
from app.errors import ServiceError
from app.schemas.operations import Problem

STATUSES: dict[type[ServiceError], HTTPStatus] = {
    errors.UnreadableError: HTTPStatus.BAD_REQUEST,
    errors.UnauthorizedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.MethodError: HTTPStatus.METHOD_NOT_ALLOWED,
    errors.StalledError: HTTPStatus.REQUEST_TIMEOUT,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.UnsupportedMediaError: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    errors.InvalidError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.BugError: HTTPStatus.INTERNAL_SERVER_ERROR,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.DeadlineError: HTTPStatus.GATEWAY_TIMEOUT,
}


def as_problem(error: ServiceError) -> Problem:
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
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
    if error.lines:
        problem["lines"] = error.lines
    if error.choices:
        problem["choices"] = error.choices
    return problem
