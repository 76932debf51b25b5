"""Warnings about estimates and limits that owe more to the penalty than to the data."""

import math

from app.errors import shorten
from app.schemas.base import Notice
from app.service.fitting.analysis import Analysis
from app.wording import counted, listing, names, notice, quoted

_CAUSES_SHOWN = 3
_LONGEST_CAUSE = 200
_SIGNS = {"+inf": 1, "-inf": -1, "either": 0}


def separation(analysis: Analysis) -> Notice | None:
    if analysis.separation.status == "none":
        return None
    design, diverging = analysis.training.design, sorted(analysis.separation.diverging)
    sources = design.sources(diverging)
    shown = analysis.causes[:_CAUSES_SHOWN]
    causes = [cause if len(cause) < _LONGEST_CAUSE else shorten(cause) for cause in shown]
    if more := len(analysis.causes) - len(shown):
        causes.append(f"and {more:,} more")
    limits = (
        "rely on their profile limits"
        if analysis.options.inference == "profile"
        else 'Wald limits mislead here, so set `inference` to "profile"'
    )
    message = (
        f"Some outcomes are predicted perfectly ({'; '.join(causes)}). An ordinary fit has no "
        f"finite estimate for {names([design.names[i] for i in diverging])}. Firth's estimates "
        f"are finite, but owe their size to the penalty: {limits}."
    )
    return notice("separation", message + _separation_advice(analysis, sources), columns=sources)


def _separation_advice(analysis: Analysis, sources: list[str]) -> str:
    features = analysis.training.design.features
    if not 0 < analysis.observed_events < analysis.trials:
        return " With only one outcome, the data cannot show what a feature does." * bool(features)
    if any(name in features and features[name].levels for name in sources):
        return " Check that no feature leaks the outcome. Pool thin levels, or add data."
    return " Check that no feature leaks the outcome. If none does, add data."


def estimate_against_data(analysis: Analysis) -> Notice | None:
    """An ordinary estimate would run off one way, yet Firth's lies on the other side of zero."""
    if not (diverging := analysis.separation.diverging):
        return None
    design, estimates = analysis.training.design, analysis.fit.estimates.tolist()
    against = [
        i
        for i in sorted(diverging)
        if design.columns[i] and _SIGNS[diverging[i]] * estimates[i] < 0
    ]
    if not against:
        return None
    findings = [
        f"{quoted(design.names[i])} is {estimates[i]:+.3g}, though its data calls for a "
        + ("negative one" if estimates[i] > 0 else "positive one")
        for i in against
    ]
    sources = design.sources(against)
    has_levels = any(design.features[name].levels for name in sources)
    message = (
        f"The estimate of {listing(findings, _CAUSES_SHOWN)}. So few trials decide it that the "
        "penalty, which pulls their probability towards one half, has set its sign. Do not read "
        "it as an effect. "
        + ("Pool thin levels with `encoding.min_trials`." if has_levels else "Drop the feature.")
    )
    return notice("estimate_against_data", message, columns=sources)


def multiple_maxima(analysis: Analysis) -> Notice | None:
    maxima = analysis.fit.maxima
    if len(maxima) < 2:
        return None
    rows = analysis.training.table_rows(analysis.fit.unstable_rows)
    message = (
        f"The penalised likelihood has at least {len(maxima)} maxima. The estimates are those of "
        f"the highest found, which beats the next by {abs(maxima[0] - maxima[1]):.3g}. Treat them "
        "as unstable."
    )
    if len(rows):
        message += (
            f" The maxima differ most in how they fit {counted(len(rows), 'row')}. Check there for "
            "a typing error, since the highest maximum is often the one that fits it. If the "
            "values are right, bin or transform the feature in which they stand out, or add data."
        )
    return notice("multiple_maxima", message, rows=rows)


def disconnected_interval(analysis: Analysis) -> Notice | None:
    if not len(positions := analysis.inference.disconnected):
        return None
    design, subjects = analysis.training.design, analysis.estimate_names
    message = (
        f"The plausible values of {names([subjects[i] for i in positions])} form separate "
        "stretches, and the limits span them all. Read the limits as cautious, and look for an "
        "outlying row."
    )
    columns = design.sources(i for i in positions if i < len(design.columns))
    return notice("disconnected_interval", message, columns=columns)


def inference_not_converged(analysis: Analysis) -> Notice | None:
    inference = analysis.inference
    totals = (inference.lower + inference.upper + inference.statistics).tolist()
    totals += inference.joint_statistics.tolist()
    if all(map(math.isfinite, totals)):
        return None
    subjects = [*analysis.estimate_names, *(test.name for test in analysis.hypotheses)]
    failed = [name for name, x in zip(subjects, totals, strict=True) if not math.isfinite(x)]
    message = (
        f"A limit or test did not converge, and is left out, for {names(failed, len(failed))}. "
        'The estimates stand. Simplify the model, or set `inference` to "wald" for rough limits.'
    )
    return notice("inference_not_converged", message, columns=failed)
