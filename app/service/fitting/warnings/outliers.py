"""The warning about a far-off number that decides a slope, as a typing error does.

Leverage alone would not do. A correct model of a skewed balance, or with a rare level, usually has
a row of high leverage. So the row must also hold a number far outside the range of the others.
"""

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Floats
from app.schemas.base import Notice
from app.service.fitting.analysis import Analysis
from app.wording import counted, names, notice

# One trial decides this share of a coefficient. It is low enough for a few like errors to share.
_HIGH_LEVERAGE = 0.2
# A number is far off if it lies this many times the usual range from that range.
_FAR = 7
# The usual range leaves out this share of the distinct values at each end, and at least one.
_TRIMMED_SHARE = 0.01
# Fewer distinct values than this have no usual range to speak of.
_FEWEST_VALUES = 8
# This many rows show the usual range well enough.
_ENOUGH_ROWS = 2000


def high_leverage(analysis: Analysis) -> Notice | None:
    training, leverages = analysis.training, analysis.fit.leverages
    if len(leverages) < _FEWEST_VALUES or leverages.max() <= _HIGH_LEVERAGE:
        return None
    trials = training.exposure.as_sampled(training.counts.trials)
    used = trials.nonzero()[0]
    per_trial = leverages / np.maximum(trials, 1)
    suspects = used[per_trial[used] > _HIGH_LEVERAGE]
    features = [name for name, f in training.design.features.items() if f.type == "numeric"]
    if not len(suspects) or not features:
        return None

    positions = np.array([training.design.terms[name,][0] for name in features])
    usual = training.x.take(used[:: max(1, len(used) // _ENOUGH_ROWS)], axis=1)
    is_far = _is_far(training.x[positions[:, None], suspects], usual.take(positions, axis=0))
    if not np.count_nonzero(is_far):
        return None
    far = suspects[is_far.any(axis=0)]
    ranked = far[np.argsort(-per_trial[far], kind="stable")]
    columns = [name for name, rows in zip(features, is_far, strict=True) if rows.any()]
    message = (
        f"In {counted(len(ranked), 'row')}, {names(columns)} is far outside the range of the "
        f"other rows, and the fit leans on it: one trial has a leverage of "
        f"{per_trial[ranked[0]]:.2f}, where 1 decides a coefficient alone. Check for a typing "
        "error or a code such as 99999. If the value is right, use `encoding.bins` or "
        "`encoding.transform` on the feature."
    )
    return notice("high_leverage", message, columns=columns, rows=training.table_rows(ranked))


def _is_far(suspects: Floats, usual: Floats) -> NDArray[np.bool_]:
    """Both have a row for each feature. Repeats count once, or many zeros would leave no range."""
    usual = np.sort(usual)
    ranks = (usual[:, 1:] > usual[:, :-1]).cumsum(axis=1)
    distinct = ranks[:, -1:] + 1
    trimmed = np.ceil(_TRIMMED_SHARE * distinct)
    features = np.arange(len(usual))
    low = usual[features, 1 + (ranks >= trimmed).argmax(axis=1), None]
    high = usual[features, 1 + (ranks >= distinct - 1 - trimmed).argmax(axis=1), None]
    distances = np.maximum(suspects - high, low - suspects)
    is_far: NDArray[np.bool_] = (distances > _FAR * (high - low)) & (distinct >= _FEWEST_VALUES)
    return is_far
