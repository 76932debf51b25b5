"""The page at `/`, for someone with a spreadsheet and no code."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

# The report is shown from a blob, which inherits this policy, and its styles are inline.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; "
    "img-src data:; frame-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",  # or a browser could mix the files of two releases
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


_FILES = _Files(directory=Path(__file__).with_name("static"))


async def _front_page(request: Request) -> Response:
    return await _FILES.get_response("index.html", request.scope)


ROUTES = (Route("/", _front_page), Mount("/static", _FILES))
