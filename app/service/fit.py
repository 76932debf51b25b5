"""The use case that fits one model."""

import math
import sys

import numpy as np

from app.design.feature import Floats
from app.design.matrix import Column
from app.firth import Calibrated
from app.limits import Limits
from app.schemas.fit_request import CalibrationOptions, FitOptions
from app.schemas.fit_response import CalibrationSummary, Coefficient, FitResponse, JointTest
from app.service.analysis import Analysis, analyse, overflow_error
from app.service.document import hash_request, write_document
from app.service.timing import Timer
from app.service.warnings import find_warnings, joint_test_name
from app.tables import Table

_LARGEST_EXPONENT = math.log(sys.float_info.max)


def fit_model(options: FitOptions, table: Table, limits: Limits, timer: Timer) -> FitResponse:
    return build_response(analyse(options, table, limits, timer), hash_request(options))


def build_response(analysis: Analysis, request_hash: str) -> FitResponse:
    training, fit, separation = analysis.training, analysis.fit, analysis.separation
    names = training.design.names
    leverages = training.spread(fit.leverages)
    if training.kept is not None:
        leverages = np.nan_to_num(leverages)
        leverages[training.dropped] = np.nan
    response: FitResponse = {
        "coefficients": _coefficients(analysis),
        "tests": _tests(analysis),
        "covariance": np.ascontiguousarray(fit.covariance),
        "fit": {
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
        },
        "fitted_probabilities": training.spread(fit.probabilities),
        "leverages": leverages,
        "separation": {
            "status": separation.status,
            "diverging": {names[i]: way for i, way in sorted(separation.diverging.items())},
            "rows": training.table_rows(np.ascontiguousarray(separation.rows, dtype=np.intp)),
            "causes": analysis.causes,
        },
        "warnings": find_warnings(analysis),
        "model": write_document(analysis, request_hash),
    }
    if analysis.calibrated and (calibration := analysis.options.calibration):
        response["calibration"] = _calibration(analysis, calibration, analysis.calibrated)
    return response


def _or_null(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _feature(column: Column) -> str | None:
    return ":".join([factor.feature for factor in column]) if column else None


def _level(column: Column) -> str | None:
    return ":".join([level for _, level in column if level is not None]) or None


def _coefficients(analysis: Analysis) -> list[Coefficient]:
    design, inference = analysis.training.design, analysis.inference
    estimates, errors = analysis.fit.estimates.tolist(), analysis.fit.std_errors.tolist()
    if lost := [i for i, error in enumerate(errors) if not 0 < error * error < math.inf]:
        raise overflow_error(design.sources(lost))
    lower, upper = _or_null(inference.lower), _or_null(inference.upper)
    statistics, p_values = _or_null(inference.statistics), _or_null(inference.p_values)
    return [
        {
            "name": design.names[i],
            "feature": _feature(column),
            "level": _level(column),
            "estimate": estimates[i],
            "std_error": errors[i],
            "ci_lower": lower[i],
            "ci_upper": upper[i],
            "statistic": statistics[i],
            "p_value": p_values[i],
            "odds_ratio": math.exp(estimates[i]) if estimates[i] < _LARGEST_EXPONENT else None,
        }
        for i, column in enumerate(design.columns)
    ]


def _tests(analysis: Analysis) -> list[JointTest]:
    statistics = _or_null(analysis.inference.joint_statistics)
    p_values = _or_null(analysis.inference.joint_p_values)
    return [
        {
            "name": joint_test_name(term),
            "feature": ":".join(term) if term else None,
            "df": len(group),
            "statistic": statistics[i],
            "p_value": p_values[i],
        }
        for i, (term, group) in enumerate(analysis.tested.items())
    ]


def _calibration(
    analysis: Analysis, options: CalibrationOptions, calibrated: Calibrated
) -> CalibrationSummary:
    training = analysis.training
    estimates = calibrated.estimates.tolist()
    errors = np.sqrt(calibrated.covariance.diagonal()).tolist()
    return {
        "method": options.method,
        "coefficients": [
            {
                "name": training.design.names[i],
                "feature": _feature(column),
                "level": _level(column),
                "estimate": estimates[i],
                "std_error": errors[i],
            }
            for i, column in enumerate(training.design.columns)
        ],
        "probabilities": training.spread(calibrated.probabilities),
        "expected_events": float(training.counts.trials @ calibrated.probabilities),
    }
