"""The use case that validates a model on known outcomes."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.special import betainc, betaincc, ndtri, stdtr

from app import budget
from app.design.faults import among, locate, no_trials_error, refusal
from app.design.feature import Codes, Floats
from app.design.inputs.clusters import read_clusters
from app.design.inputs.exclusions import dropped_warning
from app.design.inputs.outcome import Counts, read_outcomes
from app.design.inputs.weights import refuse_ambiguous_weights
from app.errors import InvalidError
from app.limits import Limits
from app.model.applicants import Applicants, read_applicants
from app.model.pinning import check_pinned
from app.model.prepared import PreparedModel
from app.model.scores import score_applicants
from app.schemas.base import Notice
from app.schemas.evaluate import EvaluateResponse, Grade, NamedEvaluateOptions
from app.schemas.fit_request import Outcome
from app.service.timing import Timer
from app.service.validation.clusters import ClusteredRows
from app.service.validation.metrics import Ranking
from app.tables import Table
from app.wording import amount, counted, names, notice, quoted

_DEFAULT_GRADES = 10
_SKIP_ADVICE = ' To measure the other rows, set `invalid_rows` to "skip".'
# Observed and expected events plainly disagree if chance explains the gap this rarely, in its
# direction, and it is also this share of the rarer outcome. A large table shows any tiny gap.
_DISAGREEMENT_P_VALUE = 0.005
_NOTABLE_GAP = 0.1


@np.errstate(over="ignore", invalid="ignore")  # Overflow is found afterwards, as a row's fault.
def evaluate(
    model: PreparedModel, options: NamedEvaluateOptions, table: Table, limits: Limits, timer: Timer
) -> EvaluateResponse:
    check_pinned(model, options.model_id)
    budget.claim("evaluate", table.row_count, len(model.estimates))
    weights, weights_are = _weights(model, options)
    table = model.read(table)
    warnings: list[Notice] = []
    counts, _ = read_outcomes(table, options.outcome or _fitted_outcome(model), weights, warnings)
    applicants = read_applicants(model, table)

    timer.enter("fit")
    log_odds = score_applicants(applicants).log_odds
    # A thin level casts doubt on one applicant's score, not on a measure of the whole table.
    warnings += [warning for warning in applicants.warnings() if warning["code"] != "thin_levels"]
    used = _rows_to_use(applicants, counts, table, options, warnings)
    log_odds, events, trials = log_odds[used], counts.events[used], counts.trials[used]
    cluster = _cluster_column(model, options, table)
    clusters = None if cluster is None else _several_clusters(table, cluster, counts.trials * used)
    rows = None if clusters is None else ClusteredRows(clusters[used], log_odds, events, trials)

    timer.enter("inference")
    # Variances need each trial counted with the square of its sampling weight, if it has one.
    ranking = squared = Ranking.of(log_odds, events, trials)
    if weights is not None and counts.weights is not None:
        row_weights = counts.weights[used]
        if weights_are is None:
            refuse_ambiguous_weights(weights, Counts(events, trials, row_weights), log_odds[None])
        elif weights_are == "sampling":
            squared = Ranking.of(log_odds, events * row_weights, trials * row_weights)
    lower, upper = ranking.auc_limits(options.confidence_level, squared, rows) or (None, None)
    is_default = options.grades is None
    cuts = ranking.quantile_cuts(_DEFAULT_GRADES) if is_default else np.array(options.grades)
    (whole_table,) = _grades(ranking, squared, rows, np.empty(0))
    assert whole_table["jeffreys_p_value"] is not None
    response: EvaluateResponse = {
        "model_id": model.id,
        **ranking.metrics(),
        "auc_ci_lower": lower,
        "auc_ci_upper": upper,
        "trials": whole_table["trials"],
        "jeffreys_p_value": whole_table["jeffreys_p_value"],
        "grades": _grades(ranking, squared, rows, cuts),
        "warnings": warnings,
    }
    timer.enter("encode")
    warnings += _find_warnings(response, lone_cluster=cluster if rows is None else None)
    return response


def _weights(model: PreparedModel, options: NamedEvaluateOptions) -> tuple[str | None, str | None]:
    """The column of weights, and what they are."""
    fitted = model.document.get("weights")
    column = options.weights if "weights" in options.model_fields_set else fitted
    inherited = model.document.get("weights_are") if column == fitted else None
    return column, options.weights_are or inherited


def _cluster_column(
    model: PreparedModel, options: NamedEvaluateOptions, table: Table
) -> str | None:
    if "cluster" in options.model_fields_set:
        return options.cluster
    column = model.document.get("cluster")
    if column is not None and column not in table:
        raise InvalidError(
            "unknown_column",
            f"The model was fitted with clusters in {quoted(column)}, which the table lacks. "
            "Without it the limits would be too narrow, so add that column. If these rows are "
            "independent of each other, set `cluster` to null instead.",
            columns=[column],
        )
    return column


def _several_clusters(table: Table, column: str, trials: Floats) -> Codes | None:
    """None for a single cluster. A fit refuses that, but one new year is worth measuring."""
    try:
        return read_clusters(table, column, trials)
    except InvalidError as error:
        if error.code != "too_few_clusters":
            raise
        return None


def _fitted_outcome(model: PreparedModel) -> Outcome:
    try:
        return Outcome.model_validate(model.document["outcome"])
    except ValidationError as error:
        detail = "The model document names no usable outcome. Give `outcome` in the request."
        raise InvalidError("invalid_model", detail) from error


def _rows_to_use(
    applicants: Applicants,
    counts: Counts,
    table: Table,
    options: NamedEvaluateOptions,
    warnings: list[Notice],
) -> NDArray[np.bool_]:
    """Leave out the rows that the fit would have. Refuse or skip others that cannot be scored."""
    used = counts.trials > 0
    if droppable := [fault for fault in among(applicants.faults, used) if fault.drops_rows]:
        columns, rows = locate(droppable)
        used[rows] = False
        warnings.append(dropped_warning(columns, rows, counts))
    if faults := among(applicants.faults, used):
        if options.invalid_rows == "error":
            raise refusal(faults, table, _SKIP_ADVICE)
        columns, rows = locate(faults)
        used[rows] = False
        if not used.any():
            raise refusal(faults, table)
        message = (
            f"Skipped {counted(len(rows), 'row')} with "
            f"{counted(counts.events[rows].sum(), 'event')}, for cells in {names(columns)} that "
            "the model cannot score. The figures describe the other rows."
        )
        warnings.append(notice("rows_skipped", message, columns=columns, rows=rows))
    if not used.any():
        raise no_trials_error()
    return used


def _grades(
    ranking: Ranking, squared: Ranking, rows: ClusteredRows | None, cuts: Floats
) -> list[Grade]:
    """`squared` counts each trial with the square of its sampling weight, if it has one."""
    trials, events, expected = ranking.by_band(cuts)
    means = np.minimum(expected / trials, 1.0)
    # Sampled trials tell as much as this many times fewer independent ones.
    effects = np.ones(len(trials))
    if squared is not ranking:
        weighted, plain = squared.squared_errors_by_band(cuts), ranking.squared_errors_by_band(cuts)
        np.divide(weighted, plain, out=effects, where=weighted > 0)
    freedom = None
    if rows is not None:
        between_clusters, freedom = rows.design_effects(cuts)
        effects = np.maximum(effects, between_clusters)
    p_values = _jeffreys_test(events / effects, (trials - events) / effects, means, freedom)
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


def _jeffreys_test(events: Floats, others: Floats, means: Floats, freedom: Floats | None) -> Floats:
    """`freedom` is that of a design effect which was estimated from clusters."""
    p_values: Floats = betainc(events + 0.5, others + 0.5, means)
    if freedom is not None:
        # The normal deviate is referred to Student's t. Only the smaller tail keeps its digits.
        other_tails = betaincc(events + 0.5, others + 0.5, means)
        p_values = stdtr(freedom, np.where(p_values < 0.5, ndtri(p_values), -ndtri(other_tails)))
    return p_values


def _find_warnings(response: EvaluateResponse, lone_cluster: str | None) -> list[Notice]:
    """`lone_cluster` names the column of clusters if it has only one value."""
    found = []
    observed, expected = response["observed_events"], response["expected_events"]
    p_value, rarer = response["jeffreys_p_value"], min(expected, response["trials"] - expected)
    is_notable = abs(observed - expected) > _NOTABLE_GAP * rarer
    if lone_cluster is not None:
        message = (
            f"Every row has the same {quoted(lone_cluster)}, so the limits and tests describe that "
            f"cluster alone. The model expects {expected:,.1f} events, and {amount(observed)} were "
            "observed, but one cluster cannot tell a wrong model from an unusual cluster. To judge "
            "the model, evaluate several together."
        )
        found.append(notice("one_cluster", message, columns=[lone_cluster]))
    elif is_notable and min(p_value, 1 - p_value) < _DISAGREEMENT_P_VALUE:
        message = (
            f"The model expects {expected:,.1f} events, but {amount(observed)} were observed, so "
            f"its probabilities are too {'low' if observed > expected else 'high'} for these "
            "loans. Check that the event means what it did in the fit, and that the loans have had "
            "as long to show it. If so, fit the model again."
        )
        found.append(notice("miscalibrated", message))
    if response["auc"] is None:
        message = (
            "Every trial has the same outcome, so there is no AUC, Gini, KS or calibration slope. "
            "Check `outcome.event`, or evaluate on a table that has both outcomes."
        )
        found.append(notice("one_outcome", message))
    if empty := sum(not grade["trials"] for grade in response["grades"]):
        message = (
            f"No row falls in {counted(empty, 'grade')}, so there is no mean probability or test "
            "there. Move or remove a cut point in `grades`."
        )
        found.append(notice("empty_grades", message))
    return found
