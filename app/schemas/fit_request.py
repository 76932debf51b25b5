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
)
from app.schemas.table import TableData, TableOptions

MAX_INTERACTION_ORDER = 5
MAX_OUTCOME_VALUES = 100
MAX_LISTED_LEVELS = 10_000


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
        Field(max_length=1000),
        BeforeValidator(level_text),
        WithJsonSchema(
            {
                "description": "A value of a column. Case and padding do not count; 1 is 1.0.",
                "anyOf": [
                    {"type": "string", "maxLength": 1000},
                    {"type": "number"},
                    {"type": "boolean"},
                ],
            }
        ),
    ],
)


def one_or_many(description: str) -> WithJsonSchema:
    # Free-form on purpose: generators turn a union with an array into Java that does not compile.
    return WithJsonSchema({"description": description})


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


OutcomeValues = Annotated[
    list[LevelValue],
    Field(min_length=1, max_length=MAX_OUTCOME_VALUES),
    BeforeValidator(_as_list),
    one_or_many("A value of the outcome, or a list of them."),
]
UndecidedValues = Annotated[
    list[LevelValue | None],
    Field(max_length=MAX_OUTCOME_VALUES),
    BeforeValidator(_as_list),
    one_or_many("A value of the outcome, or a list in which null is a blank."),
]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Group = Annotated[list[LevelValue], Field(min_length=1, max_length=MAX_LISTED_LEVELS)]
Interaction = Annotated[list[ColumnName], Field(min_length=2, max_length=MAX_INTERACTION_ORDER)]


class Outcome(Options):
    """What is modelled: `column` for one trial a row, or `events` and `trials` for groups."""

    column: ColumnName | None = None
    """The column that holds each row's outcome."""
    event: OutcomeValues | None = None
    """The value being modelled, or several. It may be left out only for 0/1 or true/false."""
    non_event: OutcomeValues | None = None
    """The values that are not the event. Without it, the column may hold one other value."""
    undecided: UndecidedValues | None = None
    """Values, such as `Current`, whose rows are left out and counted. A null in it is a blank."""
    events: ColumnName | None = None
    """The column that counts each group's events."""
    trials: ColumnName | None = None
    """The column that counts each group's trials."""
    event_is: Literal["bad", "good"] | None = None
    """Whether the event is bad or good for the lender. Points and reasons need it."""

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        is_individual = self.column is not None and self.events is None and self.trials is None
        is_grouped = self.column is None and not (self.event or self.non_event or self.undecided)
        if not is_individual and not (is_grouped and None not in (self.events, self.trials)):
            raise ValueError("give either `column` (with `event`), or both `events` and `trials`")
        if self.non_event and not self.event:
            raise ValueError("give `event` with `non_event`")
        return self


class Encoding(Options):
    """How one feature becomes coefficients."""

    type: Literal["numeric", "categorical"] | None = None
    """By default numbers are numeric and text is categorical."""
    reference: LevelValue | None = None
    """The level or bin that the others are compared with. By default, the one with most trials."""
    levels: list[LevelValue] | None = Field(default=None, max_length=MAX_LISTED_LEVELS)
    """The levels allowed, in the order wanted. Any other value counts as unseen."""
    breaks: Annotated[list[float] | None, AfterValidator(check_increasing)] = Field(
        default=None, max_length=MAX_LISTED_LEVELS
    )
    """Cut a number into bins `[a, b)`. The first and the last bin are open-ended."""
    bins: int | None = Field(default=None, ge=2, le=100)
    """Cut a number into this many bins of about equal trials, at round numbers."""
    groups: dict[Name, Group] | None = Field(default=None, max_length=MAX_LISTED_LEVELS)
    """Each list becomes one level. It may hold levels, bins, special values and `(missing)`."""
    min_trials: float | None = Field(default=None, gt=0)
    """Levels with fewer trials become `(other)`, which also takes levels that the fit never saw."""
    special_values: list[float] | None = Field(default=None, max_length=100)
    """Codes that are not amounts. Each gets a coefficient of its own."""
    transform: Literal["log", "log1p"] | None = None
    """Fit the natural logarithm of the number, or of one plus the number."""
    missing: Literal["error", "level", "drop"] = "error"
    """Refuse missing cells, give them a coefficient, or leave their rows out."""
    unseen: LevelValue | None = None
    """`error` (the default), or the level to score a value as when the fit never saw it."""

    @model_validator(mode="after")
    def _is_cut_one_way(self) -> Self:
        if self.bins and self.breaks:
            raise ValueError("give either `bins` or `breaks`")
        return self


