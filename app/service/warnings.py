"""What a user should know about a fit, and what to do about it. Healthy data gets none."""

import math

import numpy as np
from scipy.special import chdtrc

from app.design.wording import amount, counted, listing, names, notice
from app.errors import shorten
from app.schemas.base import Notice
from app.service.analysis import Analysis

WHOLE_MODEL_NAME = "(Model)"

_FEWEST_EVENTS = 10
_FEWEST_EVENTS_PER_SLOPE = 5
_NOTABLE_EXCESS = 0.1
_NOTABLE_DISPERSION = 1.5
_DISPERSION_P_VALUE = 0.001


def joint_test_name(term: tuple[str, ...]) -> str:
    return ":".join(term) if term else WHOLE_MODEL_NAME


def _separation(analysis: Analysis) -> Notice | None:
    if analysis.separation.status == "none":
        return None
    design, diverging = analysis.training.design, sorted(analysis.separation.diverging)
    causes = [cause if len(cause) < 200 else shorten(cause) for cause in analysis.causes[:3]]
    if len(analysis.causes) > 3:
        causes.append(f"and {len(analysis.causes) - 3:,} more in `separation.causes`")
    limits = (
        "rely on their profile limits"
        if analysis.options.inference == "profile"
        else 'Wald limits mislead here, so set `inference` to "profile"'
    )
    message = (
        f"Some outcomes are predicted perfectly ({'; '.join(causes)}). An ordinary fit has no "
        f"finite estimate for {names([design.names[i] for i in diverging])}. Firth's estimates "
        f"are finite, but owe their size to the penalty: {limits}. Check that no feature leaks "
        "the outcome, and pool thin levels or add data."
    )
    return notice("separation", message, columns=design.sources(diverging))


def _multiple_maxima(analysis: Analysis) -> Notice | None:
    maxima = analysis.fit.maxima
    if len(maxima) < 2:
        return None
    return notice(
        "multiple_maxima",
        f"The penalised likelihood has at least {len(maxima)} maxima. The estimates are those of "
        f"the highest found, which beats the next by {abs(maxima[0] - maxima[1]):.3g}. Treat them "
        "as unstable: look for outlying values, and bin, transform or drop features.",
    )


def _disconnected_interval(analysis: Analysis) -> Notice | None:
    design, positions = analysis.training.design, analysis.inference.disconnected
    if not len(positions):
        return None
    message = (
        f"The plausible values of {names([design.names[i] for i in positions])} form separate "
        "stretches, and the limits span them all. Read the limits as cautious, and look for an "
        "outlying row."
    )
    return notice("disconnected_interval", message, columns=design.sources(positions))


def _inference_not_converged(analysis: Analysis) -> Notice | None:
    inference = analysis.inference
    totals = [*(inference.lower + inference.upper + inference.statistics).tolist()]
    totals += inference.joint_statistics.tolist()
    if all(map(math.isfinite, totals)):
        return None
    subjects = [*analysis.training.design.names, *map(joint_test_name, analysis.tested)]
    failed = [name for name, x in zip(subjects, totals, strict=True) if not math.isfinite(x)]
    message = (
        f"A limit or test did not converge, and is null, for: {listing(failed, len(failed))}. "
        'The estimates stand. Simplify the model, or set `inference` to "wald" for rough limits.'
    )
    return notice("inference_not_converged", message, columns=failed)


def _high_leverage(analysis: Analysis) -> Notice | None:
    """A trial that decides a fifth of a coefficient or more, and far more than the average one."""
    training, leverages = analysis.training, analysis.fit.leverages
    average = len(training.design.columns) / analysis.trials
    threshold = max(min(max(10 * average, 0.2), 0.6), 2.5 * average)
    if not np.count_nonzero(leverages > threshold):
        return None
    per_trial = leverages / np.maximum(training.counts.trials, 1)
    rows = np.flatnonzero(per_trial > threshold)
    if not len(rows):
        return None
    rows = rows[np.argsort(-per_trial[rows], kind="stable")]
    message = (
        f"The fit leans heavily on {counted(len(rows), 'row')}, with a leverage per trial of up to "
        f"{per_trial[rows[0]]:.2f} against an average of {average:.2g}. Check for errors in the "
        "data, and bin or transform a skewed feature or pool a rare level."
    )
    return notice("high_leverage", message, rows=training.table_rows(rows))


