"""Why a table has no fit, in the terms of the request."""

import numpy as np

from app import firth
from app.design.feature import Floats
from app.design.inputs.outcome import MAX_TRIALS
from app.design.training import Training
from app.errors import InvalidError
from app.schemas.fit_request import FitOptions
from app.wording import amount, counted, names

# Variances go as the square of a column's size, and must stay within a float's range.
_LARGEST, _SMALLEST = 1e150, 1e-150


def _size_columns(options: FitOptions) -> list[str]:
    return [name for name in (options.weights, options.outcome.trials) if name is not None]


def check_magnitudes(options: FitOptions, training: Training, total: float, means: Floats) -> None:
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
        "Change their units, or take a logarithm with `encoding.transform`.",
        columns=columns,
    )


def explain(error: firth.FirthError, options: FitOptions, training: Training) -> InvalidError:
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
        advice = (
            "A few rows hold nearly all the weight: even the weights out, or add rows."
            if options.weights_are == "sampling"
            else 'If the weights say how much each row matters, set `weights_are` to "sampling".'
        )
        return InvalidError(
            "weights_too_small",
            f"The weighted trials total {amount(trials.sum())}, less than the {size}. {advice}",
            columns=_size_columns(options),
        )
    if isinstance(error, firth.CalibrationUndefinedError):
        return InvalidError(
            "calibration_undefined",
            "Calibration moves the intercept, and this model has none. Set `intercept` to true, "
            'or `calibration.method` to "none".'
            if error.reason == "no_intercept"
            else "Every trial has the same outcome, so no finite intercept makes expected events "
            'equal observed. Set `calibration.method` to "none" or to "target_rate".',
        )
    return InvalidError(
        "not_converged",
        "The fit did not converge. Look for extreme values in the features and the offset, "
        "and bin, transform or remove those that have them.",
    )
