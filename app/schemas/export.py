"""The requests for a model as SQL or as a scorecard, and their answers."""

from typing import Literal, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT, Options
from app.schemas.model import IncomingModel
from app.schemas.score import KeptColumns, PointsOptions

Dialect = Literal[
    "sqlite", "postgres", "duckdb", "mysql", "bigquery", "snowflake", "databricks", "trino"
]


class SqlRequest(Options):
    """A model document, and the database table that it is to score."""

    model: IncomingModel
    table: str = Field(min_length=1, max_length=1000)
    """The table's name exactly as the database spells it. It is quoted whole, dots included."""
    table_schema: str | None = Field(None, min_length=1, max_length=1000)
    """The schema or data set that holds the table, if it is not the default one."""
    dialect: Dialect
    """The database that will run the query."""
    keep: KeptColumns | None = None
    """The table's columns to select before the scores, such as a loan id; else all of them."""
    points: PointsOptions | None = None
    """Select `points` too, on this scale."""


@with_config(STRICT)
class SqlResponse(TypedDict):
    """The model as a query."""

    model_id: str
    sql: str
    """A SELECT of the kept columns, `probability` and any `points`.

    The scores are NULL for a row that the service would refuse.
    """


class ScorecardRequest(Options):
    """A model document, and the scale of its points."""

    model: IncomingModel
    points: PointsOptions


@with_config(STRICT)
class Attribute(TypedDict):
    """One line of a scorecard: a level or bin, or the amounts of an unbinned number."""

    feature: str
    level: str | None
    """Null for the amounts of an unbinned number."""
    members: NotRequired[list[str]]
    """What a group or `(other)` holds."""
    takes_unseen: NotRequired[bool]
    """True for the level whose points go to values that the fit never saw."""
    is_thin: NotRequired[bool]
    """True for a level that is separated or has very few trials, so its points are uncertain."""
    trials: float | None
    """In the training data. An offset has null."""
    events: float | None
    points: float | None
    """Null for an unbinned number, whose points are points_per_unit * (amount - origin)."""
    points_per_unit: NotRequired[float]
    origin: NotRequired[float]
    transform: NotRequired[Literal["log", "log1p"]]
    """The amount is then the natural logarithm of the value, or of 1 plus the value."""


@with_config(STRICT)
class ScorecardResponse(TypedDict):
    """An applicant's points are `base_points` plus those of one attribute of each feature."""

    model_id: str
    rounding: Literal["total", "attribute"]
    """With `attribute`, every part is a whole number. With `total`, only the sum is rounded."""
    base_points: float
    attributes: list[Attribute]
