"""The answer to a fit."""

from typing import TYPE_CHECKING, Literal, NotRequired

import orjson
from pydantic import with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT, FloatsOrNulls, Matrix, Notice, RowNumbers
from app.schemas.model import ModelDocument
from app.schemas.operations import Problem


@with_config(STRICT)
class Estimate(TypedDict):
    """An estimate in log-odds. A limit or test that did not converge is null, with a warning."""

    name: str
    """Such as `(Intercept)`, `income`, `grade[B]` or `income:grade[B]`, or a contrast's name."""
    estimate: float
    std_error: float
    ci_lower: float | None
    ci_upper: float | None
    statistic: float | None
    """Chi-square with one degree of freedom, for the true value being zero."""
    p_value: float | None
    odds_ratio: float | None
    """The exponential of the estimate; null where that overflows."""
    design_effect: NotRequired[float]
    """With `cluster` or sampling weights: how many times larger they make the variance."""


@with_config(STRICT)
class Coefficient(Estimate):
    """The estimate for one column of the design matrix, in the plain Firth fit."""

    feature: str | None
    """Null for the intercept. An interaction joins its features with colons."""
    level: str | None
    """Null for a number. An interaction joins its levels with colons."""


@with_config(STRICT)
class JointTest(TypedDict):
    """A test that several coefficients are all zero."""

    name: str
    """`(Model)` for all but the intercept, a feature or interaction, or the name asked for."""
    feature: str | None
    """Null for the whole model, and for a test that was asked for."""
    df: int
    """The number of coefficients tested."""
    statistic: float | None
    p_value: float | None
    design_effect: NotRequired[float]
    """With `cluster` or sampling weights: what the statistic was divided by to allow for them."""


@with_config(STRICT)
class Level(TypedDict):
    """The size of one level or bin."""

    feature: str
    level: str
    trials: float
    events: float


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
    """Those left out for missing cells or an undecided outcome."""
    events_dropped: float
    """The weighted events of the dropped rows."""
    trials: float
    """The weighted trials that were fitted."""
    observed_events: float
    expected_events: float
    """By the plain Firth fit."""
    clusters: NotRequired[int]
    """With `cluster`: how many have trials."""
    weight_scale: NotRequired[float]
    """With sampling weights: what they were multiplied by. Every count is on that scale."""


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
    """One per input row. These are what the model document scores."""
    expected_events: float


@with_config(STRICT)
class Metrics(TypedDict):
    """How well a model's probabilities rank and predict outcomes."""

    auc: float | None
    """The area under the ROC curve. Like `gini` and `ks`, null if all outcomes are the same."""
    gini: float | None
    """Twice the AUC, less one."""
    ks: float | None
    """The largest gap between the score distributions of events and of non-events."""
    brier: float
    """The mean squared error of the probabilities."""
    log_loss: float
    """The mean negative log-likelihood of a trial."""
    calibration_slope: float | None
    """The slope of the outcome on the log-odds; null if it has no finite value. Below 1, the
    probabilities are too extreme."""
    observed_events: float
    expected_events: float


@with_config(STRICT)
class ValidationSummary(Metrics):
    """The metrics on held-out trials, averaged over the repeats of a cross-validation."""

    folds: int
    repeats: int
    seed: int
    spread: Metrics
    """The standard deviation of each over the repeats, which is 0 for a single repeat. It shows
    the luck of the split, not that of the sample."""
    in_sample: Metrics
    """The same for the model that scores, on the trials that it was fitted to."""


@with_config(STRICT)
class FitResponse(TypedDict):
    """A Firth fit. Only `calibration`, `validation` and `model` reflect a calibration."""

    coefficients: list[Coefficient]
    tests: list[JointTest]
    """Of the whole model, of each term that has several coefficients, then those asked for."""
    contrasts: list[Estimate]
    """Those asked for."""
    levels: list[Level]
    """Every level and bin, the reference too."""
    covariance: Matrix
    """Of `coefficients`: the inverse of X'WX, widened for `cluster` and sampling weights."""
    fit: FitSummary
    fitted_probabilities: FloatsOrNulls
    """Of the plain Firth fit. One per input row; null for a row that was left out."""
    leverages: FloatsOrNulls
    """One per input row; null for a dropped row. They sum to the number of coefficients."""
    separation: SeparationSummary
    calibration: NotRequired[CalibrationSummary]
    """Absent if the model scores with the plain Firth fit."""
    model_reproduces: Literal["calibration.probabilities", "fitted_probabilities"]
    """Which probabilities of this response `model` gives when it scores the same rows."""
    validation: NotRequired[ValidationSummary]
    """If it was asked for."""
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


# Each segment is encoded as soon as it is fitted, since its objects take far more memory.
if TYPE_CHECKING:
    Segments = list[orjson.Fragment]
else:
    Segments = list[Segment]


@with_config(STRICT)
class SegmentsResponse(TypedDict):
    """One model for each value of a column."""

    segments: Segments
    """In the order of their values, with the missing value last."""
    warnings: list[Notice]
    """About the column that splits the table."""
