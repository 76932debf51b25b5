"""Levels that become one: the groups that a request lists, and the pool of rare levels."""

from collections.abc import Collection, Sequence

from app.design.inputs.source import Source
from app.design.levels import level_key, level_name
from app.errors import InvalidError
from app.schemas.base import Notice
from app.schemas.model import ModelGroup
from app.wording import names, notice, quoted


def read_groups(
    source: Source, possible: Sequence[str], warnings: list[Notice]
) -> list[ModelGroup]:
    """Check the request's groups against the levels that the feature can have."""
    by_key = {level_key(level): level for level in possible}
    groups: list[ModelGroup] = []
    strangers: list[str] = []
    for name, listed in (source.encoding.groups or {}).items():
        spellings = {level_key(member): level_name(member) for member in listed}
        strangers += [spelling for key, spelling in spellings.items() if key not in by_key]
        members = [by_key.get(key, spelling) for key, spelling in spellings.items()]
        groups.append({"name": level_name(name), "members": members})
        if level_key(name) in by_key and level_key(name) not in spellings:
            raise InvalidError(
                "name_collision",
                f"{quoted(source.name)} has both a level and a group called {quoted(name)}. "
                "Rename the group, or list that level in it.",
                columns=[source.name],
            )
    if strangers:
        _report_strangers(source, strangers, possible, warnings)
    return groups


def _report_strangers(
    source: Source, strangers: list[str], possible: Sequence[str], warnings: list[Notice]
) -> None:
    """Applicants may have a category that the table lacks, but not a bin that does not exist."""
    subject = f"The `encoding.groups` of {quoted(source.name)} list {names(strangers)}"
    if source.type != "categorical" or source.encoding.levels:
        raise InvalidError(
            "unknown_level",
            f"{subject}, but the feature has no such level. "
            f"Its levels are: {names(possible, limit=30) or 'none'}.",
            columns=[source.name],
        )
    message = (
        f"{subject}, which no trial has. Check the spelling. An applicant with such a value "
        "will be scored with its group."
    )
    warnings.append(notice("empty_levels", message, columns=[source.name]))


def grouped_levels(possible: Sequence[str], groups: Sequence[ModelGroup]) -> list[str]:
    """The levels once they are grouped. A group takes the place of its first member."""
    group_of = {member: group["name"] for group in groups for member in group["members"]}
    levels = [group_of.get(level, level) for level in possible]
    return list(dict.fromkeys([*levels, *(group["name"] for group in groups)]))


def add_pool(groups: Sequence[ModelGroup], pool: str, rare: Collection[str]) -> list[ModelGroup]:
    """The groups, with the `rare` levels and groups moved into the one called `pool`."""
    members, others = dict.fromkeys(rare), []
    for group in groups:
        if group["name"] == pool or group["name"] in members:
            members |= dict.fromkeys(group["members"])
        else:
            others.append(group)
    return [*others, {"name": pool, "members": list(members)}]
