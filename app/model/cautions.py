"""Applicants who can be scored, but on little or no evidence, and the warnings about them."""

from collections.abc import Mapping

import numpy as np

from app.design.feature import Cells, Codes
from app.design.sharing import ROUNDING
from app.errors import MAX_LISTED
from app.model.prepared import PreparedModel
from app.schemas.base import Notice
from app.tables import NO_ROWS
from app.wording import counted, listing, names, notice, quoted

RowsByFeature = dict[str, Codes]

_MESSAGES = {
    "out_of_range": (
        "Values lie outside the training range: {}. Their scores are extrapolated. Check the "
        "units, and refer such applicants for review."
    ),
    "unseen_levels": (
        "Levels that the fit never saw were scored as the level that stands in for them: {}. "
        "If they are common, fit the model again."
    ),
    "thin_levels": (
        "Some levels were separated or very thin in the fit: {}. The scores of their applicants "
        "owe much to Firth's penalty. Set `confidence_level` to see how uncertain they are, or "
        "pool the levels with `encoding.groups` or `encoding.min_trials` and fit again."
    ),
    "partly_missing": (
        "Some applicants lack only some of {}. In the fit these were missing or special only "
        "together, and share a coefficient for it, so the scores are extrapolated. Fill in the "
        "cells, or refer such applicants for review."
    ),
}


def in_thin_levels(model: PreparedModel, cells: Mapping[str, Cells]) -> RowsByFeature:
    return {
        name: rows
        for name, (is_thin, _) in model.thin_levels.items()
        if len(rows := is_thin.take(_codes(cells, name), mode="clip").nonzero()[0])
    }


def partly_missing(model: PreparedModel, cells: Mapping[str, Cells]) -> RowsByFeature:
    """The rows that have some, but not all, of the levels that share a coefficient."""
    found: RowsByFeature = {}
    for relation in model.relations:
        terms = [multiplier * (_codes(cells, name) == code) for name, code, multiplier in relation]
        if len(rows := (np.abs(sum(terms)) > ROUNDING).nonzero()[0]):
            for name, _, _ in relation:
                found[name] = np.union1d(found.get(name, NO_ROWS), rows)
    return found


def warning(
    code: str, flagged: RowsByFeature, model: PreparedModel, cells: Mapping[str, Cells]
) -> Notice:
    if code == "partly_missing":
        subject = names(list(flagged))
    elif code == "thin_levels":
        subject = listing(
            [
                model.thin_levels[name].descriptions[level]
                for name, rows in flagged.items()
                for level in np.bincount(_codes(cells, name)[rows]).nonzero()[0].tolist()
            ]
        )
    else:
        subject = listing(
            [f"{quoted(name)} in {counted(len(rows), 'row')}" for name, rows in flagged.items()]
        )
    first_rows = sorted({row for rows in flagged.values() for row in rows[:MAX_LISTED].tolist()})
    return notice(code, _MESSAGES[code].format(subject), columns=flagged, rows=first_rows)


def _codes(cells: Mapping[str, Cells], name: str) -> Codes:
    codes = cells[name].codes
    assert codes is not None
    return codes
