"""How much each row counts when a feature's levels and breaks are settled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Codes, Floats


class Exposure(NamedTuple):
    """Each row's trials, times its weight. A row that is left out has none."""

    trials: Floats
    counted: NDArray[np.bool_] | None
    """The rows that have trials; None if all do."""
    sampling_weights: Floats | None = None

    @classmethod
    def of(cls, trials: Floats, sampling_weights: Floats | None = None) -> "Exposure":
        has_gaps = np.count_nonzero(trials) < len(trials)
        return cls(trials, trials > 0 if has_gaps else None, sampling_weights)

    def among(self, values: Floats) -> Floats:
        return values if self.counted is None else values[self.counted]

    def as_sampled(self, counts: Floats) -> Floats:
        """Counts without their sampling weights, which add no evidence about a level."""
        weights = self.sampling_weights
        if weights is None:
            return counts
        return np.rint(np.divide(counts, weights, out=np.zeros(len(counts)), where=weights > 0))


def total_by_code(codes: Codes, counts: Floats, size: int) -> list[float]:
    """The total of `counts` for each code from 0 to `size` - 1. Negative codes are skipped."""
    totals = np.bincount(np.maximum(codes + 1, 0), counts, minlength=size + 1)
    return totals[1 : size + 1].tolist()  # type: ignore[no-any-return]