class CalibrationOptions(Options):
    """A correction for the lean of Firth's probabilities towards one half."""

    method: Literal["none", "flic", "flac", "target_rate"]
    """`flic` refits the intercept, and `flac` every coefficient. `target_rate` shifts the
    intercept. With `none`, the model scores with the plain Firth fit."""
    target_rate: Probability | None = None
    """The mean probability wanted on the training rows. Only for the method `target_rate`."""

    @model_validator(mode="after")
    def _has_rate_if_needed(self) -> Self:
        if (self.method == "target_rate") != (self.target_rate is not None):
            raise ValueError("give `target_rate` with the method `target_rate`, and with no other")
        return self


class JointTestOptions(Options):
    """A test that every coefficient which involves some features is zero."""

    name: Name
    features: list[ColumnName] = Field(min_length=1)
    """Names from `features`. The coefficients of their interactions are tested too."""


class ContrastOptions(Options):
    """A weighted sum of coefficients, such as the difference between two levels."""

    name: Name
    coefficients: dict[str, float]
    """The multiplier of each coefficient, by its name in the response."""

    @model_validator(mode="after")
    def _is_not_zero(self) -> Self:
        if not any(self.coefficients.values()):
            raise ValueError("give at least one coefficient a multiplier other than 0")
        return self


class ValidationOptions(Options):
    """Repeated cross-validation of the whole recipe, stratified by the outcome."""

    folds: int = Field(default=5, ge=2, le=100)
    """Into how many parts the trials are split. Each is held out in turn."""
    repeats: int = Field(default=10, ge=1, le=100)
    """How many times they are split anew."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same seed gives the same splits."""


def _check_names(entries: list[JointTestOptions] | list[ContrastOptions] | None) -> Any:
    if entries and len({entry.name for entry in entries}) < len(entries):
        raise ValueError("give each entry a `name` of its own")
    return entries


class FitOptions(TableOptions):
    """Everything in a fit request but the table."""

    outcome: Outcome
    features: list[ColumnName]
    """The columns to fit. They are never guessed; `[]` fits the intercept alone."""
    encoding: dict[str, Encoding] | None = None
    """By feature, where the defaults do not suit."""
    interactions: list[Interaction] | None = None
    """Products of features. Each name must also be in `features`."""
    intercept: bool = True
    """Without an intercept, the first categorical feature gets a coefficient for every level."""
    weights: ColumnName | None = None
    """A column that says how much each row counts."""
    weights_are: Literal["frequencies", "sampling"] | None = None
    """`frequencies`: 2 means the row twice. `sampling`: the row stands for 2 of the population.
    Without it, weights are frequencies, and those that plainly are not are refused."""
    cluster: ColumnName | None = None
    """A column, such as a borrower or a year, whose rows of one value are not independent."""
    offset: ColumnName | None = None
    """A column added to the log-odds. It is required wherever the model scores."""
    inference: Literal["profile", "wald"] = "profile"
    """Profile penalised likelihood limits with likelihood-ratio tests, or Wald's."""
    confidence_level: ConfidenceLevel = 0.95
    """The coverage of the limits."""
    calibration: CalibrationOptions | None = None
    """How the model scores. By default `flic` where that exists, and otherwise `none`."""
    tests: Annotated[list[JointTestOptions] | None, AfterValidator(_check_names)] = Field(
        default=None, max_length=100
    )
    """More joint tests than those of the whole model and of each feature."""
    contrasts: Annotated[list[ContrastOptions] | None, AfterValidator(_check_names)] = Field(
        default=None, max_length=100
    )
    """Weighted sums of coefficients, each reported with its limits and its test."""
    validation: ValidationOptions | None = None
    """Cross-validate the model. `{}` takes five folds, ten times."""

    @model_validator(mode="after")
    def _has_weights_if_described(self) -> Self:
        if self.weights_are is not None and self.weights is None:
            raise ValueError("give `weights` with `weights_are`")
        return self


class FitRequest(FitOptions):
    """A table, and the model to fit to it."""

    data: TableData


class SegmentsOptions(FitOptions):
    """Everything in a request to fit segments but the table."""

    segment_by: ColumnName
    """One model is fitted for each value of this column. Missing cells form a segment too."""


class SegmentsRequest(SegmentsOptions):
    """A table, the column that splits it, and the model to fit to each part."""

    data: TableData
