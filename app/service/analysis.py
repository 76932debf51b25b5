"""Everything that a fit finds out, as objects. Responses and reports are made from it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from app import budget, firth
from app.design.feature import Floats
from app.design.outcome import MAX_TRIALS
from app.design.training import Training, build_training
from app.design.wording import amount, counted, names
from app.errors import InvalidError
from app.limits import Limits
from app.schemas.fit_request import CalibrationOptions, FitOptions
from app.service.causes import find_causes
from app.service.timing import Timer
from app.tables import Table

WHOLE_MODEL: tuple[str, ...] = ()

# Variances go as the square of a column's size, and must stay within a float's range.
_LARGEST, _SMALLEST = 1e150, 1e-150


@dataclass(frozen=True)
class Analysis:
    options: FitOptions
    training: Training
    """The design, and the way from the sample's rows back to the table's."""
    fit: firth.Fit
    inference: firth.Inference
    tested: dict[tuple[str, ...], list[int]]
    """The coefficients of each joint test, by its features, in the order of `inference`."""
    separation: firth.Separation
    causes: list[str]
    calibrated: firth.Calibrated | None
    trials: float
    observed_events: float
    expected_events: float
    means: Floats
    """Of each column of the design, over the trials."""


def analyse(
    options: FitOptions, table: Table, limits: Limits, timer: Timer, work: budget.Work | None = None
) -> Analysis:
    """Fit, test, check for separation and calibrate. `work` overrides the kind of cost claimed."""
    timer.enter("decode")
    claim = partial(budget.claim, work or options.inference)
    training = build_training(options, table, limits, claim)
    table.release()
    design, (events, trials, _) = training.design, training.counts
    total = float(trials.sum())
    with np.errstate(over="ignore", invalid="ignore"):
        means = training.x @ (trials / total)
    _check_magnitudes(options, training, total, means)
    tested = {term: group for term, group in design.terms.items() if len(group) > 1}
    if slopes := list(range(design.has_intercept, len(design.columns))):
        tested = {WHOLE_MODEL: slopes, **tested}
    infer = firth.profile_inference if options.inference == "profile" else firth.wald_inference

    try:
        timer.enter("fit")
        sample = firth.Sample(training.x, events, trials, training.offset, design.has_intercept)
        fit = firth.fit(sample)
        timer.enter("inference")
        inference = infer(fit, options.confidence_level, list(tested.values()))
        fit = inference.fit
        calibrated = _calibrate(fit, options.calibration) if options.calibration else None
        timer.enter("separation")
        separation = firth.find_separation(fit)
    except firth.FirthError as error:
        raise _explain(error, options, training) from error
    causes = find_causes(training, separation)
    timer.enter("encode")
    observed, expected = float(events.sum()), float(trials @ fit.probabilities)
    return Analysis(
        options,
        training,
        fit,
        inference,
        tested,
        separation,
        causes,
        calibrated,
        total,
        observed,
        expected,
        means,
    )


def _calibrate(fit: firth.Fit, options: CalibrationOptions) -> firth.Calibrated:
    if options.target_rate is not None:
        calibrated = firth.match_rate(fit, options.target_rate)
    else:
        calibrated = firth.flic(fit) if options.method == "flic" else firth.flac(fit)
    if not np.isfinite(calibrated.covariance).all():
        raise firth.NotConvergedError
    return calibrated


def _size_columns(options: FitOptions) -> list[str]:
    return [name for name in (options.weights, options.outcome.trials) if name is not None]


def _check_magnitudes(options: FitOptions, training: Training, total: float, means: Floats) -> None:
    if total > MAX_TRIALS:
        detail = f"The weighted trials total more than {MAX_TRIALS:.0e}. Use smaller weights."
        raise InvalidError("numeric_overflow", detail, columns=_size_columns(options))
    design = training.design
    extreme = design.sources(i for i, mean in enumerate(means.tolist()) if not abs(mean) < _LARGEST)
    for feature in design.features.values():
        if feature.type == "numeric" and not feature.transform and feature.name not in extreme:
            size = max(map(abs, feature.training_range))
            if _LARGEST < size < np.inf or 0 < size < _SMALLEST:
                extreme.append(feature.name)
    if extreme:
        raise overflow_error(extreme)


def overflow_error(columns: list[str]) -> InvalidError:
    return InvalidError(
        "numeric_overflow",
        f"The values of {names(columns)} are too large or too small to compute with. "
        "Change their units, or take a logarithm with encoding.transform.",
        columns=columns,
    )


def _explain(error: firth.FirthError, options: FitOptions, training: Training) -> InvalidError:
    design, trials = training.design, training.counts.trials
    size = counted(len(design.columns), "coefficient")
    if isinstance(error, firth.RankDeficientError):
        rows = int(np.count_nonzero(trials))
        advice = (
            f"There are {size} but only {counted(rows, 'row')} with trials: fit fewer features "
            "or levels, or add rows."
            if rows < len(design.columns)
            else "Remove a feature that is constant or follows from the others, or pool levels "
            "whose combination has no rows."
        )
        dependent = names([design.names[column] for column in error.columns])
        detail = f"The columns {dependent} are linearly dependent, so have no unique estimates."
        return InvalidError(
            "rank_deficient", f"{detail} {advice}", columns=design.sources(error.columns)
        )
    if isinstance(error, firth.TooFewTrialsError):
        return InvalidError(
            "weights_too_small",
            f"The weighted trials total {amount(trials.sum())}, less than the {size}. Weights are "
            "frequencies and are never rescaled: scale them to total the number of real trials.",
            columns=_size_columns(options),
        )
    if isinstance(error, firth.CalibrationUndefinedError):
        return InvalidError(
            "calibration_undefined",
            "Calibration moves the intercept, and this model has none. Set `intercept` to true, "
            "or leave `calibration` out."
            if error.reason == "no_intercept"
            else "Every trial has the same outcome, so no finite intercept makes expected events "
            "equal observed. Leave `calibration` out, or use the method `target_rate`.",
        )
    return InvalidError(
        "not_converged",
        "The fit did not converge. Look for extreme values in the features and the offset, "
        "and bin, transform or remove those that have them.",
    )
