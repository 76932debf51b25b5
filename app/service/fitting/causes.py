"""Why the outcomes are separated, in a lender's words."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Feature, Floats
from app.design.matrix import Factor
from app.design.training import Training
from app.firth import Separation
from app.wording import counted, listing

Mask = NDArray[np.bool_]

_INVERSES = {"log": math.exp, "log1p": math.expm1, None: float}


def find_causes(training: Training, separation: Separation) -> list[str]:
    """Name the levels and thresholds that have one outcome, then whatever is left unexplained."""
    if separation.status == "none":
        return []
    events, trials, _ = training.counts
    has_event, has_other = events > 0, events < trials
    if not has_event.any() or not has_other.any():
        return [f"every row has the same outcome: {_tally(events.sum(), trials.sum())}"]

    is_separated = np.zeros(len(trials), dtype=bool)
    is_separated[separation.rows] = True
    unexplained = is_separated.copy()
    causes: list[str] = []
    for term, positions in training.design.terms.items():
        if all(name in training.level_codes for name in term):
            causes += _pure_levels(training, term, unexplained)
        first = training.design.columns[positions[0]]
        if first == (Factor(term[0], None),) and positions[0] in separation.diverging:
            feature = training.design.features[term[0]]
            has_amount = trials > 0
            if feature.levels:
                has_amount &= training.level_codes[feature.name] == feature.amount_code
            amounts = training.x[positions[0]]
            for rows in _pure_tails(amounts, has_event & has_amount, has_other & has_amount):
                if is_separated[rows].all():
                    tally = _tally(events[rows].sum(), trials[rows].sum())
                    causes.append(f"{_condition(feature, amounts, rows, has_amount)}: {tally}")
                    unexplained[rows] = False
    while found := _pure_remainder(training, is_separated, unexplained):
        causes.append(found)
    if unexplained.any():
        causes.append(_combination(training, separation, unexplained, is_only=not causes))
    return causes


def _tally(events: float, trials: float) -> str:
    return f"{counted(events, 'event')} in {counted(trials, 'trial')}"


def _pure_levels(training: Training, term: tuple[str, ...], unexplained: Mask) -> list[str]:
    """Levels, or an interaction's combinations of levels, with one outcome. Marks their rows."""
    features = [training.design.features[name] for name in term]
    if len(term) > 1 and any(feature.type == "numeric" for feature in features):
        return []
    shape = [feature.code_count for feature in features]
    cells = np.ravel_multi_index([training.level_codes[name] for name in term], shape)
    events = np.bincount(cells, training.counts.events)
    trials = np.bincount(cells, training.counts.trials)
    is_cause = (trials > 0) & ((events == 0) | (events == trials))
    if len(term) > 1:
        is_cause &= np.bincount(cells, unexplained) > 0
    elif features[0].type == "numeric":
        is_cause[features[0].amount_code :] = False
    unexplained[is_cause[cells]] = False

    causes = []
    for cell in np.flatnonzero(is_cause):
        codes = np.unravel_index(cell, shape)
        levels = [feature.levels[code] for feature, code in zip(features, codes, strict=True)]
        where = " and ".join(f"{name} = {level}" for name, level in zip(term, levels, strict=True))
        cause = f"{where}: {_tally(events[cell], trials[cell])}"
        if len(term) == 1 and (Factor(term[0], levels[0]),) not in training.scoring_design.position:
            cause += " (the reference level, which every other level is compared with)"
        causes.append(cause)
    return causes


def _pure_remainder(training: Training, is_separated: Mask, unexplained: Mask) -> str | None:
    """A level with one outcome, but for the rows of earlier causes. Marks its rows."""
    if not unexplained.any():
        return None
    all_events, all_trials, _ = training.counts
    for name, codes in training.level_codes.items():
        events = np.bincount(codes, all_events * unexplained)
        trials = np.bincount(codes, all_trials * unexplained)
        is_cause = (trials > 0) & ((events == 0) | (events == trials))
        is_cause &= np.bincount(codes, all_trials * ~is_separated) == 0
        levels = training.design.features[name].levels
        if is_cause[: len(levels)].any():
            code = is_cause.argmax()
            unexplained[codes == code] = False
            tally = _tally(events[code], trials[code])
            return f"{name} = {levels[code]}, apart from those rows: {tally}"
    return None


def _pure_tails(amounts: Floats, has_event: Mask, has_other: Mask) -> Iterator[Mask]:
    """The rows on each side of a threshold that no event or non-event crosses."""
    if not has_event.any() or not has_other.any():
        return
    for low, high in ((has_other, has_event), (has_event, has_other)):
        top_of_low, bottom_of_high = amounts[low].max(), amounts[high].min()
        if top_of_low <= bottom_of_high:
            tails = (low & (amounts < bottom_of_high), high & (amounts > top_of_low))
            yield from (rows for rows in tails if rows.any())


def _condition(feature: Feature, amounts: Floats, rows: Mask, has_amount: Mask) -> str:
    least, greatest = amounts[rows].min(), amounts[rows].max()
    if least == greatest:
        relation, edge = "=", least
    elif least == amounts[has_amount].min():
        relation, edge = "<=", greatest
    else:
        relation, edge = ">=", least
    # Fourteen digits hide the rounding of a transform and its inverse.
    return f"{feature.name} {relation} {_INVERSES[feature.transform](edge):.14g}"


def _combination(training: Training, separation: Separation, rows: Mask, is_only: bool) -> str:
    design = training.design
    slopes = [position for position in separation.diverging if design.columns[position]]
    involved = [position for position in slopes if training.x[position, rows].any()] or slopes
    features = design.sources(sorted(involved))
    subject = listing(features) if len(features) == 1 else f"a combination of {listing(features)}"
    count = counted(int(np.count_nonzero(rows)), "row" if is_only else "more row")
    tally = _tally(training.counts.events[rows].sum(), training.counts.trials[rows].sum())
    return f"{subject} predicts {count} perfectly: {tally}"
