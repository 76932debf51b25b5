"""The request to validate a model on known outcomes, and its answer."""

from typing import Annotated

from pydantic import AfterValidator, Field, with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT, ColumnName, Notice, Probability, check_increasing
from app.schemas.fit_request import Outcome
from app.schemas.model import IncomingModel
from app.schemas.table import TableData, TableOptions


class EvaluateOptions(TableOptions):
    """Everything in a request to evaluate but the table."""

    model: IncomingModel
    outcome: Outcome | None = None
    weights: ColumnName | None = None
    """A column of frequencies. Left out, it is as in the fit; null means no weights."""
    grades: Annotated[list[Probability] | None, AfterValidator(check_increasing)] = Field(
        None, max_length=1000, examples=[[0.02, 0.05, 0.1]]
    )
    """Probabilities that cut the rows into grades `[a, b)`. By default, the deciles of trials."""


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
class EvaluateResponse(TypedDict):
    """How well the model ranks and how well it is calibrated, with every trial counted once."""

    model_id: str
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
    trials: float
    observed_events: float
    expected_events: float
    grades: list[Grade]
    warnings: list[Notice]
