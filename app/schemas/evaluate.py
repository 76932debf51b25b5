"""The request to validate a model on known outcomes, and its answer."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, with_config
from typing_extensions import TypedDict

from app.schemas.base import (
    STRICT,
    ColumnName,
    ConfidenceLevel,
    Notice,
    Probability,
    check_increasing,
)
from app.schemas.fit_request import Outcome
from app.schemas.fit_response import Metrics
from app.schemas.model import IncomingModel
from app.schemas.score import PinnedOptions
from app.schemas.table import TableData


class NamedEvaluateOptions(PinnedOptions):
    """How to read the outcomes, and what to measure."""

    outcome: Outcome | None = None
    """Left out, it is as in the fit."""
    weights: ColumnName | None = None
    """A column of weights. Left out, it is as in the fit; null means no weights."""
    weights_are: Literal["frequencies", "sampling"] | None = None
    """As in a fit request. Left out, it is as in the fit if the column of weights is."""
    cluster: ColumnName | None = None
    """A column whose rows are not independent. Left out, it is as in the fit; null means none."""
    grades: Annotated[list[Probability] | None, AfterValidator(check_increasing)] = Field(
        None, max_length=1000
    )
    """Probabilities that cut the rows into grades `[a, b)`. By default, the deciles of trials."""
    confidence_level: ConfidenceLevel = 0.95
    """The coverage of the limits of the AUC."""
    invalid_rows: Literal["error", "skip"] = "error"
    """Refuse the request for a row that cannot be scored, or leave the row out with a warning."""


class NamedEvaluateRequest(NamedEvaluateOptions):
    """A table with outcomes, on which to measure a model that the service holds."""

    data: TableData


class EvaluateOptions(NamedEvaluateOptions):
    """Everything in a request to evaluate but the table."""

    model: IncomingModel


class EvaluateRequest(EvaluateOptions):
    """A model document and a table with outcomes, named as in the fit unless `outcome` is given."""

    data: TableData


@with_config(STRICT)
class Grade(TypedDict):
    """The rows whose probability is at least `lower` and below `upper`."""

    lower: float
    upper: float
    trials: float
    events: float
    mean_probability: float | None
    """Null for a grade with no trials."""
    jeffreys_p_value: float | None
    """Small when the model gives the event too low a probability in this grade."""


@with_config(STRICT)
class EvaluateResponse(Metrics):
    """How well the model ranks and how well it is calibrated, with every trial counted once."""

    model_id: str
    auc_ci_lower: float | None
    """Null without two trials of each outcome."""
    auc_ci_upper: float | None
    trials: float
    jeffreys_p_value: float
    """For the whole table. Small if the model expects too few events, and near 1 if too many."""
    grades: list[Grade]
    warnings: list[Notice]
