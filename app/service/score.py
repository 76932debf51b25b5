"""The use case that scores applicants."""

import math

import numpy as np
from scipy.special import expit, ndtri

from app import budget
from app.design.faults import CODES, refusal
from app.design.feature import Floats
from app.design.wording import counted, notice
from app.errors import InvalidError
from app.limits import Limits
from app.model.applicants import Applicants, read_applicants
from app.model.prepared import PreparedModel, prepare_model
from app.model.reasons import ReasonWriter
from app.schemas.score import (
    NamedScoreOptions,
    PointsOptions,
    RowError,
    ScoreOptions,
    ScoreResponse,
)
from app.service.timing import Timer
from app.tables import Table

_SKIP_ADVICE = ' To score the other rows, set `invalid_rows` to "skip".'
# Points must fit the 32-bit integers of generated clients, however absurd the applicant.
_MOST_POINTS = 2**31 - 1


def score(options: ScoreOptions, table: Table, limits: Limits, timer: Timer) -> ScoreResponse:
    return score_with(prepare_model(options.model, limits), options, table, limits, timer)


@np.errstate(over="ignore", invalid="ignore")  # Overflow is found afterwards, as a row's fault.
def score_with(
    model: PreparedModel, options: NamedScoreOptions, table: Table, limits: Limits, timer: Timer
) -> ScoreResponse:
    towards_bad = _towards_bad(model) if options.points or options.reasons else 1.0
    budget.claim("score", table.row_count, len(model.estimates))
    reasons = None
    if options.reasons:
        reason_count = min(options.reasons.top, len(model.design.features))
        budget.claim_bytes(200 * reason_count * table.row_count)
        reasons = ReasonWriter(model, options.reasons, towards_bad, limits)
    applicants = read_applicants(model, table)
    if applicants.faults and options.invalid_rows == "error":
        raise refusal(applicants.faults, table, _SKIP_ADVICE)

    timer.enter("fit")
    log_odds = np.empty(table.row_count)
    errors = None if options.confidence_level is None else np.empty(table.row_count)
    is_sound = applicants.sound_rows() if reasons else None
    for rows, x in applicants.blocks():
        log_odds[rows] = applicants.block_log_odds(rows, x)
        if errors is not None:
            errors[rows] = np.linalg.norm(model.covariance_root.T @ x, axis=0)
        if reasons and is_sound is not None:
            reasons.add(x, is_sound[rows] & np.isfinite(log_odds[rows]))
    applicants.mark_faults(log_odds)
    if applicants.faults and options.invalid_rows == "error":
        raise refusal(applicants.faults, table, _SKIP_ADVICE)

    response: ScoreResponse = {
        "model_id": model.id,
        "probabilities": expit(log_odds),
        "log_odds": log_odds,
        "out_of_range": applicants.out_of_range,
        "warnings": applicants.warnings(),
    }
    if errors is not None and options.confidence_level is not None:
        quantile = -ndtri((1 - options.confidence_level) / 2)
        margins = quantile * np.fmin(errors, np.inf)  # NaN, from overflow, gives limits 0 and 1.
        response["ci_lower"] = expit(log_odds - margins)
        response["ci_upper"] = expit(log_odds + margins)
    timer.enter("encode")
    if options.points:
        response["points"] = _points(towards_bad * log_odds, options.points)
    if reasons:
        response["reasons"] = reasons.blocks
    if options.invalid_rows == "skip":
        response["row_errors"] = _row_errors(applicants)
        if len(skipped := np.flatnonzero(np.isnan(log_odds))):
            message = f"Skipped {counted(len(skipped), 'row')}: see `row_errors`, and correct them."
            response["warnings"].append(notice("rows_skipped", message, rows=skipped))
    return response


def _towards_bad(model: PreparedModel) -> float:
    """The sign that turns the log-odds of the event into those of the bad outcome."""
    event_is = model.document["outcome"].get("event_is")
    if event_is is None:
        raise InvalidError(
            "event_is_required",
            "Points and reasons depend on whether the event is bad or good, and this model does "
            'not say. Fit it again with `outcome.event_is` set to "bad" or "good".',
        )
    return 1.0 if event_is == "bad" else -1.0


def _points(bad_log_odds: Floats, scale: PointsOptions) -> list[int | None]:
    doublings = (-bad_log_odds - math.log(scale.good_to_bad_odds)) / math.log(2)
    exact = np.clip(
        scale.base + scale.points_to_double_odds * doublings, -_MOST_POINTS, _MOST_POINTS
    )
    points = np.rint(exact).astype(np.int64).astype(object)
    points[np.isnan(exact)] = None
    return points.tolist()  # type: ignore[no-any-return]


def _row_errors(applicants: Applicants) -> list[RowError | None]:
    errors = np.full(applicants.row_count, None, dtype=object)
    for fault in reversed(applicants.faults):
        errors[fault.rows] = RowError(
            code=CODES[fault.kind], detail=fault.advice(), columns=[fault.feature.name]
        )
    return errors.tolist()  # type: ignore[no-any-return]
