"""A scorecard as a table: each attribute with its points, trials and events."""

from collections.abc import Iterator
from typing import Any

from app.model.points import FeaturePoints, make_scorecard
from app.model.prepared import PreparedModel
from app.schemas.export import Attribute, ScorecardResponse
from app.schemas.model import FeatureTraining
from app.schemas.score import PointsOptions

_BASE = "(base)"
_FIRST_COLUMNS = ("feature", "level", "trials", "events", "points")
_LAST_COLUMNS = ("points_per_unit", "origin", "transform", "members", "takes_unseen", "is_thin")


def scorecard_table(model: PreparedModel, options: PointsOptions) -> ScorecardResponse:
    training = model.training("A scorecard")
    card = make_scorecard(model, options)
    attributes = []
    for part, counts in zip(card.features, training["features"], strict=True):
        if part.feature.type == "numeric":
            attributes.append(_amounts(part, counts["trials"][-1], counts["events"][-1]))
        attributes += _levels(part, counts)
    if card.offset:
        attributes.append(_amounts(card.offset, None, None))
    return {
        "model_id": model.id,
        "rounding": options.rounding,
        "base_points": _plain(card.base),
        "attributes": attributes,
    }


def scorecard_columns(scorecard: ScorecardResponse) -> dict[str, list[Any]]:
    """The same table for a file, with the base points as its first line."""
    lines: list[dict[str, Any]] = [{"feature": _BASE, "points": scorecard["base_points"]}]
    for attribute in scorecard["attributes"]:
        lines.append({**attribute, "members": " | ".join(attribute.get("members", ())) or None})
    return {name: [line.get(name) for line in lines] for name in _FIRST_COLUMNS + _LAST_COLUMNS}


def _amounts(part: FeaturePoints, trials: float | None, events: float | None) -> Attribute:
    attribute: Attribute = {
        "feature": part.feature.name,
        "level": None,
        "trials": trials and _plain(trials),
        "events": events and _plain(events),
        "points": None,
        "points_per_unit": part.per_unit,
        "origin": part.origin,
    }
    if part.feature.transform:
        attribute["transform"] = part.feature.transform
    return attribute


def _levels(part: FeaturePoints, counts: FeatureTraining) -> Iterator[Attribute]:
    feature = part.feature
    members = {group["name"]: group["members"] for group in feature.description.get("groups") or ()}
    for code, level in enumerate(feature.levels):
        attribute: Attribute = {
            "feature": feature.name,
            "level": level,
            "trials": _plain(counts["trials"][code]),
            "events": _plain(counts["events"][code]),
            "points": _plain(float(part.by_level[code])),
        }
        if level in members:
            attribute["members"] = members[level]
        if code == feature.stand_in_code:
            attribute["takes_unseen"] = True
        if level in counts["thin_levels"]:
            attribute["is_thin"] = True
        yield attribute


def _plain(number: float) -> float:
    """Let a whole number be written without a decimal point."""
    return int(number) if abs(number) < 2**53 and number == int(number) else number
