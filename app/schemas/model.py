"""The model document, format version 1. Every later release must score it identically.

Order matters only in lists, and a null means the same as an absent field, so the document
survives any JSON library.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BeforeValidator, Field, with_config
from typing_extensions import TypedDict

from app.errors import InvalidError
from app.schemas.base import STRICT, Matrix

FORMAT_VERSION = 1


@with_config(STRICT)
class ModelOutcome(TypedDict):
    """The outcome as the fit request gave it."""

    column: NotRequired[str | None]
    event: NotRequired[str | None]
    events: NotRequired[str | None]
    trials: NotRequired[str | None]
    event_is: NotRequired[Literal["bad", "good"] | None]


@with_config(STRICT)
class ModelFeature(TypedDict):
    """How a cell of one column is read, when fitting, when scoring and in SQL."""

    name: str
    type: Literal["numeric", "binned", "categorical"]
    missing: Literal["error", "level", "drop"]
    levels: list[str]
    """The levels that had trials: categories, bins, special values and `(missing)`."""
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
    """Calibrated, if the fit asked for that."""
    mean: float
    """The column's mean over the training trials."""
    origin: float
    """A value to measure the column from, near its training values if those are far from 0."""


@with_config(STRICT)
class ModelDocument(TypedDict):
    """All that is needed to score. Send it back unchanged."""

    format_version: Annotated[int, Field(ge=FORMAT_VERSION, le=FORMAT_VERSION)]
    id: str
    """A SHA-256 hash of everything else in the document."""
    service_version: str
    data_hash: str
    """A hash of the cells of the columns that the fit used."""
    request_hash: str
    """A hash of the other fields of the fit request."""
    outcome: ModelOutcome
    weights: NotRequired[str | None]
    offset: NotRequired[str | None]
    """The column added to the log-odds."""
    calibration: NotRequired[Literal["flic", "flac", "target_rate"] | None]
    encoding: list[ModelFeature]
    coefficients: list[ModelCoefficient]
    log_odds_at_origin: float
    """Scores are this plus the sum of estimate * (column - origin), which loses no digits."""
    covariance: Matrix
    """In the order of `coefficients`."""
    covariance_root: Matrix
    """R, with covariance = R R'. Intervals use it, as it keeps its digits for far-off columns."""


def _refuse_other_versions(document: Any) -> Any:
    # Checked first, or a later format would be reported as a heap of unknown fields.
    if not isinstance(document, dict) or "format_version" not in document:
        return document
    if document["format_version"] != FORMAT_VERSION:
        raise InvalidError(
            "unsupported_model_version",
            f"This service reads model documents of format_version {FORMAT_VERSION} only. "
            "Send the document to the release that fitted it, or fit the model again here.",
        )
    return {**document, "format_version": FORMAT_VERSION}  # Some libraries write 1 as 1.0.


IncomingModel = Annotated[ModelDocument, BeforeValidator(_refuse_other_versions)]
