"""Checks that the parts of a fit request agree with each other."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Literal, TypeVar

from app.design.levels import MISSING_LEVEL, level_key
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.fit_request import Encoding, FitOptions
from app.tables import Table
from app.wording import names, quoted

FeatureType = Literal["numeric", "binned", "categorical"]
Item = TypeVar("Item", bound=Hashable)

_SETTINGS: dict[FeatureType, set[str]] = {
    "numeric": {"special_values", "transform", "unseen"},
    "binned": {"bins", "breaks", "special_values", "reference", "unseen"},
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


def check_columns(options: FitOptions, table: Table) -> None:
    """Refuse a column in two roles that exclude each other, however each role spells its name."""
    features = [table.own_name(name) for name in options.features]
    _refuse("duplicate_feature", repeated(features), "name each feature once in `features`.")
    outcome = options.outcome.events if options.outcome.column is None else options.outcome.column
    others = [table.own_name(name) for name in (options.offset, options.cluster) if name]
    if outcome is not None and table.own_name(outcome) in (*features, *others):
        advice = (
            "the outcome cannot predict itself. Take it out of `features`, `offset` and `cluster`."
        )
        _refuse("outcome_as_feature", [outcome], advice)


def columns_used(options: FitOptions) -> list[str]:
    """The columns that are read again when the model scores or is evaluated."""
    outcome = options.outcome
    roles = (outcome.column, outcome.events, outcome.trials, options.weights, options.offset)
    return [name for name in (*roles, *options.features) if name is not None]


def pools_levels(encoding: Encoding) -> bool:
    return bool(encoding.groups or encoding.min_trials)


def declared_type(encoding: Encoding) -> FeatureType | None:
    """The type that the request settles, if it does."""
    is_cut = encoding.breaks or encoding.bins
    return "binned" if is_cut and encoding.type != "categorical" else encoding.type


def check_encoding(name: str, encoding: Encoding, feature_type: FeatureType) -> Encoding:
    """Refuse a setting that would otherwise be ignored, and return the encoding to use."""
    for setting in _ALL_SETTINGS:
        if setting not in _SETTINGS[feature_type] and getattr(encoding, setting):
            suited = " or ".join(kind for kind in _SETTINGS if setting in _SETTINGS[kind])
            raise InvalidError(
                "invalid_encoding",
                f"{quoted(name)} is {feature_type}, and `encoding.{setting}` is for {suited} "
                "features. Remove it, or change the feature's `encoding.type` or `encoding.bins`.",
                columns=[name],
            )
    if MISSING_LEVEL not in _check_groups(name, encoding.groups or {}):
        return encoding
    if encoding.missing != "level" and "missing" in encoding.model_fields_set:
        advice = f'a group holds {quoted(MISSING_LEVEL)}, so set `encoding.missing` to "level".'
        _refuse("invalid_encoding", [name], advice)
    return encoding.model_copy(update={"missing": "level"})


def _check_groups(name: str, groups: dict[str, list[str]]) -> set[str]:
    """Refuse groups that overlap, and return the keys of their members."""
    owners: dict[str, str] = {}
    for group, members in groups.items():
        for level in (group, *members):
            if not (key := level_key(level)):
                advice = (
                    f"`encoding.groups` has a blank. Call missing cells {quoted(MISSING_LEVEL)}."
                )
                _refuse("invalid_encoding", [name], advice)
            if (owner := owners.setdefault(key, group)) != group:
                advice = (
                    f"the groups {names([owner, group])} overlap: both hold or are called "
                    f"{quoted(level)}. List each level once in `encoding.groups`."
                )
                _refuse("invalid_encoding", [name], advice)
    return {level_key(member) for members in groups.values() for member in members}
