"""The table of operations that take a body, and the job that carries one out: bytes to bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import BaseModel

from app.api.decoding import decode, decode_options
from app.errors import ServiceError
from app.limits import Limits
from app.runner.jobs import Content, Reply
from app.schemas.evaluate import EvaluateOptions, EvaluateRequest, EvaluateResponse
from app.schemas.export import SqlRequest, SqlResponse
from app.schemas.fit_request import FitOptions, FitRequest, SegmentsOptions, SegmentsRequest
from app.schemas.fit_response import FitResponse, SegmentsResponse
from app.schemas.score import (
    NamedScoreOptions,
    NamedScoreRequest,
    ScoreOptions,
    ScoreRequest,
    ScoreResponse,
)
from app.schemas.table import ColumnsRequest, ColumnsResponse, TableOptions
from app.service.describe import describe_table
from app.service.evaluate import evaluate
from app.service.export_sql import export_sql
from app.service.fit import fit_model
from app.service.report import write_report
from app.service.score import score, score_with
from app.service.segments import fit_segments
from app.service.timing import Timer
from app.tables import Table


@dataclass(frozen=True)
class Operation:
    path: str
    name: str
    """The operation id, which becomes a method's name in generated clients."""
    summary: str
    use_case: Callable[..., Any]
    request: type[BaseModel]
    options: type[TableOptions] | None
    """The request without its table; `None` if it has no table."""
    response: type | None
    """`None` for a page of HTML."""
    scoring: bool = False
    """Whether a loan decision may be waiting for it."""
    inline: bool = True
    """Whether it can be quick enough for the event loop."""


def _describe(options: TableOptions, table: Table, _limits: Limits, timer: Timer) -> Any:
    columns = describe_table(options, table)
    timer.enter("encode")
    return columns


FIT = Operation("/v1/fit", "fit", "Fit a model", fit_model, FitRequest, FitOptions, FitResponse)
SEGMENTS = Operation(
    "/v1/fit/segments",
    "fitSegments",
    "Fit one model for each value of a column",
    fit_segments,
    SegmentsRequest,
    SegmentsOptions,
    SegmentsResponse,
)
NAMED_SCORE = Operation(
    "/v1/models/{name}/score",
    "scoreNamed",
    "Score with a model that the service holds",
    score_with,
    NamedScoreRequest,
    NamedScoreOptions,
    ScoreResponse,
    scoring=True,
)
OPERATIONS = (
    FIT,
    SEGMENTS,
    Operation(
        "/v1/score",
        "score",
        "Score applicants",
        score,
        ScoreRequest,
        ScoreOptions,
        ScoreResponse,
        scoring=True,
    ),
    NAMED_SCORE,
    Operation(
        "/v1/evaluate",
        "evaluate",
        "Validate a model on loans with known outcomes",
        evaluate,
        EvaluateRequest,
        EvaluateOptions,
        EvaluateResponse,
    ),
    Operation(
        "/v1/export/sql",
        "exportSql",
        "Write a model as a SQL query",
        export_sql,
        SqlRequest,
        None,
        SqlResponse,
        inline=False,
    ),
    Operation(
        "/v1/report",
        "report",
        "Write a fit up as one page of HTML",
        write_report,
        FitRequest,
        FitOptions,
        None,
        inline=False,
    ),
    Operation(
        "/v1/columns",
        "describeColumns",
        "See how a table's columns are read",
        _describe,
        ColumnsRequest,
        TableOptions,
        ColumnsResponse,
    ),
)


def encode(answer: Any) -> bytes:
    if isinstance(answer, str):
        return answer.encode()
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)


def perform(
    operation: Operation,
    use_case: Callable[..., Any],
    limits: Limits,
    content_type: str,
    body: Content,
    encode: Callable[[Any], bytes] = encode,
) -> Reply:
    """Decode, compute and encode. `use_case` is the operation's, with what the route adds to it."""
    timer = Timer()
    content, refusal = b"", None
    try:
        if operation.options is None:
            request = decode_options(content_type, body, operation.request, limits)
            content = encode(use_case(request, limits, timer))
        else:
            options, table = decode(content_type, body, operation.options, limits)
            content = encode(use_case(options, table, limits, timer))
    except ServiceError as error:
        refusal = error.with_traceback(None)  # The frames hold the table.
    timer.enter("encode")
    return Reply(content, timer.seconds, refusal)
