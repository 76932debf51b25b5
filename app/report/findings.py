"""Everything that a report says, before it is worded or drawn."""

from typing import NamedTuple

from app.design.feature import Floats
from app.report.effects import Term
from app.report.influence import Influence
from app.report.numbering import Numbering
from app.report.profiles import Profile
from app.schemas.export import ScorecardResponse
from app.schemas.fit_response import FitResponse
from app.schemas.report import ReportOptions


class Performance(NamedTuple):
    """How well the model ranks and predicts its own training rows."""

    auc: float
    ks: float
    brier: float
    log_loss: float
    roc: tuple[Floats, Floats]
    edges: Floats
    """Of the bands of probability, from 0 to 1. The remaining fields have one entry a band."""
    trials: Floats
    observed: Floats
    expected: Floats


class Findings(NamedTuple):
    """A part that would mean nothing for this fit is empty or None."""

    options: ReportOptions
    response: FitResponse
    numbering: Numbering
    scorecard: ScorecardResponse | None
    effects: list[Term]
    profiles: list[Profile]
    performance: Performance | None
    influence: Influence | None
