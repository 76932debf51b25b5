"""The forest plot of odds ratios, cut into panels that each fit a printed page."""

import math
import textwrap
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import blended_transform_factory

from app.report.effects import Effect, Term
from app.report.svg import BLUE, FONT_SIZE, FULL_WIDTH, INK, MUTED, ORANGE, inline, new_axes
from app.report.text import MINUS, abridge, odds_ratio, printable, round_number

# In points.
_LABELS_WIDTH, _NUMBERS_WIDTH, _INDENT, _LINE, _GAP, _PANEL_HEIGHT = 210, 130, 10, 11, 4, 560
_MAX_LINES = 3
_NUMBERS_LENGTH = 28  # characters; more are set smaller
# The axis ends here, so that one huge effect flattens no other, unless most effects are huge.
_REACH = math.log(1000)
_TICKS = (
    (0.8, 0.9, 1, 1.1, 1.25),
    (0.5, 0.7, 1, 1.4, 2),
    (0.1, 0.2, 0.5, 1, 2, 5, 10),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
)


class _Row(NamedTuple):
    lines: list[str]
    indent: int
    effect: Effect | None
    """None for a heading."""

    @property
    def height(self) -> int:
        return _LINE * len(self.lines) + _GAP


def forest_plots(terms: list[Term], diverging: Collection[int]) -> list[Markup]:
    logs = np.array([effect.logs for term in terms for effect in term.effects])
    reach = max(_REACH, 2 * np.quantile(np.abs(logs[:, 0]), 0.5, method="lower"))
    known = np.clip(np.append(logs[~np.isnan(logs)], [-0.12, 0.12]), -reach, reach)
    span = known.min(), known.max()
    panels = list(_panels(terms))
    left = max(row.indent + _width(line) for rows in panels for row in rows for line in row.lines)
    return [
        inline(_draw(rows, left, span, diverging), f"forest-{number}", "Odds ratios with limits")
        for number, rows in enumerate(panels, 1)
    ]


def _panels(terms: list[Term]) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    for term in terms:
        indent = 0 if term.reference is None else _INDENT
        for effect in term.effects:
            if sum(row.height for row in rows) > _PANEL_HEIGHT:
                yield rows
                rows = []
            if indent and (not rows or effect is term.effects[0]):
                rows.append(_Row(_heading(term), 0, None))
            per = "" if effect.step is None else f", per\u00a0{round_number(effect.step)}"
            rows.append(_Row(_wrap(effect.label + per, _LABELS_WIDTH - indent), indent, effect))
    if rows:
        yield rows


def _heading(term: Term) -> list[str]:
    parts = f"{term.name},", f"against {term.reference}"
    together = _wrap(" ".join(parts), _LABELS_WIDTH)
    if len(together) == 1:
        return together
    return [line for part in parts for line in _wrap(part, _LABELS_WIDTH)]


def _width(line: str) -> float:
    """The browser's font is about a tenth narrower than this one, which leaves a margin."""
    return text_to_path.get_text_width_height_descent(line, FontProperties(), False)[0]


def _wrap(label: str, width: float) -> list[str]:
    """Break a label into a few lines that fit, and abridge it if it needs more."""
    label, length = printable(abridge(label)), int(2 * width / FONT_SIZE)
    while True:
        lines = textwrap.wrap(label, length) or [""]
        if len(lines) > _MAX_LINES:
            label = abridge(label, min(len(label) - 2, _MAX_LINES * length))
        elif length > 4 and max(map(_width, lines)) > width:
            length -= 2
        else:
            return lines


def _draw(
    rows: list[_Row], left: float, span: tuple[float, float], diverging: Collection[int]
) -> Axes:
    heights = np.array([row.height for row in rows])
    middles, total = heights.cumsum() - heights / 2, int(heights.sum()) + _GAP
    axes = new_axes(FULL_WIDTH, total + 40, left=left + 12, right=_NUMBERS_WIDTH, top=4, bottom=36)
    _draw_axis(axes, *span)
    axes.set_ylim(total, 0)
    for row, middle in zip(rows, middles, strict=True):
        _write(axes, row, middle)
    for color, marker, is_diverging in ((BLUE, "o", False), (ORANGE, "D", True)):
        chosen = [
            (middle, *row.effect.logs)
            for row, middle in zip(rows, middles, strict=True)
            if row.effect and (row.effect.position in diverging) == is_diverging
        ]
        y, estimate, lower, upper = np.reshape(chosen, (-1, 4)).T
        ends = np.clip([np.fmin(lower, estimate), np.fmax(upper, estimate)], *span)
        axes.hlines(y, ends[0], ends[1], color=color, linewidth=1.3)
        for shape, x, shown in (
            (marker, estimate, (span[0] <= estimate) & (estimate <= span[1])),
            ("<", ends[0], np.fmin(lower, estimate) < span[0]),
            (">", ends[1], np.fmax(upper, estimate) > span[1]),
        ):
            axes.plot(x[shown], y[shown], shape, color=color, markersize=4)
    return axes


def _draw_axis(axes: Axes, low: float, high: float) -> None:
    """The axis is linear in the logarithm, which cannot overflow, and labelled in ratios."""
    reach, decade = max(-low, high), math.log(10)
    if ratios := next((each for each in _TICKS if reach <= 1.4 * math.log(each[-1])), None):
        ticks, labels = np.log(ratios), [f"{ratio:g}" for ratio in ratios]
    else:
        powers = np.asarray(MaxNLocator(4, integer=True).tick_values(low / decade, high / decade))
        ticks = powers * decade
        labels = [f"1e{power:.0f}".replace("-", MINUS) if power else "1" for power in powers]
    axes.set_xticks(ticks, labels, fontsize=FONT_SIZE - 1)
    margin = 0.04 * (high - low)
    axes.set(xlim=(low - margin, high + margin), yticks=[], xlabel="Odds ratio (log scale)")
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.axvline(0, color=MUTED, linewidth=0.8)


def _write(axes: Axes, row: _Row, middle: float) -> None:
    """The label on the left, and the ratio with its limits on the right."""
    place = blended_transform_factory(axes.figure.transFigure, axes.transData)
    baseline = middle + FONT_SIZE / 3
    for number, line in enumerate(row.lines):
        y = baseline + _LINE * (number - (len(row.lines) - 1) / 2)
        color = INK if row.effect else MUTED
        axes.text((row.indent + 1) / FULL_WIDTH, y, line, color=color, transform=place)
    if row.effect:
        numbers = "{} ({} to {})".format(*map(odds_ratio, row.effect.logs))
        size = FONT_SIZE * min(1, _NUMBERS_LENGTH / len(numbers))
        axes.text(1 - 1 / FULL_WIDTH, baseline, numbers, ha="right", size=size, transform=place)
