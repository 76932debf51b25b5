"""Repeated cross-validation: each fold learns the encoding, the fit and the calibration anew."""

import math
import statistics
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import NamedTuple, cast

import numpy as np

from app import budget
from app.design.feature import Floats
from app.design.training import Training
from app.errors import InvalidError
from app.limits import Limits
from app.schemas.base import Notice
from app.schemas.fit_request import FitOptions, ValidationOptions
from app.schemas.fit_response import Metrics, ValidationSummary
from app.service.fitting.analysis import Analysis, set_up
from app.service.timing import Timer
from app.service.validation.fold_fits import FoldFitter
from app.service.validation.metrics import Ranking
from app.service.validation.splits import Fold, Splitter
from app.tables import Table
from app.wording import notice

# Below this calibration slope, the log-odds of new loans should be shrunk by 40% or more.
_OVERFITTED_SLOPE = 0.6
# How many standard errors of a useless model's AUC a real one must stand above one half.
_CHANCE_STANDARD_ERRORS = 2
# A reader waits about this long for figures that were not asked for.
_CHEAP_SECONDS = 1.0
# Folds that are fitted side by side affect one another's last digits. So they go in fixed sets of
# repeats, and the answer is the same for any number of workers.
_REPEATS_TOGETHER = 5
# The rough cost of one fold's fit: a fixed part, and parts for each cell and each row's pairs.
_FOLD_SECONDS, _CELL_SECONDS, _PAIR_SECONDS = 5e-4, 2e-8, 6e-10


class Validation(NamedTuple):
    summary: ValidationSummary
    warnings: list[Notice]


def validate(
    analysis: Analysis, settings: ValidationOptions, shares: list[list[Metrics]] | None = None
) -> Validation:
    """Cross-validate a fit. `shares` are the results of `validate_share`, if it has been run."""
    training = analysis.training
    repeats = [metrics for share in shares or () for metrics in share]
    if len(repeats) < settings.repeats:
        repeats = _run_repeats(analysis.options, training, settings)
    events, trials, _ = training.counts
    log_odds = (analysis.calibrated or analysis.fit).log_odds
    in_sample = Ranking.of_fitted(log_odds, events, trials).metrics()
    can_rank = bool(training.design.terms) or training.offset is not None
    if not can_rank:
        # The scores of such a model differ only from fold to fold, which says nothing of it.
        repeats = [{**metrics, "ks": 0.0, "calibration_slope": None} for metrics in repeats]
    mean = _over_repeats(statistics.fmean, repeats)
    summary: ValidationSummary = {
        "folds": settings.folds,
        "repeats": settings.repeats,
        "seed": settings.seed,
        **mean,
        "spread": _over_repeats(_standard_deviation, repeats),
        "in_sample": in_sample,
    }
    return Validation(summary, _find_warnings(analysis, mean, in_sample) if can_rank else [])


def validate_if_cheap(analysis: Analysis) -> Validation | None:
    """Cross-validate with the default settings, unless that would be slow or cannot be done."""
    settings = ValidationOptions()
    if _seconds(analysis.training, settings.folds * settings.repeats) > _CHEAP_SECONDS:
        return None
    try:
        return validate(analysis, settings)
    except InvalidError:
        return None


def validate_share(
    options: FitOptions, table: Table, limits: Limits, timer: Timer, part: int, parts: int
) -> list[Metrics]:
    """Run share `part` of `parts` of the repeats.

    A share that fails is left empty. Then `validate` meets the fault again, but only after the
    whole table has been fitted, which may find a more basic one.
    """
    settings = options.validation
    assert settings is not None
    training = set_up(options, table, limits, "wald").training
    timer.enter("fit")
    try:
        return _run_repeats(options, training, settings, part, parts)
    except InvalidError:
        return []


def _seconds(training: Training, fits: int) -> float:
    size, rows = len(training.x), len(training.x[0])
    return fits * (_FOLD_SECONDS + rows * size * (_CELL_SECONDS + size * _PAIR_SECONDS))


def _run_repeats(
    options: FitOptions,
    training: Training,
    settings: ValidationOptions,
    part: int = 0,
    parts: int = 1,
) -> list[Metrics]:
    """Share `part` of `parts` of the repeats."""
    weights = training.exposure.sampling_weights
    splitter = Splitter(training.counts, weights, training.clusters, settings.folds)
    budget.claim_seconds(_seconds(training, settings.folds * settings.repeats) / parts)
    fitter = FoldFitter(options, training, settings.folds)
    together = _REPEATS_TOGETHER if fitter.fits_side_by_side else 1
    firsts, metrics = range(0, settings.repeats, together), []
    for first in firsts[len(firsts) * part // parts : len(firsts) * (part + 1) // parts]:
        repeats = range(settings.repeats)[first : first + together]
        folds = chain.from_iterable(splitter.split(settings.seed, repeat) for repeat in repeats)
        predictions = fitter.predict(folds)
        metrics += [_measure(islice(predictions, settings.folds)) for _ in repeats]
    return metrics


def _measure(predictions: Iterable[tuple[Fold, Floats]]) -> Metrics:
    """The metrics of one repeat. AUC compares only loans that one and the same fit has scored."""
    folds = [
        Ranking.of_fitted(log_odds, fold.events, fold.events + fold.others)
        for fold, log_odds in predictions
    ]
    areas = [found[0] for fold in folds if (found := fold.auc_and_ks())]
    auc = statistics.fmean(areas) if areas else None
    gini = None if auc is None else 2 * auc - 1
    return {**Ranking.pooled(folds).metrics(), "auc": auc, "gini": gini}


def _standard_deviation(values: list[float]) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def _over_repeats(summarise: Callable[[list[float]], float], repeats: list[Metrics]) -> Metrics:
    """Summarise each metric over the repeats in which it exists."""
    records = cast(list[dict[str, float | None]], repeats)
    values = {name: [x for r in records if (x := r[name]) is not None] for name in records[0]}
    return cast(Metrics, {name: summarise(xs) if xs else None for name, xs in values.items()})


def _find_warnings(analysis: Analysis, mean: Metrics, in_sample: Metrics) -> list[Notice]:
    found = []
    auc, slope = mean["auc"], mean["calibration_slope"]
    if auc is not None and auc < 0.5 + _CHANCE_STANDARD_ERRORS * _chance_std_error(analysis):
        message = (
            f"On loans that it was not fitted to, the model's AUC is {auc:.2f}, against "
            f"{in_sample['auc']:.2f} on its own. With this much data that cannot be told from "
            "chance, which gives 0.50. Find stronger features or add data before relying on it."
        )
        found.append(notice("no_better_than_chance", message))
    if slope is not None and slope < _OVERFITTED_SLOPE:
        design = analysis.training.design
        is_simplest = len(design.columns) - design.has_intercept <= 1
        message = (
            "On loans that it was not fitted to, the model's probabilities are far too extreme: "
            f"its calibration slope is {slope:.2f}, where 1 is right. "
            + ("Add data." if is_simplest else "Fit fewer features and levels, or add data.")
        )
        found.append(notice("overfitting", message))
    return found


def _chance_std_error(analysis: Analysis) -> float:
    """Of the AUC of a score that is pure noise: √((1/events + 1/non-events) / 12).

    With sampling weights, each count is Kish's effective one, (Σw)² / Σw².
    """
    events, trials, _ = analysis.training.counts
    weights = analysis.training.exposure.sampling_weights
    reciprocals = (
        (outcome if weights is None else outcome * weights).sum() / outcome.sum() ** 2
        for outcome in (events, trials - events)
    )
    return math.sqrt(sum(reciprocals) / 12)
