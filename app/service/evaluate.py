"""The use case that validates a model on known outcomes."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.special import betainc

from app import budget
from app.design.faults import among, no_trials_error, refusal
from app.design.feature import MISSING, Floats
from app.design.outcome import Counts, read_counts
from app.design.wording import counted, names, notice
from app.errors import InvalidError
from app.limits import Limits
from app.model.applicants import Applicants, read_applicants
from app.model.prepared import prepare_model
from app.schemas.base import Notice
from app.schemas.evaluate import EvaluateOptions, EvaluateResponse, Grade
from app.schemas.fit_request import Outcome
from app.service.metrics import Ranking
from app.service.timing import Timer
from app.tables import Table

_DEFAULT_GRADES = 10


@np.errstate(over="ignore", invalid="ignore")  # Overflow is found afterwards, as a row's fault.
def evaluate(
    options: EvaluateOptions, table: Table, limits: Limits, timer: Timer
) -> EvaluateResponse:
    model = prepare_model(options.model, limits)
    budget.claim("evaluate", table.row_count, len(model.estimates))
    is_given = "weights" in options.model_fields_set
    weights = options.weights if is_given else options.model.get("weights")
    counts = read_counts(table, options.outcome or _fitted_outcome(options), weights)
    applicants = read_applicants(model, table)

    timer.enter("fit")
    log_odds = np.concatenate([applicants.block_log_odds(*block) for block in applicants.blocks()])
    applicants.mark_faults(log_odds)
    warnings = applicants.warnings()
    used = _rows_to_use(applicants, counts, table, warnings)

    timer.enter("inference")
    ranking = Ranking.of(log_odds[used], counts.events[used], counts.trials[used])
    auc, ks = ranking.auc_and_ks() or (None, None)
    if auc is None:
        message = (
            "Every trial has the same outcome, so `auc`, `gini` and `ks` are null. "
            "Check `outcome.event`, or evaluate on a table that has both outcomes."
        )
        warnings.append(notice("one_outcome", message))
    brier, log_loss = ranking.brier_and_log_loss()
    is_default = options.grades is None
    cuts = ranking.quantile_cuts(_DEFAULT_GRADES) if is_default else np.array(options.grades)
    trials, events, expected = ranking.by_band(cuts)
    if empty := int(np.count_nonzero(trials == 0)):
        message = (
            f"No row falls in {counted(empty, 'grade')}, whose mean probability and test are "
            "null. Move or remove a cut point in `grades`."
        )
        warnings.append(notice("empty_grades", message))

    timer.enter("encode")
    return {
        "model_id": model.id,
        "auc": auc,
        "gini": None if auc is None else 2 * auc - 1,
        "ks": ks,
        "brier": brier,
        "log_loss": log_loss,
        "trials": float(trials.sum()),
        "observed_events": float(events.sum()),
        "expected_events": float(expected.sum()),
        "grades": _grades(cuts, trials, events, expected),
        "warnings": warnings,
    }


def _fitted_outcome(options: EvaluateOptions) -> Outcome:
    try:
        return Outcome.model_validate(options.model["outcome"])
    except ValidationError as error:
        detail = "The model document names no usable outcome. Give `outcome` in the request."
        raise InvalidError("invalid_model", detail) from error


def _rows_to_use(
    applicants: Applicants, counts: Counts, table: Table, warnings: list[Notice]
) -> NDArray[np.bool_]:
    """Leave out the rows that the fit would have, and refuse any other that cannot be scored."""
    used = counts.trials > 0
    droppable = [
        fault
        for fault in applicants.faults
        if fault.kind == MISSING and fault.feature.description["missing"] == "drop"
    ]
    if droppable:
        rows = np.unique(np.concatenate([fault.rows for fault in droppable]))
        used[rows] = False
        columns = [fault.feature.name for fault in droppable]
        events = counts.events[rows].sum()
        message = (
            f"Dropped {counted(len(rows), 'row')} with {counted(events, 'event')}, "
            f"for missing cells in {names(columns)}, as the fit did. To measure the model on "
            'every row, fit it with encoding.missing set to "level".'
        )
        warnings.append(notice("rows_dropped", message, columns=columns, rows=rows))
    if faults := among(applicants.faults, used):
        raise refusal(faults, table)
    if not used.any():
        raise no_trials_error()
    return used


def _grades(cuts: Floats, trials: Floats, events: Floats, expected: Floats) -> list[Grade]:
    means = np.minimum(expected / trials, 1.0)
    p_values = betainc(events + 0.5, trials - events + 0.5, means)
    return [
        {
            "lower": lower,
            "upper": upper,
            "trials": float(trials[i]),
            "events": float(events[i]),
            "mean_probability": float(means[i]) if trials[i] else None,
            "jeffreys_p_value": float(p_values[i]) if trials[i] else None,
        }
        for i, (lower, upper) in enumerate(pairwise([0.0, *cuts.tolist(), 1.0]))
    ]
