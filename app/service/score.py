"""The use cases that score applicants, and answer with JSON or with a file."""

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy.special import expit

from app import budget
from app.design.faults import refusal
from app.design.feature import MISSING, Floats
from app.errors import shorten
from app.limits import Limits
from app.model.applicants import Applicants, read_applicants
from app.model.pinning import check_pinned
from app.model.points import Points
from app.model.prepared import PreparedModel
from app.model.reasons import Reasons
from app.model.scores import Scores, score_applicants
from app.schemas.score import NamedScoreOptions, ScoreResponse
from app.service.bodies.replies import File
from app.service.timing import Timer
from app.tables import Table

_SKIP_ADVICE = ' To score the other rows, set `invalid_rows` to "skip".'


def score_with(
    model: PreparedModel, options: NamedScoreOptions, table: Table, limits: Limits, timer: Timer
) -> ScoreResponse:
    scores = _compute(model, options, table, limits, timer)
    response: ScoreResponse = {
        "model_id": model.id,
        "outcome": model.document["outcome"],
        "calibration": model.document.get("calibration"),
        "probabilities": expit(scores.log_odds),
        "log_odds": scores.log_odds,
        "out_of_range": scores.applicants.out_of_range,
        "warnings": scores.warnings(),
    }
    if options.keep is not None:
        response["kept"] = {name: table.sent_values(name) for name in options.keep}
    if scores.limits is not None:
        response["ci_lower"], response["ci_upper"] = scores.limits
    if scores.points is not None:
        response["points"] = _integers(scores.points)
    if scores.reasons:
        response["reasons"] = scores.reasons.as_json()
    if options.invalid_rows == "skip":
        positions, errors = scores.row_errors()
        response["row_errors"] = np.array([*errors, None], dtype=object)[positions].tolist()
    if options.row_warnings:
        response["row_warnings"] = scores.row_warnings()
    return response


def score_as_csv(
    model: PreparedModel, options: NamedScoreOptions, table: Table, limits: Limits, timer: Timer
) -> File:
    from app.export.files import write_csv  # loads polars
    from app.export.scored_table import scored_table

    scores = _compute(model, options, table, limits, timer)
    return File(write_csv(scored_table(scores, options, table)), _headers(model, scores))


def score_as_parquet(
    model: PreparedModel, options: NamedScoreOptions, table: Table, limits: Limits, timer: Timer
) -> File:
    from app.export.files import write_parquet  # loads polars
    from app.export.scored_table import scored_table

    scores = _compute(model, options, table, limits, timer)
    metadata = {
        "model_id": model.id,
        "outcome": orjson.dumps(model.document["outcome"]).decode(),
        "warnings": orjson.dumps(scores.warnings()).decode(),
    }
    content = write_parquet(scored_table(scores, options, table), metadata)
    return File(content, _headers(model, scores))


@np.errstate(over="ignore", invalid="ignore")  # Overflow is found afterwards, as a row's fault.
def _compute(
    model: PreparedModel, options: NamedScoreOptions, table: Table, limits: Limits, timer: Timer
) -> Scores:
    check_pinned(model, options.model_id)
    budget.claim("score", table.row_count, len(model.estimates) + len(options.keep or ()))
    points = Points(model, options.points) if options.points else None
    reasons = Reasons(model, options.reasons, table.row_count, limits) if options.reasons else None
    table = model.read(table)
    if table.layout:
        features = model.design.features
        is_blank_scorable = all(feature.missing_code != MISSING for feature in features.values())
        table.refuse_empty_rows(features, is_blank_scorable)
    applicants = read_applicants(model, table)
    _refuse_faults(applicants, table, options)
    timer.enter("fit")
    scores = score_applicants(applicants, options.confidence_level, points, reasons)
    _refuse_faults(applicants, table, options)
    timer.enter("encode")
    return scores


def _refuse_faults(applicants: Applicants, table: Table, options: NamedScoreOptions) -> None:
    if applicants.faults and options.invalid_rows == "error":
        raise refusal(applicants.faults, table, _SKIP_ADVICE)


def _integers(points: Floats) -> list[int | None]:
    is_skipped = np.isnan(points)
    integers: NDArray[np.object_] = np.where(is_skipped, 0, points).astype(np.int64).astype(object)
    integers[is_skipped] = None
    return list(integers.tolist())


def _headers(model: PreparedModel, scores: Scores) -> dict[str, str]:
    """What a file has no column for. They are short, since proxies allow headers little room."""
    outcome = model.document["outcome"]
    values = outcome.get("event") or "1"
    listed = values if isinstance(values, str) else "|".join(values)
    event = outcome.get("events") or f"{outcome.get('column')}={listed}"
    headers = {"X-Model-Id": model.id, "X-Event": shorten(event)}
    if codes := [warning["code"] for warning in scores.warnings()]:
        headers["X-Warnings"] = ",".join(codes)
    return headers
