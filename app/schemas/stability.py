"""The request to compare new applicants with the training population, and its answer."""

from pydantic import with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT, Notice
from app.schemas.model import IncomingModel
from app.schemas.score import PinnedOptions
from app.schemas.table import TableData


class NamedStabilityOptions(PinnedOptions):
    """Everything in a request about a model that the service holds, but the table."""


class NamedStabilityRequest(NamedStabilityOptions):
    """Applicants to compare with those that a model of the service was fitted on."""

    data: TableData


class StabilityOptions(NamedStabilityOptions):
    """Everything in a request to compare but the table."""

    model: IncomingModel


class StabilityRequest(StabilityOptions):
    """A model document, and new applicants. Their outcomes are not needed."""

    data: TableData


@with_config(STRICT)
class BinShares(TypedDict):
    """The share of the applicants that fall in one bin."""

    level: str
    """A level, a range, or one of `(missing)`, `(unseen)` and `(invalid)`."""
    then: float
    """In the training data."""
    now: float
    psi: float
    """This bin's part of the index."""


@with_config(STRICT)
class Shift(TypedDict):
    """How far a distribution has moved since the fit."""

    psi: float | None
    """The population stability index. It is null if no applicant could be counted."""
    p_value: float | None
    """The chance of so large an index between samples of these sizes from one population."""
    bins: list[BinShares]


@with_config(STRICT)
class FeatureShift(Shift):
    """How far one feature's distribution has moved since the fit."""

    feature: str


@with_config(STRICT)
class StabilityResponse(Shift):
    """The shift of the score, in bins of its probability, and that of each feature."""

    model_id: str
    trials: float
    """The applicants in `data`: its rows, or the sum of the model's trials or weights."""
    scored_trials: float
    """Those that the model can score. The score's bins hold only these."""
    features: list[FeatureShift]
    warnings: list[Notice]
