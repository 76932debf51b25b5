"""Checks that the parts of a fit request agree with each other."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Literal, TypeVar

from app.design.wording import names, quoted
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.fit_request import Encoding, FitOptions

FeatureType = Literal["numeric", "binned", "categorical"]
Item = TypeVar("Item", bound=Hashable)

_SETTINGS: dict[FeatureType, set[str]] = {
    "numeric": {"special_values", "transform", "unseen"},
    "binned": {"breaks", "special_values", "reference", "unseen"},
    "categorical": {"levels", "reference", "unseen"},
}
_ALL_SETTINGS = sorted(set.union(*_SETTINGS.values()))


def repeated(items: Sequence[Item]) -> list[Item]:
    if len(set(items)) == len(items):
        return []
    return [item for item, count in Counter(items).items() if count > 1]


def _refuse(code: str, columns: Sequence[str], advice: str) -> None:
    if columns:
        raise InvalidError(code, f"{names(columns)}: {advice}", columns=columns)


def check_roles(options: FitOptions, limits: Limits) -> None:
    features, interactions = options.features, options.interactions or []
    if len(features) + len(interactions) > limits.max_coefficients:
        raise TooLargeError(
            "too_many_coefficients",
            f"A model may have {limits.max_coefficients:,} coefficients. Name fewer features.",
        )
    _refuse("duplicate_feature", repeated(features), "name each feature once in `features`.")
    outcome = options.outcome.events if options.outcome.column is None else options.outcome.column
    _refuse(
        "outcome_as_feature",
        [outcome] if outcome is not None and outcome in (*features, options.offset) else [],
        "the outcome cannot predict itself. Take it out of `features` and `offset`.",
    )
    terms = [*interactions, *(test.features for test in options.tests or ())]
    mentioned = {*(options.encoding or ()), *(name for term in terms for name in term)}
    _refuse(
        "unknown_feature",
        sorted(mentioned.difference(features)),
        "a name in `encoding`, `interactions` or `tests` must also be in `features`.",
    )
    for term in interactions:
        _refuse("duplicate_feature", repeated(term), "name a feature once in an interaction.")
    for twice in repeated([tuple(sorted(term)) for term in interactions]):
        _refuse("duplicate_feature", twice, "list this interaction once.")


def declared_type(encoding: Encoding) -> FeatureType | None:
    """The type that the request settles, if it does."""
    return "binned" if encoding.breaks and encoding.type != "categorical" else encoding.type


def check_encoding(name: str, encoding: Encoding, feature_type: FeatureType) -> None:
    """Refuse a setting that would otherwise be ignored."""
    for setting in _ALL_SETTINGS:
        if setting not in _SETTINGS[feature_type] and getattr(encoding, setting):
            suited = " or ".join(kind for kind in _SETTINGS if setting in _SETTINGS[kind])
            raise InvalidError(
                "invalid_encoding",
                f"{quoted(name)} is {feature_type}, and `{setting}` is for {suited} features. "
                "Remove it, or change the feature's `type` or `breaks`.",
                columns=[name],
            )
