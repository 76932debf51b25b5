"""The table of operations that take a body."""

from typing import Any

from app.limits import Limits
from app.model.prepared import prepare_model
from app.schemas.evaluate import (
    EvaluateOptions,
    EvaluateRequest,
    EvaluateResponse,
    NamedEvaluateOptions,
    NamedEvaluateRequest,
)
from app.schemas.export import ScorecardRequest, ScorecardResponse, SqlRequest, SqlResponse
from app.schemas.fit_request import FitOptions, FitRequest, SegmentsOptions, SegmentsRequest
from app.schemas.fit_response import FitResponse, SegmentsResponse
from app.schemas.report import ReportOptions, ReportRequest
from app.schemas.score import (
    NamedScoreOptions,
    NamedScoreRequest,
    ScoreOptions,
    ScoreRequest,
    ScoreResponse,
)
from app.schemas.stability import (
    NamedStabilityOptions,
    NamedStabilityRequest,
    StabilityOptions,
    StabilityRequest,
    StabilityResponse,
)
from app.schemas.table import ColumnsRequest, ColumnsResponse, TableOptions
from app.service.describe import describe_table
from app.service.evaluate import evaluate
from app.service.export import export_scorecard, export_scorecard_as_csv, export_sql
from app.service.fit import fit_model
from app.service.operation import CSV, HTML, JSON, PARQUET, FanOut, Operation, UseCase
from app.service.report import write_report
from app.service.score import score_as_csv, score_as_parquet, score_with
from app.service.segment_shares import encode_share, join_shares
from app.service.segments import fit_segments
from app.service.stability import measure_stability
from app.service.timing import Timer
from app.service.validation.cross_validation import validate_share
from app.tables import Table


def _with_sent_model(use_case: UseCase) -> UseCase:
    """From a use case for a named model, make the one for a model in the request."""

    def with_sent_model(options: Any, table: Table, limits: Limits, timer: Timer) -> Any:
        return use_case(prepare_model(options.model, limits), options, table, limits, timer)

    return with_sent_model


_SCORING = {JSON: score_with, CSV: score_as_csv, PARQUET: score_as_parquet}

_FOLDS = FanOut(validate_share, applies=lambda options: options.validation is not None)

OPERATIONS = (
    Operation(
        "/v1/fit",
        "fit",
        "Fit a model",
        {JSON: fit_model},
        FitRequest,
        FitOptions,
        FitResponse,
        fan_out=_FOLDS,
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
        {media_type: _with_sent_model(use_case) for media_type, use_case in _SCORING.items()},
        ScoreRequest,
        ScoreOptions,
        ScoreResponse,
        scoring=True,
    ),
    Operation(
        "/v1/models/{name}/score",
        "scoreNamed",
        "Score with a model that the service holds",
        _SCORING,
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
        {JSON: _with_sent_model(evaluate)},
        EvaluateRequest,
        EvaluateOptions,
        EvaluateResponse,
    ),
    Operation(
        "/v1/models/{name}/evaluate",
        "evaluateNamed",
        "Validate a model that the service holds",
        {JSON: evaluate},
        NamedEvaluateRequest,
        NamedEvaluateOptions,
        EvaluateResponse,
        named_model=True,
    ),
    Operation(
        "/v1/stability",
        "stability",
        "Compare new applicants with those that a model was fitted on",
        {JSON: _with_sent_model(measure_stability)},
        StabilityRequest,
        StabilityOptions,
        StabilityResponse,
    ),
    Operation(
        "/v1/models/{name}/stability",
        "stabilityNamed",
        "Check the stability of a model that the service holds",
        {JSON: measure_stability},
        NamedStabilityRequest,
        NamedStabilityOptions,
        StabilityResponse,
        named_model=True,
    ),
    Operation(
        "/v1/export/scorecard",
        "exportScorecard",
        "Write a model as a table of points",
        {JSON: export_scorecard, CSV: export_scorecard_as_csv},
        ScorecardRequest,
        None,
        ScorecardResponse,
    ),
    Operation(
        "/v1/export/sql",
        "exportSql",
        "Write a model as a SQL query",
        {JSON: export_sql},
        SqlRequest,
        None,
        SqlResponse,
    ),
    Operation(
        "/v1/report",
        "report",
        "Write a fit up as one page of HTML",
        {HTML: write_report},
        ReportRequest,
        ReportOptions,
        None,
        fan_out=_FOLDS,
    ),
    Operation(
        "/v1/columns",
        "describeColumns",
        "See how a table's columns are read",
        {JSON: describe_table},
        ColumnsRequest,
        TableOptions,
        ColumnsResponse,
    ),
)
BY_NAME = {operation.name: operation for operation in OPERATIONS}
