"""How the training trials are spread over some numbers, in bins too coarse to show a borrower."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from app.design.feature import Codes, Floats
from app.design.learning.breaks import LEEWAY, roundest
from app.schemas.model import Histogram

MOST_BINS = 10
# With fewer trials to a bin, the breaks would come close to listing the values.
FEWEST_TRIALS_PER_BIN = 5
# This many trials place a decile to within half a percent, and are quick to sort.
MOST_SORTED = 4096


def histograms(columns: Sequence[Floats], trials: Floats) -> list[Histogram]:
    """Cut each column near its deciles, at round numbers, and count the trials. NaN is skipped.

    Every fit does this for every number, so the breaks come from a sample and are rounded
    together. The counts are exact.
    """
    total = float(np.add.reduce(trials))
    if total < 2 * FEWEST_TRIALS_PER_BIN:
        return [_count(values, trials, []) for values in columns]
    are_single = np.count_nonzero(trials == 1) == len(trials)
    is_complete = are_single and len(trials) <= MOST_SORTED
    rows = slice(None) if is_complete else _sample_rows(trials, total)
    ordered = np.array([values[rows] for values in columns])
    ordered.sort()
    sizes = np.add.reduce(ordered == ordered, axis=1).tolist()  # NaN is unequal, and sorts last.

    found: list[Histogram] = []
    deciles = _round_deciles(ordered, sizes)
    for row, (size, candidates) in enumerate(zip(sizes, deciles.tolist(), strict=True)):
        # One break for each place in the sample, and none that would leave a bin empty.
        places = ordered[row].searchsorted(deciles[row]).tolist()
        by_place = dict(zip(places, candidates, strict=True))
        by_place.pop(0, None)
        breaks = list(by_place.values())
        if is_complete:
            counts = [float(stop - start) for start, stop in pairwise([0, *by_place, size])]
            found.append({"breaks": breaks, "trials": counts})
        else:
            found.append(_count(columns[row], None if are_single else trials, breaks))
    return found


def _sample_rows(trials: Floats, total: float) -> Codes:
    """The rows of evenly spaced trials."""
    size = min(round(total), MOST_SORTED)
    return trials.cumsum().searchsorted((np.arange(size) + 0.5) * (total / size))


@lru_cache(maxsize=256)
def _windows(size: int) -> Codes:
    """The places in a sorted sample between which each break may fall, as two rows.

    A small sample has fewer breaks. The others are put at its start, where they cut nothing off.
    """
    bins = min(MOST_BINS, size // FEWEST_TRIALS_PER_BIN)
    windows = np.zeros((2, MOST_BINS - 1), dtype=np.intp)
    if bins > 1:
        places, leeway = np.arange(1, bins) * size // bins, int(LEEWAY * size / bins)
        windows[:, 1 - bins :] = places - 1 - leeway, places + leeway
    return windows


def _round_deciles(ordered: Floats, sizes: list[int]) -> Floats:
    """A row of breaks, in order, for each row of sorted values of which `sizes` are not NaN."""
    places = np.array([_windows(size) for size in sizes])
    low, high = ordered[np.arange(len(sizes))[:, None, None], places].swapaxes(0, 1)
    # A run of equal values stays whole: its break goes above it, or below if it is the last.
    is_tie = (low == high) & (places[:, 1] > 0)
    for row in set(is_tie.nonzero()[0].tolist()):
        sample = ordered[row, : sizes[row]]
        above = sample.take(sample.searchsorted(low[row], "right"), mode="clip")
        np.copyto(high[row], above, where=is_tie[row])
    breaks = roundest(low.ravel(), high.ravel()).reshape(low.shape)
    breaks.sort()
    return breaks


def _count(values: Floats, trials: Floats | None, breaks: list[float]) -> Histogram:
    """Count the trials in each bin. Without `trials`, each row is one."""
    reaching = (values >= edge for edge in (-np.inf, *breaks))
    totals = [float(np.count_nonzero(r) if trials is None else trials @ r) for r in reaching]
    return {"breaks": breaks, "trials": [max(a - b, 0.0) for a, b in pairwise([*totals, 0.0])]}
