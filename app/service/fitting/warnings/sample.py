"""Warnings about the sample: too little of it, or trials that are not what they seem."""

import math

import numpy as np
from scipy.special import chdtrc

from app.schemas.base import Notice
from app.service.fitting.analysis import Analysis
from app.wording import amount, counted, names, notice, quoted

_FEWEST_EVENTS = 10
_FEWEST_EVENTS_PER_SLOPE = 5
# Expected events are notably off once they miss the rarer outcome's count by this share of it.
_NOTABLE_EXCESS = 0.1
# Overdispersion is reported when it is both large enough to matter and beyond doubt.
_NOTABLE_DISPERSION = 1.5
_DISPERSION_P_VALUE = 0.001
# Pearson's statistic is far from chi-square in a group whose count varies less than this.
_SMALLEST_VARIANCE = 0.5
# With fewer clusters, a standard error is itself uncertain by about a quarter or more.
_FEWEST_CLUSTERS = 10


def _rarer_outcome(analysis: Analysis) -> tuple[float, str]:
    events, others = analysis.observed_events, analysis.trials - analysis.observed_events
    return (events, "event") if events <= others else (others, "non-event")


def few_events(analysis: Analysis) -> Notice | None:
    design = analysis.training.design
    count, noun = _rarer_outcome(analysis)
    slopes = len(design.columns) - design.has_intercept
    needed = max(_FEWEST_EVENTS, _FEWEST_EVENTS_PER_SLOPE * slopes)
    if round(count, 2) >= needed:
        return None
    advice = "Expect wide limits, which only more data can narrow."
    if needed > _FEWEST_EVENTS:
        advice = (
            "Expect wide limits and a worse fit on new loans. Add data, or fit fewer features "
            "and levels."
        )
    return notice(
        "few_events",
        f"The data has {counted(count, noun)} for {counted(len(design.columns), 'coefficient')}, "
        f"where {needed:,} or more are advisable. {advice}",
    )


def probabilities_biased(analysis: Analysis) -> Notice | None:
    """The lean matters once it is a notable share of the rarer outcome, or passes its noise."""
    count, _ = _rarer_outcome(analysis)
    excess = abs(analysis.expected_events - analysis.observed_events)
    is_declined = analysis.calibrated is None and analysis.options.calibration is not None
    if not is_declined or not analysis.training.design.has_intercept or not count:
        return None
    if excess <= min(_NOTABLE_EXCESS * count, math.sqrt(count)):
        return None
    return notice(
        "probabilities_biased",
        f"Firth's probabilities lean towards one half: they expect {analysis.expected_events:,.1f} "
        f"events where {amount(analysis.observed_events)} were observed. Before scoring with this "
        'model, set `calibration.method` to "flic".',
    )


def overdispersion(analysis: Analysis) -> Notice | None:
    """Pearson's chi-square, over the groups that are large enough for it to hold."""
    if analysis.options.outcome.trials is None or analysis.options.cluster is not None:
        return None
    events, trials, copies = analysis.training.counts
    if not np.count_nonzero(events * (trials - events)):
        return None  # The groups were formed by outcome, so their rates say nothing.
    exposure = analysis.training.exposure
    events, trials = exposure.as_sampled(events), exposure.as_sampled(trials)
    if copies is None or exposure.sampling_weights is not None:
        copies = np.ones(len(trials))
    probabilities = analysis.fit.probabilities
    variances = trials * probabilities * (1 - probabilities)
    large = variances > _SMALLEST_VARIANCE * copies
    pearson = ((events - trials * probabilities)[large] ** 2 / variances[large]).sum()
    freedom = (copies - analysis.fit.leverages)[large].sum()
    if round(freedom, 2) < 1 or pearson < _NOTABLE_DISPERSION * freedom:
        return None
    if chdtrc(freedom, pearson) > _DISPERSION_P_VALUE:
        return None
    ratio = pearson / freedom
    return notice(
        "overdispersion",
        f"The groups vary {ratio:,.1f} times as much as independent trials would, so limits are "
        "too narrow and p-values too small. To allow for it, set `cluster` to a column that says "
        "which groups move together, or to one that names each group.",
    )


def few_clusters(analysis: Analysis) -> Notice | None:
    """Clusters are the sample for the limits, and a level of one cluster is a sample of one."""
    column, freedom = analysis.options.cluster, analysis.degrees_of_freedom
    if column is None or freedom is None:
        return None
    feature = analysis.training.design.features.get(column)
    if feature is not None and feature.type == "categorical":
        message = (
            f"{quoted(column)} is both the cluster and a categorical feature. Each of its levels "
            "is one cluster, so their limits and the intercept's cannot allow for how clusters "
            "vary. Take it out of `features`, which also lets the model score a new cluster."
        )
    elif freedom + 1 < _FEWEST_CLUSTERS:
        message = (
            f"{quoted(column)} has only {freedom + 1} clusters, which say little of how clusters "
            "vary. The limits are wide to allow for that, and rough. Add clusters if you can."
        )
    else:
        return None
    return notice("few_clusters", message, columns=[column])


def weights_not_counts(analysis: Analysis) -> Notice | None:
    options, weights = analysis.options, analysis.training.counts.weights
    if weights is None or options.weights is None or options.weights_are is not None:
        return None
    if not len(rows := np.flatnonzero(weights != np.floor(weights))):
        return None
    return notice(
        "weights_not_counts",
        "Some weights are fractions, but weights are read as frequencies: their total is taken "
        "for the number of trials, and sets the width of the limits. If they say how much each "
        'row matters, set `weights_are` to "sampling". If they are meant as frequencies, set it '
        'to "frequencies".',
        columns=[options.weights],
        rows=analysis.training.table_rows(rows),
    )


def constant_feature(analysis: Analysis) -> Notice | None:
    design = analysis.training.scoring_design
    if not (constant := [name for name in design.features if (name,) not in design.terms]):
        return None
    message = f"No coefficient was fitted for {names(constant)}: it has one level. Remove it."
    return notice("constant_feature", message, columns=constant)
