"""How the training trials are spread over some numbers, in bins too coarse to show a borrower."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from app.design.breaks import LEEWAY, roundest
from app.design.feature import Codes, Floats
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
    total = float(trials.sum())
    if total < 2 * FEWEST_TRIALS_PER_BIN:
        return [_count(values, trials, []) for values in columns]
    are_single = np.count_nonzero(trials == 1) == len(trials)
    is_complete = are_single and len(trials) <= MOST_SORTED
    rows = slice(None) if is_complete else _sample_rows(trials, total)
    ordered = np.array([values[rows] for values in columns])
    ordered.sort()
    samples = [sample[: sample.searchsorted(np.nan)] for sample in ordered]  # NaN sorts last.

    found: list[Histogram] = []
    for values, sample, breaks in zip(columns, samples, _round_deciles(samples), strict=True):
        if is_complete:
            edges = [0, *sample.searchsorted(breaks).tolist(), len(sample)]
            found.append({"breaks": breaks, "trials": [float(b - a) for a, b in pairwise(edges)]})
        else:
            found.append(_count(values, None if are_single else trials, breaks))
    return found


def _sample_rows(trials: Floats, total: float) -> Codes:
    """The rows of evenly spaced trials."""
    size = min(round(total), MOST_SORTED)
    return trials.cumsum().searchsorted((np.arange(size) + 0.5) * (total / size))


@lru_cache(maxsize=64)
def _windows(size: int) -> tuple[Codes, Codes]:
    """The places in a sorted sample between which each break may fall."""
    bins = max(min(MOST_BINS, size // FEWEST_TRIALS_PER_BIN), 1)
    places, leeway = np.arange(1, bins) * size // bins, int(LEEWAY * size / bins)
    return places - 1 - leeway, places + leeway


def _round_deciles(samples: Sequence[Floats]) -> list[list[float]]:
    """A run of equal values stays whole: its break goes above it, or below if it is the last."""
    lows, highs = [], []
    for sample in samples:
        first, last = _windows(len(sample))
        lows.append(low := sample[first])
        highs.append(sample.take(np.maximum(last, sample.searchsorted(low, "right")), mode="clip"))
    rounded = iter(roundest(np.concatenate(lows), np.concatenate(highs)).tolist())
    # A break at the least value would have nothing below it.
    return [
        sorted(set(islice(rounded, len(low))).difference(sample[:1].tolist()))
        for sample, low in zip(samples, lows, strict=True)
    ]


def _count(values: Floats, trials: Floats | None, breaks: list[float]) -> Histogram:
    """None stands for one trial in each row."""
    reaching = (values >= edge for edge in (-np.inf, *breaks))
    totals = [float(np.count_nonzero(r) if trials is None else trials @ r) for r in reaching]
    return {"breaks": breaks, "trials": [max(a - b, 0.0) for a, b in pairwise([*totals, 0.0])]}
