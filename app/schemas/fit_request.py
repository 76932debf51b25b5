"""The request to fit a model."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator
from typing_extensions import TypeAliasType

from app.schemas.base import (
    ColumnName,
    ConfidenceLevel,
    Options,
    Probability,
    check_increasing,
    example,
)
from app.schemas.table import TableData, TableOptions

MAX_INTERACTION_ORDER = 5


def level_text(value: Any) -> Any:
    """Name a number or a truth value by its shortest text; leave anything else as it is."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return repr(value + 0).removesuffix(".0")
    return value


LevelValue = TypeAliasType(
    "LevelValue",
    Annotated[
        str,
        BeforeValidator(level_text),
        WithJsonSchema(
            {
                "description": "A value of a column. Case and padding do not count; 1 is 1.0.",
                "anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}],
            }
        ),
    ],
)
Interaction = Annotated[list[ColumnName], Field(min_length=2, max_length=MAX_INTERACTION_ORDER)]


class Outcome(Options):
    """What is modelled: `column` for one trial a row, or `events` and `trials` for groups."""

    column: ColumnName | None = Field(default=None, examples=["status"])
    """The column that holds each row's outcome."""
    event: LevelValue | None = None
    """The value being modelled. It may be left out only for 0/1 or true/false."""
    events: ColumnName | None = None
    """The column that counts each group's events."""
    trials: ColumnName | None = None
    """The column that counts each group's trials."""
    event_is: Literal["bad", "good"] | None = None
    """Whether the event is bad or good for the lender. Points and reasons need it."""

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        is_individual = self.column is not None and self.events is None and self.trials is None
        is_grouped = self.column is None and self.event is None
        if is_individual or (is_grouped and None not in (self.events, self.trials)):
            return self
        raise ValueError("give either `column` (with `event`), or both `events` and `trials`")


class Encoding(Options):
    """How one feature becomes coefficients."""

    type: Literal["numeric", "categorical"] | None = None
    """By default numbers are numeric and text is categorical."""
    reference: LevelValue | None = None
    """The level or bin that the others are compared with. By default, the one with most trials."""
    levels: list[LevelValue] | None = Field(default=None, max_length=10_000)
    """The levels allowed, in the order wanted. Any other value counts as unseen."""
    breaks: Annotated[list[float] | None, AfterValidator(check_increasing)] = Field(
        default=None, max_length=10_000, examples=[[25, 40, 60]]
    )
    """Cut a number into bins `[a, b)`. The first and the last bin are open-ended."""
    special_values: list[float] | None = Field(default=None, max_length=100, examples=[[-999]])
    """Codes that are not amounts. Each gets a coefficient of its own."""
    transform: Literal["log", "log1p"] | None = None
    """Fit the natural logarithm of the number, or of one plus the number."""
    missing: Literal["error", "level", "drop"] = "error"
    """Refuse missing cells, give them a coefficient, or leave their rows out."""
    unseen: LevelValue | None = None
    """`error` (the default), or the level to score a value as when the fit never saw it."""


class CalibrationOptions(Options):
    """A correction for the lean of Firth's probabilities towards one half."""

    method: Literal["flic", "flac", "target_rate"]
    """`flic` refits the intercept, `flac` every coefficient; `target_rate` shifts the intercept."""
    target_rate: Probability | None = Field(default=None, examples=[0.03])
    """The mean probability wanted on the training rows. Only for the method `target_rate`."""

    @model_validator(mode="after")
    def _has_rate_if_needed(self) -> Self:
        if (self.method == "target_rate") != (self.target_rate is not None):
            raise ValueError("give `target_rate` with the method `target_rate`, and with no other")
        return self


class FitOptions(TableOptions):
    """Everything in a fit request but the table."""

    outcome: Outcome
    features: list[ColumnName] = Field(examples=[["income", "grade"]])
    """The columns to fit. They are never guessed; `[]` fits the intercept alone."""
    encoding: dict[str, Encoding] | None = None
    """By feature, where the defaults do not suit."""
    interactions: list[Interaction] | None = Field(default=None, examples=[[["income", "grade"]]])
    """Products of features. Each name must also be in `features`."""
    intercept: bool = True
    """Without an intercept, the first categorical feature gets a coefficient for every level."""
    weights: ColumnName | None = None
    """A column of frequencies, never rescaled: 2 means the row twice."""
    offset: ColumnName | None = None
    """A column added to the log-odds. It is required wherever the model scores."""
    inference: Literal["profile", "wald"] = "profile"
    """Profile penalised likelihood limits with likelihood-ratio tests, or Wald's."""
    confidence_level: ConfidenceLevel = 0.95
    """The coverage of the limits."""
    calibration: CalibrationOptions | None = None


class FitRequest(FitOptions):
    """A table, and the model to fit to it."""

    model_config = example(
        {"data": {"repaid": [1, 1, 1, 1, 1]}, "outcome": {"column": "repaid"}, "features": []}
    )

    data: TableData


class SegmentsOptions(FitOptions):
    """Everything in a request to fit segments but the table."""

    segment_by: ColumnName
    """One model is fitted for each value of this column. Missing cells form a segment too."""


class SegmentsRequest(SegmentsOptions):
    """A table, the column that splits it, and the model to fit to each part."""

    model_config = example(
        {
            "data": {"repaid": [1, 1, 0, 1, 1], "branch": ["a", "a", "a", "b", "b"]},
            "outcome": {"column": "repaid"},
            "features": [],
            "segment_by": "branch",
        }
    )

    data: TableData
