"""The use case that writes a model as a SQL query."""

from app import budget
from app.errors import InvalidError
from app.limits import Limits
from app.model.prepared import prepare_model
from app.schemas.export import SqlRequest, SqlResponse
from app.service.timing import Timer

# Building a query for one coefficient costs about as much as unpacking this many bytes.
_BYTES_PER_COEFFICIENT = 200_000


def export_sql(request: SqlRequest, limits: Limits, timer: Timer) -> SqlResponse:
    model = prepare_model(request.model, limits)
    budget.claim_bytes(_BYTES_PER_COEFFICIENT * len(model.estimates))
    from app.export.sql.query import write_query  # loads sqlglot

    timer.enter("encode")
    sql = write_query(model, request)
    if "\0" in sql:
        raise InvalidError(
            "not_exportable", "A name or level holds a NUL character, which SQL cannot. Rename it."
        )
    return {"model_id": model.id, "sql": sql}
