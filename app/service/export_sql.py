"""The use case that writes a model as a SQL query."""

from app.limits import Limits
from app.model.prepared import prepare_model
from app.schemas.export import SqlRequest, SqlResponse
from app.service.timing import Timer


def export_sql(request: SqlRequest, limits: Limits, timer: Timer) -> SqlResponse:
    from app.export.sql.query import write_query  # loads sqlglot

    model = prepare_model(request.model, limits)
    timer.enter("encode")
    return {"model_id": model.id, "sql": write_query(model, request)}
