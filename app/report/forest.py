"""Where the marks of the forest plot go.

The plot is a table with a small drawing in each row, so the browser wraps its labels in any
script, fits it to any screen and repeats its axis on each printed page.
"""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from app.report.effects import Effect, Term
from app.report.text import MINUS

# In log odds ratios. The axis ends here, so that one huge effect flattens no other.
_REACH = math.log(1000)
# And it spans at least this much on each side, so that tiny effects look tiny.
_LEAST_REACH = 0.12
# The percentage of the width left free at each end, for arrowheads and the outer labels.
_MARGIN = 6
_TICKS = (
    (0.8, 0.9, 1, 1.1, 1.25),
    (0.5, 0.7, 1, 1.4, 2),
    (0.1, 0.2, 0.5, 1, 2, 5, 10),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
)
# A set of ticks serves an axis that reaches this many times as far as its last one.
_TICKS_SLACK = 1.4


class Bar(NamedTuple):
    """An effect's marks, in percent of the plot's width."""

    start: float
    end: float
    estimate: float | None
    """None if it is beyond the axis."""
    is_cut_left: bool
    is_cut_right: bool


class Axis(NamedTuple):
    """It is linear in the logarithm, which cannot overflow, and is labelled in ratios."""

    low: float
    high: float

    def place(self, log: float) -> float:
        """In percent of the plot's width."""
        share = (min(max(log, self.low), self.high) - self.low) / (self.high - self.low)
        return round(_MARGIN + share * (100 - 2 * _MARGIN), 2)

    def bar(self, effect: Effect) -> Bar:
        estimate = effect.logs[0]
        start, end = float(np.nanmin(effect.logs)), float(np.nanmax(effect.logs))
        place = self.place(estimate) if self.low <= estimate <= self.high else None
        return Bar(self.place(start), self.place(end), place, start < self.low, end > self.high)

    def ticks(self) -> dict[str, float]:
        """The place of each label."""
        logs = self._round_ratios()
        return {text: self.place(log) for text, log in logs.items() if self.low <= log <= self.high}

    def _round_ratios(self) -> dict[str, float]:
        reach, decade = max(-self.low, self.high), math.log(10)
        for ratios in _TICKS:
            if reach <= _TICKS_SLACK * math.log(ratios[-1]):
                return {f"{ratio:g}": math.log(ratio) for ratio in ratios}
        powers = MaxNLocator(4, integer=True).tick_values(self.low / decade, self.high / decade)
        return {
            f"1e{power:.0f}".replace("-", MINUS) if power else "1": power * decade
            for power in powers
        }


def forest_axis(terms: list[Term]) -> Axis:
    """Wide enough for every limit within reach. Where most effects are huge, the reach grows."""
    logs = np.array([effect.logs for term in terms for effect in term.effects])
    reach = max(_REACH, 2 * np.quantile(np.abs(logs[:, 0]), 0.5, method="lower"))
    known = np.append(logs[~np.isnan(logs)], [-_LEAST_REACH, _LEAST_REACH]).clip(-reach, reach)
    return Axis(float(known.min()), float(known.max()))
