"""Cells that cannot be used, and the errors that say what to do about them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import (
    DOMAIN_FLOORS,
    MISSING,
    OUTSIDE_DOMAIN,
    OVERFLOW,
    UNREADABLE,
    UNSEEN,
    Codes,
    Feature,
)
from app.errors import InvalidError, ServiceError
from app.tables import Table
from app.wording import counted, names, quoted

CODES = {
    UNREADABLE: "not_a_number",
    MISSING: "missing_values",
    UNSEEN: "unseen_level",
    OUTSIDE_DOMAIN: "transform_undefined",
    OVERFLOW: "numeric_overflow",
}
_MISSING_CHOICES = (
    'Fill them in or, for a feature, fit with its `encoding.missing` set to "level" (they get a '
    'coefficient, if the fit sees any) or "drop" (their rows are left out of the fit, and '
    "cannot be scored)."
)


class Fault(NamedTuple):
    """The rows of one feature that are unusable for one reason."""

    kind: int
    feature: Feature
    rows: Codes

    @property
    def drops_rows(self) -> bool:
        """Whether a fit would leave these rows out, as the feature's `missing` asks."""
        return self.kind == MISSING and self.feature.description["missing"] == "drop"

    def advice(self) -> str:
        """What is wrong with any one of the rows."""
        name, transform = quoted(self.feature.name), self.feature.transform
        if self.kind == MISSING:
            return f"{name} is missing, and the model has no level for missing cells."
        if self.kind == UNSEEN:
            return (
                f"{name} has a level that the model does not know (it knows "
                f"{names(self.feature.levels) or 'none'}). Correct it, or fit with the feature's "
                "`encoding.unseen` set to the level that should stand in for it."
            )
        if self.kind == OUTSIDE_DOMAIN and transform:
            return (
                f"{name} must be above {DOMAIN_FLOORS[transform]:g} for its {transform} transform. "
                "Correct it, or fit with such values in the feature's `encoding.special_values`."
            )
        if self.kind == OVERFLOW:
            return f"the log-odds overflow. Check the units of {name} and the other numbers."
        return f"{name} is not a number."


def find_faults(feature: Feature, codes: Codes) -> list[Fault]:
    if not np.count_nonzero(codes < 0):
        return []
    faults = (Fault(kind, feature, np.flatnonzero(codes == kind)) for kind in CODES)
    return [fault for fault in faults if len(fault.rows)]


def among(faults: Sequence[Fault], matters: NDArray[np.bool_]) -> list[Fault]:
    """The faults, in the rows that matter."""
    narrowed = (fault._replace(rows=fault.rows[matters[fault.rows]]) for fault in faults)
    return [fault for fault in narrowed if len(fault.rows)]


def locate(faults: Sequence[Fault]) -> tuple[list[str], NDArray[np.intp]]:
    """The columns and the rows that have these faults."""
    columns = list(dict.fromkeys(fault.feature.name for fault in faults))
    return columns, np.unique(np.concatenate([fault.rows for fault in faults], dtype=np.intp))


def no_trials_error() -> InvalidError:
    return InvalidError(
        "no_trials",
        "No row is left: each has zero weight or trials, an undecided outcome, or a missing cell "
        'whose feature has `encoding.missing` set to "drop". Check those columns.',
    )


def refusal(faults: Sequence[Fault], table: Table, way_out: str = "") -> ServiceError:
    """The error for the most basic kind of fault, which also lists every other column at fault."""
    kinds = list(CODES)
    ranked = sorted(faults, key=lambda fault: kinds.index(fault.kind))
    first, *others = ranked
    rows = first.rows
    if first.kind == UNREADABLE:
        detail = table.unreadable_error(first.feature.name).detail
    elif first.kind == MISSING:
        holes = [fault for fault in faults if fault.kind == MISSING]
        others = [fault for fault in others if fault.kind != MISSING]
        _, rows = locate(holes)
        counts = [f"{len(fault.rows)} in {quoted(fault.feature.name)}" for fault in holes]
        detail = f"Cells are missing: {', '.join(counts)}. {_MISSING_CHOICES}"
    else:
        detail = f"In {counted(len(rows), 'row')}, {first.advice()}"
    if others:
        listed = [
            f"{quoted(fault.feature.name)} in {counted(len(fault.rows), 'row')} "
            f"({CODES[fault.kind]})"
            for fault in others
        ]
        detail += f" Also at fault: {', '.join(listed)}."
    columns = dict.fromkeys(fault.feature.name for fault in ranked)
    return InvalidError(CODES[first.kind], detail + way_out, columns=columns, rows=rows)
