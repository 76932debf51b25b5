"""Refusals as HTTP responses."""

from http import HTTPStatus

import orjson
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app.errors import MethodError, NotFoundError, ServiceError
from app.service.problems import as_problem

MEDIA_TYPE = "application/problem+json"

_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"retry-after": "1"},
}


class ProblemResponse(Response):
    media_type = MEDIA_TYPE

    def __init__(self, error: ServiceError) -> None:
        problem = as_problem(error)
        self.code = error.code
        super().__init__(orjson.dumps(problem), problem["status"], _HEADERS.get(problem["status"]))


def from_routing(error: HTTPException) -> ProblemResponse:
    """The framework's own refusals: it raises them only for a wrong path or method."""
    if error.status_code != HTTPStatus.METHOD_NOT_ALLOWED:
        return ProblemResponse(NotFoundError("not_found", "No such path. /docs lists the paths."))
    allowed = (error.headers or {}).get("Allow", "GET, HEAD")
    response = ProblemResponse(MethodError("method_not_allowed", f"This path takes {allowed}."))
    response.headers["allow"] = allowed
    return response
