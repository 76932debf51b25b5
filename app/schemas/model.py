"""The model document. Every later release must score one of any version identically.

Version 2 adds fields to version 1 and changes none, so one schema reads both.
Order matters only in lists, and a null means the same as an absent field, so the document
survives any JSON library.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BeforeValidator, Field, with_config
from typing_extensions import TypedDict

from app.errors import InvalidError
from app.schemas.base import STRICT, Matrix
from app.schemas.fit_request import one_or_many
from app.schemas.table import ColumnReading

FORMAT_VERSION = 2
FIRST_VERSION = 1

Count = Annotated[float, Field(ge=0)]


@with_config(STRICT)
class ModelOutcome(TypedDict):
    """The outcome as the fit request gave it."""

    column: NotRequired[str | None]
    event: NotRequired[
        Annotated[str | list[str], one_or_many("The event, or a list if it has several values.")]
        | None
    ]
    non_event: NotRequired[list[str] | None]
    undecided: NotRequired[list[str] | None]
    """Empty text stands for a blank."""
    events: NotRequired[str | None]
    trials: NotRequired[str | None]
    event_is: NotRequired[Literal["bad", "good"] | None]


@with_config(STRICT)
class ModelGroup(TypedDict):
    """A level that stands for several: a group that the request listed, or `(other)`."""

    name: str
    members: list[str]
    """Categories, bins, special values or `(missing)`."""


@with_config(STRICT)
class ModelFeature(TypedDict):
    """How a cell of one column is read, when fitting, when scoring and in SQL."""

    name: str
    type: Literal["numeric", "binned", "categorical"]
    missing: Literal["error", "level", "drop"]
    levels: list[str]
    """The levels that had trials: categories, bins, special values, `(missing)` and groups."""
    groups: NotRequired[list[ModelGroup] | None]
    breaks: list[float]
    """Where a binned feature is cut."""
    special_values: list[float]
    transform: NotRequired[Literal["log", "log1p"] | None]
    fill: NotRequired[float | None]
    """A numeric feature's amount on the rows of its levels: the training mean, once transformed."""
    reference: NotRequired[str | None]
    """The level that the others are compared with."""
    unseen: NotRequired[str | None]
    """The level that stands in for one the fit never saw. Without it such a row is refused."""
    minimum: NotRequired[float | None]
    """The least training value, before any transform and apart from special values."""
    maximum: NotRequired[float | None]
    """The greatest training value, likewise."""


@with_config(STRICT)
class ModelFactor(TypedDict):
    """A feature's number or, with `level`, 1 for rows of that level and 0 for the rest."""

    feature: str
    level: NotRequired[str | None]


@with_config(STRICT)
class ModelCoefficient(TypedDict):
    """One column of the design matrix, and its estimate."""

    name: str
    factors: list[ModelFactor]
    """The column is their product. The intercept has none."""
    estimate: float
    """Calibrated, if the model is. Levels that share a coefficient each have their part of it."""
    mean: float
    """The column's mean over the training trials."""
    origin: float
    """A value to measure the column from, near its training values if those are far from 0."""


@with_config(STRICT)
class Histogram(TypedDict):
    """The training trials in bins `[a, b)` of a number. The first and last are open-ended."""

    breaks: Annotated[list[float], Field(max_length=100)]
    trials: list[Count]


@with_config(STRICT)
class FeatureTraining(TypedDict):
    """What the fit saw of one feature. The lists of numbers follow the feature's `levels`."""

    trials: list[Count]
    """A numeric feature has one more entry, for its ordinary amounts."""
    events: list[Count]
    amounts: NotRequired[Histogram | None]
    """Of a numeric feature, before any transform and apart from missing and special cells."""
    dropped_trials: NotRequired[Count | None]
    """The trials that were left out of the fit and lack this feature."""
    stand_in_trials: NotRequired[Count | None]
    """The trials of the `unseen` level whose own value is none of the declared levels."""
    thin_levels: list[str]
    """The levels that are separated, or nearly so, or have very few trials."""
    excess_variance: list[float]
    """By how much Wald's variance of a level's log-odds exceeds that of its profile."""
    skew: list[float]
    """How lopsided the profile of a level's log-odds is."""


@with_config(STRICT)
class SharedTerm(TypedDict):
    """A level, whose indicator is taken `multiplier` times."""

    feature: str
    level: str
    multiplier: float


@with_config(STRICT)
class SharedLevels(TypedDict):
    """Levels that share a coefficient, since their terms sum to zero in every training row."""

    terms: Annotated[list[SharedTerm], Field(min_length=1)]
    """The first is the level that had no coefficient of its own in the fit."""


@with_config(STRICT)
class ModelTraining(TypedDict):
    """Totals over the training trials, for scorecards, stability and the limits of a score."""

    trials: Annotated[float, Field(gt=0)]
    events: Count
    sample_size: Annotated[float, Field(gt=0)]
    """The trials or, with sampling weights, their effective number."""
    log_odds: Histogram
    """Of the model's own scores."""
    features: list[FeatureTraining]
    """In the order of `encoding`."""
    excess_variance: float
    """As for a level, but of the whole table."""
    skew: float
    design_effect: Annotated[float, Field(ge=1)]
    """By how much clusters or sampling weights widened the covariance, on average."""
    degrees_of_freedom: NotRequired[Annotated[float, Field(gt=0)] | None]
    """Of Student's t, for the limits of a clustered model."""
    shared: NotRequired[list[SharedLevels] | None]


@with_config(STRICT)
class ModelDocument(TypedDict):
    """All that is needed to score. Send it back unchanged."""

    format_version: Annotated[int, Field(ge=FIRST_VERSION, le=FORMAT_VERSION)]
    id: str
    """A SHA-256 hash of everything else in the document."""
    service_version: str
    data_hash: str
    """A hash of the cells of the columns that the fit used."""
    request_hash: str
    """A hash of the other fields of the fit request."""
    outcome: ModelOutcome
    weights: NotRequired[str | None]
    weights_are: NotRequired[Literal["frequencies", "sampling"] | None]
    cluster: NotRequired[str | None]
    offset: NotRequired[str | None]
    """The column added to the log-odds."""
    calibration: NotRequired[Literal["flic", "flac", "target_rate"] | None]
    """The method that was applied. Without one, the model scores with the plain Firth fit."""
    reading: NotRequired[dict[str, ColumnReading] | None]
    """By column, what gave the cells their values. Applicants are read in the same way."""
    encoding: list[ModelFeature]
    coefficients: list[ModelCoefficient]
    log_odds_at_origin: float
    """Scores are this plus the sum of estimate * (column - origin), which loses no digits."""
    covariance: Matrix
    """In the order of `coefficients`. It allows for clusters and sampling weights."""
    covariance_root: Matrix
    """R, with covariance = R R'. Intervals use it, as it keeps its digits for far-off columns."""
    training: NotRequired[ModelTraining | None]
    """A document of version 1 has none."""


def _refuse_other_versions(document: Any) -> Any:
    # Checked first, or a later format would be reported as a heap of unknown fields.
    if not isinstance(document, dict) or "format_version" not in document:
        return document
    for version in range(FIRST_VERSION, FORMAT_VERSION + 1):
        if document["format_version"] == version:
            return {**document, "format_version": version}  # Some libraries write 1 as 1.0.
    raise InvalidError(
        "unsupported_model_version",
        f"This service reads models of format_version {FIRST_VERSION} to {FORMAT_VERSION}. "
        "Send the document to the release that fitted it, or fit the model again here.",
    )


IncomingModel = Annotated[ModelDocument, BeforeValidator(_refuse_other_versions)]
