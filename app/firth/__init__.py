"""Firth's bias-reduced logistic regression: arrays in, frozen results out.

`fit` finds the estimate; everything else starts from the `Fit`. docs/method.md has the mathematics.
"""

from app.firth.calibration import Calibrated, find_shift, flac, flic, match_rate
from app.firth.errors import (
    CalibrationUndefinedError,
    FirthError,
    NotConvergedError,
    RankDeficientError,
    TooFewTrialsError,
)
from app.firth.fit import Fit, fit, fitting
from app.firth.inference.curves import ProfileCurves, profile_curves
from app.firth.inference.intervals import Inference, profile_inference, profiling, wald_inference
from app.firth.inference.sandwich import Dependence, widen_calibrated
from app.firth.lockstep import Task, run, run_together, shared
from app.firth.refits import Refitter
from app.firth.sample import Sample
from app.firth.separation.detection import Separation, find_separation
from app.firth.threads import set_threads

__all__ = [
    "Calibrated",
    "CalibrationUndefinedError",
    "Dependence",
    "FirthError",
    "Fit",
    "Inference",
    "NotConvergedError",
    "ProfileCurves",
    "RankDeficientError",
    "Refitter",
    "Sample",
    "Separation",
    "Task",
    "TooFewTrialsError",
    "find_separation",
    "find_shift",
    "fit",
    "fitting",
    "flac",
    "flic",
    "match_rate",
    "profile_curves",
    "profile_inference",
    "profiling",
    "run",
    "run_together",
    "set_threads",
    "shared",
    "wald_inference",
    "widen_calibrated",
]
