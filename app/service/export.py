"""The use cases that write a model as a scorecard or as a SQL query."""

from app.export.scorecard import scorecard_columns, scorecard_table
from app.limits import Limits
from app.model.prepared import prepare_model
from app.schemas.export import ScorecardRequest, ScorecardResponse, SqlRequest, SqlResponse
from app.service.bodies.replies import File
from app.service.timing import Timer


def export_scorecard(request: ScorecardRequest, limits: Limits, timer: Timer) -> ScorecardResponse:
    model = prepare_model(request.model, limits)
    timer.enter("encode")
    return scorecard_table(model, request.points)


def export_scorecard_as_csv(request: ScorecardRequest, limits: Limits, timer: Timer) -> File:
    from app.export.files import frame_of, write_csv  # loads polars

    scorecard = export_scorecard(request, limits, timer)
    content = write_csv(frame_of(scorecard_columns(scorecard)))
    return File(content, {"X-Model-Id": scorecard["model_id"]})


def export_sql(request: SqlRequest, limits: Limits, timer: Timer) -> SqlResponse:
    from app.export.sql.query import write_query  # loads sqlglot

    model = prepare_model(request.model, limits)
    timer.enter("encode")
    return {"model_id": model.id, "sql": write_query(model, request)}
