"""The request to score applicants, and its answer."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

import orjson
from pydantic import AfterValidator, Field, with_config
from typing_extensions import TypedDict

from app.schemas.base import (
    STRICT,
    ColumnName,
    ConfidenceLevel,
    FloatsOrNulls,
    Notice,
    Options,
    RowNumbers,
)
from app.schemas.model import IncomingModel, ModelOutcome
from app.schemas.table import TableData, TableOptions


def _check_distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("list each column once")
    return names


KeptColumns = Annotated[list[ColumnName], Field(max_length=1000), AfterValidator(_check_distinct)]


class PointsOptions(Options):
    """A scorecard's scale. More points always mean a safer applicant."""

    base: float = Field(ge=-1e6, le=1e6)
    """The points of an applicant whose odds are `good_to_bad_odds`."""
    good_to_bad_odds: float = Field(gt=0)
    """Good outcomes for each bad one, at `base` points."""
    points_to_double_odds: float = Field(gt=0, le=1e6)
    """The points gained each time the odds of a good outcome double."""
    rounding: Literal["total", "attribute"] = "total"
    """Round the total once, or add up the whole numbers of the scorecard's attributes."""


class ReasonsOptions(Options):
    """The features that count most against each applicant."""

    top: int = Field(4, ge=1, le=1000)
    """The most reasons to give for a row."""
    baseline: TableData | None = None
    """Applicants to compare with, such as those just above a cut-off; else the training mean."""


class PinnedOptions(TableOptions):
    """A request that may insist on one model."""

    model_id: str | None = Field(None, max_length=100)
    """The `id` of the model that was approved. Any other model is refused with status 409."""


class NamedScoreOptions(PinnedOptions):
    """What to return beside the probabilities."""

    keep: KeptColumns | None = None
    """Columns of `data` to return as they were sent, such as a loan id."""
    points: PointsOptions | None = None
    reasons: ReasonsOptions | None = None
    confidence_level: ConfidenceLevel | None = None
    """Ask for limits of each probability, with this coverage."""
    invalid_rows: Literal["error", "skip"] = "error"
    """Refuse the request for a row that cannot be scored, or give it null and a row error."""
    row_warnings: bool = False
    """Say for each row which warnings concern it."""


class NamedScoreRequest(NamedScoreOptions):
    """Applicants to score with a model that the service holds."""

    data: TableData


class ScoreOptions(NamedScoreOptions):
    """Everything in a request to score but the table."""

    model: IncomingModel


class ScoreRequest(ScoreOptions):
    """A model document, and applicants to score with it."""

    data: TableData


@with_config(STRICT)
class Reason(TypedDict):
    """A feature that counts against the applicant."""

    feature: str
    level: str | None
    """The applicant's level or bin, such as `(missing)`; null for an unbinned number's amount."""
    contribution: Annotated[float, Field(gt=0)]
    """What it adds to the log-odds of the bad outcome, over the baseline."""


@with_config(STRICT)
class RowError(TypedDict):
    """The first reason why a row was not scored."""

    code: str
    detail: str
    columns: list[str]


@with_config(STRICT)
class OutOfRange(TypedDict):
    """The rows whose value of a feature lies beyond all those that the model was fitted on."""

    feature: str
    minimum: float
    maximum: float
    rows: RowNumbers


# Reasons are encoded in bulk, since a million rows of small objects would be slow to build.
if TYPE_CHECKING:
    Reasons = list[orjson.Fragment]
else:
    Reasons = list[list[Reason] | None]


@with_config(STRICT)
class ScoreResponse(TypedDict):
    """The scores, one entry per input row. A skipped row has null, and an entry in `row_errors`."""

    model_id: str
    outcome: ModelOutcome
    """As in the model: it says which event the probabilities are of."""
    calibration: str | None
    """As in the model."""
    kept: NotRequired[dict[str, list[Any]]]
    """The columns named in `keep`."""
    probabilities: FloatsOrNulls
    """Of the model's event."""
    log_odds: FloatsOrNulls
    points: NotRequired[list[int | None]]
    reasons: NotRequired[Reasons]
    """Adverse ones only, the strongest first."""
    ci_lower: NotRequired[FloatsOrNulls]
    """The lower limit of the probability."""
    ci_upper: NotRequired[FloatsOrNulls]
    """The upper limit of the probability."""
    row_errors: NotRequired[list[RowError | None]]
    """With `invalid_rows: skip`; null for a row that was scored."""
    row_warnings: NotRequired[list[str | None]]
    """The code of each warning about the row, and its features; null for a row with none."""
    out_of_range: list[OutOfRange]
    """One entry for each feature that has values outside its training range."""
    warnings: list[Notice]