def _rarer_outcome(analysis: Analysis) -> tuple[float, str]:
    events, others = analysis.observed_events, analysis.trials - analysis.observed_events
    return (events, "event") if events <= others else (others, "non-event")


def _few_events(analysis: Analysis) -> Notice | None:
    design = analysis.training.design
    count, noun = _rarer_outcome(analysis)
    slopes = len(design.columns) - design.has_intercept
    needed = max(_FEWEST_EVENTS, _FEWEST_EVENTS_PER_SLOPE * slopes)
    if count >= needed:
        return None
    return notice(
        "few_events",
        f"The data has {counted(count, noun)} for {counted(len(design.columns), 'coefficient')}, "
        f"where {needed:,} or more are advisable. Expect wide limits and a worse fit on new "
        "loans. Add data, or fit fewer features and levels.",
    )


def _probabilities_biased(analysis: Analysis) -> Notice | None:
    """The lean matters once it passes a tenth of the rarer outcome, or that count's own noise."""
    count, _ = _rarer_outcome(analysis)
    excess = abs(analysis.expected_events - analysis.observed_events)
    can_calibrate = analysis.training.design.has_intercept and count > 0
    if analysis.calibrated or not can_calibrate:
        return None
    if excess <= min(_NOTABLE_EXCESS * count, math.sqrt(count)):
        return None
    return notice(
        "probabilities_biased",
        f"Firth's probabilities lean towards one half: they expect {analysis.expected_events:,.1f} "
        f"events where {amount(analysis.observed_events)} were observed. Before using them as "
        'probabilities, set `calibration` to {"method": "flic"} or {"method": "flac"}.',
    )


def _overdispersion(analysis: Analysis) -> Notice | None:
    """Pearson's chi-square, over the groups that are large enough for it to hold."""
    if analysis.options.outcome.trials is None:
        return None
    events, trials, weights = analysis.training.counts
    copies = np.ones(len(trials)) if weights is None else weights
    probabilities = analysis.fit.probabilities
    variances = trials * probabilities * (1 - probabilities)
    large = variances > 0.5 * copies
    pearson = ((events - trials * probabilities)[large] ** 2 / variances[large]).sum()
    freedom = (copies - analysis.fit.leverages)[large].sum()
    if freedom < 0.99 or pearson < _NOTABLE_DISPERSION * freedom:
        return None
    if chdtrc(freedom, pearson) > _DISPERSION_P_VALUE:
        return None
    ratio = pearson / freedom
    return notice(
        "overdispersion",
        f"The groups vary {ratio:,.1f} times as much as independent trials would, so limits are "
        f"too narrow by a factor of about {math.sqrt(ratio):,.1f} and p-values too small. Add the "
        "feature that the trials of a group share, such as the year, or widen the limits.",
    )


def _weights_not_counts(analysis: Analysis) -> Notice | None:
    weights = analysis.training.counts.weights
    if weights is None or not len(rows := np.flatnonzero(weights != np.floor(weights))):
        return None
    return notice(
        "weights_not_counts",
        "Some weights are fractions. Weights are read as frequencies, so their total sets the "
        "strength of the penalty and the width of the limits. If they are sampling weights, scale "
        "them to total the number of real trials, and treat the limits as approximate.",
        columns=[analysis.options.weights or ""],
        rows=analysis.training.table_rows(rows),
    )


def _constant_feature(analysis: Analysis) -> Notice | None:
    design = analysis.training.design
    if not (constant := [name for name in design.features if (name,) not in design.terms]):
        return None
    message = f"No coefficient was fitted for {names(constant)}: it has one level. Remove it."
    return notice("constant_feature", message, columns=constant)


_CHECKS = (
    _separation,
    _multiple_maxima,
    _disconnected_interval,
    _inference_not_converged,
    _high_leverage,
    _few_events,
    _probabilities_biased,
    _overdispersion,
    _weights_not_counts,
    _constant_feature,
)


def find_warnings(analysis: Analysis) -> list[Notice]:
    found = [warning for check in _CHECKS if (warning := check(analysis))]
    return found + analysis.training.warnings
