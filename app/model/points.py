"""Points: a model's log-odds on a lender's scale, as a total and as a scorecard.

The table of a scorecard, the points of a score and those of the SQL query all come from here.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from app.design.feature import TRANSFORMS, Cells, Feature, Floats
from app.design.matrix import Design, Factor
from app.errors import InvalidError
from app.model.applicants import Applicants
from app.model.prepared import PreparedModel
from app.schemas.score import PointsOptions
from app.wording import names

MOST_POINTS = 2**31 - 1
"""Points must fit the 32-bit integers of generated clients, however absurd the applicant."""

LogOdds = TypeVar("LogOdds", float, Floats)


def towards_bad(model: PreparedModel) -> float:
    """The sign that turns the log-odds of the event into those of the bad outcome."""
    event_is = model.document["outcome"].get("event_is")
    if event_is is None:
        raise InvalidError(
            "event_is_required",
            "Points and reasons depend on whether the event is bad or good, and this model does "
            'not say. Fit it again with `outcome.event_is` set to "bad" or "good".',
        )
    return 1.0 if event_is == "bad" else -1.0


def level_effects(model: PreparedModel, feature: Feature) -> Floats:
    """The estimate of each level, by code. The reference and a number's amounts have 0."""
    effects = np.zeros(feature.code_count)
    for code, level in enumerate(feature.levels):
        if (position := model.design.position.get((Factor(feature.name, level),))) is not None:
            effects[code] = model.estimates[position]
    return effects


class Scale:
    """Turns the log-odds of a model's event into points."""

    def __init__(self, model: PreparedModel, options: PointsOptions) -> None:
        self._options = options
        self._towards_bad = towards_bad(model)
        self.per_log_odds = -self._towards_bad * options.points_to_double_odds / math.log(2)

    def points(self, log_odds: LogOdds) -> LogOdds:
        """base + points_to_double_odds * log2(odds of good / good_to_bad_odds), not rounded."""
        options, good_log_odds = self._options, -self._towards_bad * log_odds
        doublings = (good_log_odds - math.log(options.good_to_bad_odds)) / math.log(2)
        return options.base + options.points_to_double_odds * doublings


class FeaturePoints(NamedTuple):
    """One feature's part of a scorecard."""

    feature: Feature
    by_level: Floats
    """The points of each of the feature's levels."""
    per_unit: float = 0.0
    origin: float = 0.0
    """An unbinned number has per_unit * (amount - origin) points, where it has no level."""

    def whole_points(self, cells: Cells) -> Floats:
        if cells.amounts is None:
            assert cells.codes is not None
            return self.by_level.take(cells.codes, mode="clip")
        points: Floats = np.rint(self.per_unit * (cells.amounts - self.origin))
        if cells.codes is not None and self.feature.levels:
            has_level = cells.codes != self.feature.amount_code
            points[has_level] = self.by_level.take(cells.codes[has_level], mode="clip")
        return points


@dataclass(frozen=True)
class Scorecard:
    """Points that add up to an applicant's: the base, and one number for each feature."""

    base: float
    """The points of an applicant with every reference level, and every number at its origin."""
    features: list[FeaturePoints]
    offset: FeaturePoints | None

    def total(self, applicants: Applicants) -> Floats:
        """Add up whole numbers. A row that cannot be scored gets a meaningless one."""
        total = np.full(applicants.row_count, self.base)
        for part in self.features:
            total += part.whole_points(applicants.cells[part.feature.name])
        if self.offset:
            total += self.offset.whole_points(Cells(applicants.offset, None))
        return total


def make_scorecard(model: PreparedModel, options: PointsOptions) -> Scorecard:
    """Split the model's points among its features, in whole numbers if the options say so."""
    scale = Scale(model, options)
    _refuse_interactions(model)

    def rounded(points: Floats) -> Floats:
        # Adding zero turns -0 into 0.
        return (np.rint(points) if options.rounding == "attribute" else points) + 0.0

    base_log_odds = model.document["log_odds_at_origin"]
    features = []
    for feature in model.design.features.values():
        effects, slope, origin = level_effects(model, feature), 0.0, 0.0
        if feature.type == "numeric":
            position = model.design.terms[feature.name,][0]
            coefficient = model.document["coefficients"][position]
            slope, origin = coefficient["estimate"], _round_origin(feature, coefficient["mean"])
            base_log_odds += slope * (origin - coefficient["origin"])
            # The rows of a number's levels are scored at the amount `fill`.
            effects = effects[:-1] + slope * ((feature.description.get("fill") or 0.0) - origin)
        by_level = rounded(scale.per_log_odds * effects)
        features.append(FeaturePoints(feature, by_level, scale.per_log_odds * slope, origin))
    offset = None
    if model.document.get("offset") is not None:
        offset = FeaturePoints(model.numeric[-1], np.empty(0), scale.per_log_odds)
    return Scorecard(float(rounded(scale.points(np.array(base_log_odds)))), features, offset)


# Every call to a named model asks for the same scorecard, and making it takes longer than a score.
_LATEST_SCORECARDS: WeakKeyDictionary[Design, tuple[PointsOptions, Scorecard]] = WeakKeyDictionary()


class Points:
    """Gives applicants their whole points, by the rounding that the options ask for."""

    def __init__(self, model: PreparedModel, options: PointsOptions) -> None:
        self.scale = Scale(model, options)
        self.scorecard: Scorecard | None = None
        if options.rounding == "attribute":
            latest = _LATEST_SCORECARDS.get(model.design)
            if latest is None or latest[0] != options:
                latest = _LATEST_SCORECARDS[model.design] = options, make_scorecard(model, options)
            self.scorecard = latest[1]

    def of(self, applicants: Applicants, log_odds: Floats) -> Floats:
        """A row whose log-odds are NaN gets NaN."""
        if self.scorecard:
            points = np.where(np.isnan(log_odds), np.nan, self.scorecard.total(applicants))
        else:
            points = np.rint(self.scale.points(log_odds))
        return np.minimum(np.maximum(points, -MOST_POINTS), MOST_POINTS)


def _round_origin(feature: Feature, mean: float) -> float:
    """A round number near the training mean, so that a typical amount has few points."""
    ends = np.array(feature.training_range)
    with np.errstate(all="ignore"):
        span = float(np.ptp(TRANSFORMS[feature.transform](ends) if feature.transform else ends))
    if feature.training_range == (0, 1) and not feature.transform:
        return 0.0  # A flag reads best as points for having it.
    return round(mean, 1 - math.floor(math.log10(span))) if 0 < span < math.inf else mean


def _refuse_interactions(model: PreparedModel) -> None:
    if interactions := [term for term in model.design.terms if len(term) > 1]:
        raise InvalidError(
            "no_scorecard",
            "A scorecard gives points to each attribute by itself, but in the interaction of "
            f"{names(interactions[0])} one feature's points depend on another. Fit again without "
            "`interactions`, or with the combinations as the levels of one column. This model can "
            'still give points when it scores, with `points.rounding` set to "total".',
            columns=dict.fromkeys(name for term in interactions for name in term),
        )
