"""The use case that fits one model."""

import math
import sys
from typing import Any

import numpy as np

from app import firth
from app.design.feature import Floats
from app.design.matrix import Column
from app.limits import Limits
from app.schemas.fit_request import FitOptions
from app.schemas.fit_response import (
    CalibrationSummary,
    Coefficient,
    Estimate,
    FitResponse,
    FitSummary,
    JointTest,
    Metrics,
)
from app.service.fitting.analysis import Analysis, analysing
from app.service.fitting.document import hash_request, write_document
from app.service.fitting.errors import overflow_error
from app.service.fitting.warnings import find_warnings
from app.service.timing import Timer
from app.service.validation.cross_validation import Validation, validate
from app.tables import Table

_LARGEST_EXPONENT = math.log(sys.float_info.max)


def fit_model(
    options: FitOptions,
    table: Table,
    limits: Limits,
    timer: Timer,
    shares: list[list[Metrics]] | None = None,
) -> FitResponse:
    """`shares` are the repeats of the cross-validation, if other workers have run them."""
    return firth.run(fitting_table(options, table, limits, timer, hash_request(options), shares))


def fitting_table(
    options: FitOptions,
    table: Table,
    limits: Limits,
    timer: Timer,
    request_hash: str,
    shares: list[list[Metrics]] | None = None,
) -> firth.Task[FitResponse]:
    analysis = yield from analysing(options, table, limits, timer)
    validation = None
    if options.validation is not None:
        timer.enter("fit")
        validation = validate(analysis, options.validation, shares)
        timer.enter("encode")
    return build_response(analysis, request_hash, validation)


def build_response(
    analysis: Analysis, request_hash: str, validation: Validation | None = None
) -> FitResponse:
    training, fit, separation = analysis.training, analysis.fit, analysis.separation
    names = training.design.names
    estimates = _estimates(analysis)
    places = [_place(column) for column in training.design.columns]
    response: FitResponse = {
        "coefficients": [
            _coefficient(estimate, place)
            for estimate, place in zip(estimates, places, strict=False)
        ],
        "tests": _tests(analysis),
        "contrasts": estimates[len(names) :],
        "levels": [
            {"feature": feature, "level": level, "trials": trials, "events": events}
            for feature, level, trials, events in training.levels()
        ],
        "covariance": _covariance(analysis),
        "fit": _summary(analysis),
        "fitted_probabilities": training.by_table_row(fit.probabilities),
        "leverages": _leverages(analysis),
        "separation": {
            "status": separation.status,
            "diverging": {names[i]: way for i, way in sorted(separation.diverging.items())},
            "rows": training.table_rows(np.ascontiguousarray(separation.rows, dtype=np.intp)),
            "causes": analysis.causes,
        },
        "model_reproduces": "fitted_probabilities",
        "warnings": find_warnings(analysis),
        "model": write_document(analysis, request_hash),
    }
    if calibration := _calibration(analysis, places):
        response["calibration"] = calibration
        response["model_reproduces"] = "calibration.probabilities"
    if validation is not None:
        response["validation"] = validation.summary
        response["warnings"] += validation.warnings
    return response


Place = tuple[str | None, str | None]
"""The `feature` and the `level` of a coefficient."""


def _place(column: Column) -> Place:
    if len(column) == 1:
        return column[0]
    feature = ":".join([factor.feature for factor in column])
    level = ":".join([level for _, level in column if level is not None])
    return feature or None, level or None


def _or_null(values: Floats) -> list[float | None]:
    numbers: list[Any] = values.tolist()
    if math.isfinite(sum(numbers)):
        return numbers
    return [number if math.isfinite(number) else None for number in numbers]


