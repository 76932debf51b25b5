"""The table of operations that take a body."""

from typing import Any

from app.limits import Limits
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
from app.service.operation import HTML, JSON, FanOut, Operation
from app.service.report import write_report
from app.service.score import score, score_with
from app.service.segment_shares import encode_share, join_shares
from app.service.segments import fit_segments
from app.service.timing import Timer
from app.tables import Table


def _describe(options: TableOptions, table: Table, _limits: Limits, _timer: Timer) -> Any:
    return describe_table(options, table)


OPERATIONS = (
    Operation(
        "/v1/fit",
        "fit",
        "Fit a model",
        {JSON: fit_model},
        FitRequest,
        FitOptions,
        FitResponse,
    ),
    Operation(
        "/v1/fit/segments",
        "fitSegments",
        "Fit one model for each value of a column",
        {JSON: fit_segments},
        SegmentsRequest,
        SegmentsOptions,
        SegmentsResponse,
        fan_out=FanOut(encode_share, join_shares),
    ),
    Operation(
        "/v1/score",
        "score",
        "Score applicants",
        {JSON: score},
        ScoreRequest,
        ScoreOptions,
        ScoreResponse,
        scoring=True,
    ),
    Operation(
        "/v1/models/{name}/score",
        "scoreNamed",
        "Score with a model that the service holds",
        {JSON: score_with},
        NamedScoreRequest,
        NamedScoreOptions,
        ScoreResponse,
        named_model=True,
        scoring=True,
    ),
    Operation(
        "/v1/evaluate",
        "evaluate",
        "Validate a model on loans with known outcomes",
        {JSON: evaluate},
        EvaluateRequest,
        EvaluateOptions,
        EvaluateResponse,
    ),
    Operation(
        "/v1/export/sql",
        "exportSql",
        "Write a model as a SQL query",
        {JSON: export_sql},
        SqlRequest,
        None,
        SqlResponse,
        inline=False,
    ),
    Operation(
        "/v1/report",
        "report",
        "Write a fit up as one page of HTML",
        {HTML: write_report},
        FitRequest,
        FitOptions,
        None,
    ),
    Operation(
        "/v1/columns",
        "describeColumns",
        "See how a table's columns are read",
        {JSON: _describe},
        ColumnsRequest,
        TableOptions,
        ColumnsResponse,
    ),
)
BY_NAME = {operation.name: operation for operation in OPERATIONS}
