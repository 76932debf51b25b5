"""Where to cut a number into bins of about equal trials. The outcome has no say."""

import numpy as np

from app.design.feature import Floats

# To reach a round number, a break may move by this share of a bin's trials.
LEEWAY = 0.1

_ROUND_STEPS = np.array([[10.0], [5.0], [1.0]])


@np.errstate(all="ignore")
def roundest(low: Floats, high: Floats) -> Floats:
    """The roundest number above each `low` and up to its `high`, or `high` if there is none."""
    exponent = np.ceil(np.log10(high - low)) - 1
    # 3 / 10 is the float that prints as 0.3, and 3 * 0.1 is not.
    times, over = 10.0 ** np.maximum(exponent, 0), 10.0 ** np.maximum(-exponent, 0)
    middle = (low + high) / 2 * over / times
    candidates = np.floor(middle / _ROUND_STEPS + 0.5) * _ROUND_STEPS * times / over
    fits = (low < candidates) & (candidates <= high)
    chosen = high + 0.0
    for step in reversed(range(len(_ROUND_STEPS))):
        np.copyto(chosen, candidates[step], where=fits[step])
    return chosen


def equal_breaks(values: Floats, trials: Floats, count: int) -> list[float]:
    """The breaks of `count` bins, or of one bin for each value if there are fewer. NaN is skipped.

    There is always a break, so that a column of one value is still a binned feature.
    """
    is_used = (trials > 0) & ~np.isnan(values)
    distinct, positions = np.unique(values[is_used], return_inverse=True)
    if len(distinct) < 2:
        return [float(distinct.sum()) + 0.0]
    if len(distinct) <= count:
        return roundest(distinct[:-1], distinct[1:]).tolist()  # type: ignore[no-any-return]

    by_value = np.bincount(positions, trials[is_used]).astype(float, copy=False)
    cumulative = _cap_ties(by_value, count).cumsum()
    breaks: list[float] = []
    first, below = 0, 0.0
    for remaining in range(count, 1, -1):
        # This bin starts at the value `first`, and must leave a value for each later bin.
        sizes = cumulative[first : len(distinct) - remaining + 1] - below
        share = (cumulative[-1] - below) / remaining
        misses = np.abs(sizes - share)
        ends = first + np.flatnonzero(misses <= max(LEEWAY * share, misses.min()))
        breaks.append(float(roundest(distinct[ends[:1]], distinct[ends[-1:] + 1])[0]))
        first = int(distinct.searchsorted(breaks[-1]))
        below = cumulative[first - 1]
    return breaks


def _cap_ties(trials: Floats, count: int) -> Floats:
    """Count a value as one bin at most, so that the other bins share the other trials equally."""
    rest = float(trials.sum())
    for taken, largest in enumerate(np.sort(trials)[::-1][:count].tolist()):
        share = rest / (count - taken)
        if largest <= share:
            break
        rest -= largest
    return np.minimum(trials, share)