def _estimates(analysis: Analysis) -> list[Estimate]:
    """Of the coefficients, and then of the contrasts."""
    inference, names = analysis.inference, analysis.estimate_names
    design = analysis.training.design
    values, errors = inference.estimates.tolist(), inference.std_errors.tolist()
    if lost := [i for i, error in enumerate(errors) if not 0 < error * error < math.inf]:
        coefficients = [i for i in lost if i < len(design.columns)]
        raise overflow_error(design.sources(coefficients) or [names[i] for i in lost])
    lower, upper = _or_null(inference.lower), _or_null(inference.upper)
    statistics, p_values = _or_null(inference.statistics), _or_null(inference.p_values)
    estimates: list[Estimate] = [
        {
            "name": name,
            "estimate": values[i],
            "std_error": errors[i],
            "ci_lower": lower[i],
            "ci_upper": upper[i],
            "statistic": statistics[i],
            "p_value": p_values[i],
            "odds_ratio": math.exp(values[i]) if values[i] < _LARGEST_EXPONENT else None,
        }
        for i, name in enumerate(names)
    ]
    if inference.design_effects is not None:
        for estimate, effect in zip(estimates, inference.design_effects.tolist(), strict=False):
            estimate["design_effect"] = effect
    return estimates


def _coefficient(estimate: Estimate, place: Place) -> Coefficient:
    return {"name": estimate["name"], "feature": place[0], "level": place[1], **estimate}


def _tests(analysis: Analysis) -> list[JointTest]:
    inference = analysis.inference
    statistics, p_values = _or_null(inference.joint_statistics), _or_null(inference.joint_p_values)
    tests: list[JointTest] = [
        {
            "name": name,
            "feature": feature,
            "df": len(positions),
            "statistic": statistics[i],
            "p_value": p_values[i],
        }
        for i, (name, feature, positions) in enumerate(analysis.hypotheses)
    ]
    if inference.design_effects is not None:
        effects = inference.design_effects[len(inference.estimates) :].tolist()
        for test, effect in zip(tests, effects, strict=True):
            test["design_effect"] = effect
    return tests


def _covariance(analysis: Analysis) -> Floats:
    if analysis.inference.widening is None:
        return np.ascontiguousarray(analysis.fit.covariance)
    root = analysis.fit.covariance_root @ analysis.inference.widening
    return root @ root.T


def _summary(analysis: Analysis) -> FitSummary:
    training, fit = analysis.training, analysis.fit
    summary: FitSummary = {
        "log_likelihood": float(fit.log_likelihood),
        "penalized_log_likelihood": float(fit.penalized_log_likelihood),
        "iterations": int(fit.iterations),
        "score_norm": float(fit.score_norm),
        "rows": training.row_count,
        "rows_used": int(np.count_nonzero(training.counts.trials)),
        "rows_dropped": len(training.dropped),
        "events_dropped": training.events_dropped,
        "trials": analysis.trials,
        "observed_events": analysis.observed_events,
        "expected_events": analysis.expected_events,
    }
    if training.clusters is not None:
        summary["clusters"] = int(training.clusters.max()) + 1
    if training.weight_scale is not None:
        summary["weight_scale"] = training.weight_scale
    return summary


def _leverages(analysis: Analysis) -> Floats:
    """Zero for a row without trials, even if it could not be scored; NaN for a dropped one."""
    training = analysis.training
    leverages = training.by_table_row(analysis.fit.leverages)
    if training.kept is not None:
        leverages = np.nan_to_num(leverages)
        leverages[training.dropped] = np.nan
    return leverages


def _calibration(analysis: Analysis, places: list[Place]) -> CalibrationSummary | None:
    training, calibrated = analysis.training, analysis.calibrated
    if calibrated is None or (method := analysis.calibration_method) is None:
        return None
    root = analysis.scorer_covariance_root
    estimates, errors = calibrated.estimates.tolist(), np.sqrt(np.vecdot(root, root)).tolist()
    return {
        "method": method,
        "coefficients": [
            {
                "name": training.design.names[i],
                "feature": feature,
                "level": level,
                "estimate": estimates[i],
                "std_error": errors[i],
            }
            for i, (feature, level) in enumerate(places)
        ],
        "probabilities": training.by_table_row(calibrated.probabilities),
        "expected_events": float(training.counts.trials @ calibrated.probabilities),
    }
