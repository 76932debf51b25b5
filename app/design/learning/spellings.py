"""Name a categorical feature's levels, and refuse those that only look alike."""

from collections.abc import Sequence

from app.design.exposure import total_by_code
from app.design.feature import Feature, Floats
from app.design.inputs.source import Labels, Source
from app.design.levels import appearance, level_key, level_name
from app.errors import InvalidError
from app.schemas.base import Notice
from app.wording import listing, names, notice, quoted


def name_levels(name: str, labels: Labels, trials: Floats, warnings: list[Notice]) -> list[str]:
    """Name each level that has trials by its commonest spelling, and report the other spellings."""
    totals = total_by_code(labels.positions, trials, len(labels.spellings))
    spellings: list[list[tuple[float, str]]] = [[] for _ in labels.keys]
    positions = labels.key_positions[:-1].tolist()
    for position, spelling, total in zip(positions, labels.spellings, totals, strict=True):
        if total > 0 and position >= 0:
            spellings[position].append((-total, spelling))
    ranked = [[spelling for _, spelling in sorted(level)] for level in spellings if level]
    if merged := [" = ".join(map(quoted, level[:4])) for level in ranked if len(level) > 1]:
        message = (
            f"In {quoted(name)}, spellings that differ only in case, padding or trailing zeros "
            f"are one level: {listing(merged, limit=5)}. Rename any that should stay apart."
        )
        warnings.append(notice("levels_merged", message, columns=[name]))
    return [level_name(level[0]) for level in ranked]


def refuse_lookalikes(source: Source, feature: Feature, found: Sequence[str]) -> None:
    """Such levels are most likely one, typed in two ways, but merging them would be a guess.

    There is no guess if both end in one group, or if the request lists both.
    """
    listed = {level_key(m) for group in (source.encoding.groups or {}).values() for m in group}
    first_seen: dict[str, str] = {}
    for level in found:
        other = first_seen.setdefault(appearance(level_key(level)), level)
        if other == level or feature.code_of(other) == feature.code_of(level):
            continue
        if not listed.issuperset([level_key(other), level_key(level)]):
            raise InvalidError(
                "ambiguous_levels",
                f"In {quoted(source.name)}, {names([other, level])} differ only in spacing, letter "
                "width or a full stop. Spell them alike, or join them in `encoding.groups`. If "
                "they are different levels, list every level in `encoding.levels`.",
                columns=[source.name],
            )
