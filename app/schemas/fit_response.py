"""The answer to a fit."""

from typing import Literal, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT, FloatsOrNulls, Matrix, Notice, RowNumbers
from app.schemas.model import ModelDocument
from app.schemas.operations import Problem


@with_config(STRICT)
class Coefficient(TypedDict):
    """An estimate in log-odds. A limit or test that did not converge is null, with a warning."""

    name: str
    """Such as `(Intercept)`, `income`, `grade[B]` or `income:grade[B]`."""
    feature: str | None
    """Null for the intercept. An interaction joins its features with colons."""
    level: str | None
    """Null for a number. An interaction joins its levels with colons."""
    estimate: float
    std_error: float
    ci_lower: float | None
    ci_upper: float | None
    statistic: float | None
    """Chi-square with one degree of freedom, for the coefficient being zero."""
    p_value: float | None
    odds_ratio: float | None
    """The exponential of the estimate; null where that overflows."""


@with_config(STRICT)
class JointTest(TypedDict):
    """A test that several coefficients are all zero."""

    name: str
    """`(Model)` for all but the intercept, or else the feature or interaction."""
    feature: str | None
    """Null for the whole model."""
    df: int
    """The number of coefficients tested."""
    statistic: float | None
    p_value: float | None


@with_config(STRICT)
class FitSummary(TypedDict):
    """The size of the fit and how it ended."""

    log_likelihood: float
    """Without the binomial coefficient."""
    penalized_log_likelihood: float
    """The log-likelihood plus half the log-determinant of X'WX, in the caller's units."""
    iterations: int
    score_norm: float
    """The size of the adjusted score at the end; zero at a maximum."""
    rows: int
    """The rows of the table."""
    rows_used: int
    """Those that have trials and were not dropped."""
    rows_dropped: int
    """Those left out for missing cells."""
    events_dropped: float
    """The weighted events of the dropped rows."""
    trials: float
    """The weighted trials that were fitted."""
    observed_events: float
    expected_events: float


@with_config(STRICT)
class SeparationSummary(TypedDict):
    """Whether the features predict some outcomes perfectly, so that an ordinary fit diverges."""

    status: Literal["none", "quasi_complete", "complete"]
    diverging: dict[str, Literal["+inf", "-inf", "either"]]
    """Each coefficient whose ordinary estimate is not finite, and which way it goes."""
    rows: RowNumbers
    """The rows predicted perfectly."""
    causes: list[str]
    """Such as `addr_state = VT: 0 events in 16 trials`."""


@with_config(STRICT)
class CalibratedCoefficient(TypedDict):
    """An estimate after calibration."""

    name: str
    feature: str | None
    level: str | None
    estimate: float
    std_error: float


@with_config(STRICT)
class CalibrationSummary(TypedDict):
    """The calibrated fit, which is the one that the model document scores with."""

    method: Literal["flic", "flac", "target_rate"]
    coefficients: list[CalibratedCoefficient]
    probabilities: FloatsOrNulls
    """One per input row."""
    expected_events: float


@with_config(STRICT)
class FitResponse(TypedDict):
    """A Firth fit. Only `calibration` and `model` reflect a calibration."""

    coefficients: list[Coefficient]
    tests: list[JointTest]
    """Of the whole model, and of each feature or interaction that has several coefficients."""
    covariance: Matrix
    """The inverse of X'WX, in the order of `coefficients`."""
    fit: FitSummary
    fitted_probabilities: FloatsOrNulls
    """One per input row; null for a row that a warning says was left out."""
    leverages: FloatsOrNulls
    """One per input row; null for a dropped row. They sum to the number of coefficients."""
    separation: SeparationSummary
    calibration: NotRequired[CalibrationSummary]
    warnings: list[Notice]
    model: ModelDocument


@with_config(STRICT)
class Segment(TypedDict):
    """One value of `segment_by`, with either its fit or its problem."""

    segment: str | None
    """The value as text; null for the rows where it is missing."""
    rows: RowNumbers
    """The segment's rows in the whole table. Row i in `result` is the table's `rows[i]`."""
    result: NotRequired[FitResponse]
    problem: NotRequired[Problem]
    """The error that the segment would get alone, with `rows` numbered as in the whole table."""


@with_config(STRICT)
class SegmentsResponse(TypedDict):
    """One model for each value of a column."""

    segments: list[Segment]
    """In the order of their values, with the missing value last."""
    warnings: list[Notice]
    """About the column that splits the table."""
