"""What an operation declares about itself. The HTTP layer needs to know nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from app.schemas.table import TableOptions

JSON = "application/json"
CSV = "text/csv"
HTML = "text/html"
PARQUET = "application/vnd.apache.parquet"

UseCase = Callable[..., Any]
"""Takes `(options, table, limits, timer)`, or `(request, limits, timer)` if there is no table.

A named model comes before these. It returns bytes, text, a `File`, or else something for JSON.
"""


@dataclass(frozen=True)
class FanOut:
    """How the work of one request is shared among the workers that are free.

    With only one free worker the use case is simply called, and must give the same answer.
    """

    share: Callable[..., Any]
    """Takes the use case's arguments, then `part` and `parts`. Its result must be picklable."""
    join: Callable[[list[Any]], Any] | None = None
    """Makes the answer from the shares. Without it, the use case is given them as `shares`."""
    applies: Callable[[Any], bool] | None = None
    """Whether a request with these options has work to share. Without it, every request has."""


@dataclass(frozen=True, eq=False)
class Operation:
    path: str
    name: str
    """The operation id, which becomes a method's name in generated clients."""
    summary: str
    use_cases: Mapping[str, UseCase]
    """By the media type of the answer. The first is the default."""
    request: type[BaseModel]
    options: type[TableOptions] | None
    """The request without its table; `None` if it has no table."""
    response: type | None
    """The schema of the answer as JSON; `None` if it is not given as JSON."""
    named_model: bool = False
    """Whether `{name}` in the path names a model that the service holds."""
    fan_out: FanOut | None = None
    scoring: bool = False
    """Whether a loan decision may be waiting for it."""
