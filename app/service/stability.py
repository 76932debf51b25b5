"""The use case that compares new applicants with those that a model was fitted on."""

import numpy as np

from app import budget
from app.design.faults import locate
from app.design.feature import Floats
from app.design.inputs.outcome import read_complete
from app.errors import InvalidError
from app.limits import Limits
from app.model.applicants import Applicants, read_applicants
from app.model.pinning import check_pinned
from app.model.prepared import PreparedModel
from app.model.scores import score_applicants
from app.model.stability import BinCounts, Bins, feature_bins, measure_shift, score_bins
from app.schemas.base import Notice
from app.schemas.stability import FeatureShift, NamedStabilityOptions, Shift, StabilityResponse
from app.service.timing import Timer
from app.tables import Table
from app.wording import counted, listing, names, notice, quoted

# By convention, a smaller index is no shift to act on, however certain it is.
_NOTABLE_PSI = 0.1
# The chance that a call warns of any shift although the population has not changed.
_FALSE_ALARM_RATE = 0.01


@np.errstate(over="ignore", invalid="ignore")  # Overflow is found afterwards, as a row's fault.
def measure_stability(
    model: PreparedModel, options: NamedStabilityOptions, table: Table, _: Limits, timer: Timer
) -> StabilityResponse:
    check_pinned(model, options.model_id)
    training = model.training("A check of stability")
    budget.claim("evaluate", table.row_count, len(model.estimates))
    table = model.read(table)
    applicants = read_applicants(model, table)
    trials, size_per_trial = _count_applicants(model, table)

    def shift(bins: Bins, row_trials: Floats) -> Shift:
        then = BinCounts(bins.training_trials, training["sample_size"] / training["trials"])
        now = np.bincount(bins.positions, row_trials, len(bins.names)).astype(float)
        return measure_shift(bins.names, then, BinCounts(now, size_per_trial))

    timer.enter("fit")
    features: list[FeatureShift] = []
    for feature, seen in zip(model.design.features.values(), training["features"], strict=True):
        bins = feature_bins(feature, seen, applicants)
        counted_trials = _without_dropped(trials, applicants, but_for=feature.name)
        features.append({"feature": feature.name, **shift(bins, counted_trials)})
    log_odds = score_applicants(applicants).log_odds
    scored_trials = np.where(np.isnan(log_odds), 0.0, trials)
    response: StabilityResponse = {
        "model_id": model.id,
        "trials": float(trials.sum()),
        "scored_trials": float(scored_trials.sum()),
        **shift(score_bins(training["log_odds"], log_odds), scored_trials),
        "features": features,
        "warnings": [],
    }
    timer.enter("encode")
    response["warnings"] = _shift_warnings(response) + _unscored_warnings(applicants)
    return response


def _count_applicants(model: PreparedModel, table: Table) -> tuple[Floats, float]:
    """Each row's trials, by those of the fit's columns of trials and weights that the table has.

    The second value is the effective size of the sample for each trial (Kish's).
    """
    document, ones = model.document, np.ones(table.row_count)
    counts, weights = (
        _read_counts(table, name) if name is not None and name in table else ones
        for name in (document["outcome"].get("trials"), document.get("weights"))
    )
    trials = counts * weights
    if not 0 < trials.sum() < np.inf:
        raise InvalidError("no_trials", "The trials or weights must have a finite sum above zero.")
    if document.get("weights_are") != "sampling":
        return trials, 1.0
    return trials, float(1 / (trials / trials.sum() @ weights))


def _read_counts(table: Table, name: str) -> Floats:
    values = read_complete(table, name, "count")
    if len(rows := np.flatnonzero(values < 0)):
        detail = f"Column {quoted(name)} counts the applicants of a row, so it cannot be negative."
        raise InvalidError("invalid_weights", detail, columns=[name], rows=rows)
    return values


def _without_dropped(trials: Floats, applicants: Applicants, but_for: str) -> Floats:
    """Leave out the rows that the fit would have dropped, as its own counts of a feature do."""
    holes = {fault.feature.name: fault.rows for fault in applicants.faults if fault.drops_rows}
    if not holes:
        return trials
    kept = trials.copy()
    kept[np.concatenate(list(holes.values()))] = 0.0
    if but_for in holes:
        kept[holes[but_for]] = trials[holes[but_for]]
    return kept


def _shift_warnings(response: StabilityResponse) -> list[Notice]:
    # Each of the comparisons gets an equal part of the rate.
    cut_off = _FALSE_ALARM_RATE / (1 + len(response["features"]))

    def is_notable(shift: Shift) -> bool:
        return (shift["psi"] or 0.0) >= _NOTABLE_PSI

    def is_certain(shift: Shift) -> bool:
        return is_notable(shift) and (shift["p_value"] or 0.0) < cut_off

    found = []
    if is_certain(response):
        message = (
            f"The scores have shifted since the fit: {_describe(response)}. Check that cut-offs "
            "still suit, and validate the model on recent outcomes."
        )
        found.append(notice("score_shift", message))
    by_size = sorted(response["features"], key=lambda shift: -(shift["psi"] or 0.0))
    if shifted := list(filter(is_certain, by_size)):
        described = [f"{quoted(shift['feature'])} ({_describe(shift)})" for shift in shifted]
        message = (
            f"Features have shifted since the fit: {listing(described, limit=3)}. Check that they "
            "are collected as before, and fit the model again if the applicants have changed."
        )
        found.append(notice("feature_shift", message, columns=(s["feature"] for s in shifted)))
    return found


def _describe(shift: Shift) -> str:
    largest = max(shift["bins"], key=lambda shares: shares["psi"])
    return (
        f"index {shift['psi']:.2f}, with {quoted(largest['level'])} going from "
        f"{largest['then']:.1%} to {largest['now']:.1%}"
    )


def _unscored_warnings(applicants: Applicants) -> list[Notice]:
    if not applicants.faults:
        return []
    columns, rows = locate(applicants.faults)
    message = (
        f"The model cannot score {counted(len(rows), 'row')}, for missing, unseen or invalid cells "
        f"in {names(columns)}. They are counted for the features, but not for the score."
    )
    return [notice("rows_not_scored", message, columns=columns, rows=rows)]
