"""The plots that hold no text of the user's. None grows with the number of rows."""

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from scipy.interpolate import PchipInterpolator

from app.design.feature import Codes, Floats
from app.report.findings import Performance
from app.report.influence import Influence
from app.report.profiles import Profile
from app.report.svg import BLUE, INK, MUTED, ORANGE, inline, new_axes
from app.report.text import MINUS

_ROC_POINTS = 400
_LEVERAGE_GRID = (60, 50)
_PROFILE_DEPTH = 6
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:.4g}%")
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.5g}".replace("-", MINUS))


def profile_plot(profile: Profile, estimate: float) -> Markup:
    axes = new_axes(170, left=36)
    values = np.linspace(profile.values[0], profile.values[-1], 97)
    for label, curve, color, dashes in (
        ("Ordinary", profile.ordinary, ORANGE, "--"),
        ("Penalised", profile.penalized, BLUE, "-"),
    ):
        # This interpolation adds no peak that the points do not have.
        smooth = PchipInterpolator(profile.values, curve)(values)
        axes.plot(values, smooth, dashes, color=color, label=label)
    axes.plot([estimate, estimate], [-_PROFILE_DEPTH, 0], ":", color=BLUE, linewidth=0.8)
    axes.plot(estimate, 0, "o", color=BLUE, markersize=4.5)
    axes.set(xlim=values[[0, -1]], ylim=(-_PROFILE_DEPTH, 0.4))
    axes.set(xlabel="Coefficient (log-odds)", ylabel="Log-likelihood")
    axes.xaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]), major_formatter=_PLAIN)
    _finish(axes)
    description = "The ordinary profile likelihood has no peak; the penalised one has"
    return inline(axes, f"profile-{profile.position}", description)


def bands_plot(performance: Performance) -> Markup:
    axes = new_axes(230)
    bands = np.arange(len(performance.trials)) + 1
    axes.bar(bands - 0.2, performance.observed, 0.4, color=BLUE, label="Observed")
    axes.bar(bands + 0.2, performance.expected, 0.4, color="#a9c4de", label="Expected")
    axes.set(xticks=bands, xlabel="Band, from least to most probable", ylabel="Events (in-sample)")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_formatter(FuncFormatter(_short_count))
    _finish(axes)
    return inline(axes, "bands", "Observed against expected events by band, in-sample")


def roc_plot(performance: Performance) -> Markup:
    axes = new_axes(230)
    others, events = performance.roc
    # Both ends of each stretch are kept, so that a long straight one is drawn as it is.
    ends = np.searchsorted(others + events, np.linspace(0, 2, _ROC_POINTS))
    kept = np.unique(np.clip([ends - 1, ends], 0, len(events) - 1))
    axes.plot(others[kept], events[kept], color=BLUE, label="Model", clip_on=False)
    axes.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=0.8, label="Chance")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Non-events flagged", ylabel="Events flagged")
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_major_formatter(_PERCENT)
    _finish(axes)
    return inline(axes, "roc", "ROC curve, in-sample")


def leverage_plot(influence: Influence, x_label: str) -> Markup:
    axes = new_axes(220, left=58)
    x, y = influence.probabilities, influence.leverages
    if is_skewed := y.max() > 50 * y.mean():
        y = np.maximum(y, y.mean() / 100)
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    shown = _one_per_cell(x, np.log(y) if is_skewed else y)
    axes.plot(x[shown], y[shown], "o", color=BLUE, alpha=0.4, ms=3, mew=0, label="Rows")
    listed = np.array([(row.probability, max(row.leverage, y.min())) for row in influence.rows])
    axes.plot(*listed.T, "o", color=ORANGE, ms=6.5, fillstyle="none", label="Listed below")
    axes.margins(0.04, 0.1)
    if not is_skewed:
        axes.set_ylim(0, 1.12 * y.max())
    axes.set(xlabel=x_label, ylabel="Leverage" + " (log scale)" * bool(is_skewed))
    axes.xaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]), major_formatter=_PERCENT)
    axes.yaxis.set_major_formatter(_PLAIN)
    _number_points(axes, listed, [row.number for row in influence.rows])
    _finish(axes)
    return inline(axes, "leverage", "Leverage against fitted probability")


def _one_per_cell(x: Floats, y: Floats) -> Codes:
    """One row from each cell of a fine grid: every outlier stays, and the crowd is thinned."""
    cells = [
        ((values - values.min()) / np.ptp(values) * (count - 1)).astype(np.intp)
        for values, count in zip((x, y), _LEVERAGE_GRID, strict=True)
    ]
    rows = np.full(_LEVERAGE_GRID, -1)
    np.maximum.at(rows, tuple(cells), np.arange(len(x)))
    return rows[rows >= 0]


def _number_points(axes: Axes, points: Floats, numbers: list[int]) -> None:
    """Write each row's number above its point, unless another number or point is in the way."""
    axes.autoscale_view()
    places = axes.transData.transform(points) * 72 / axes.figure.dpi
    taken = list(np.unique(places, axis=0))
    for point, place, number in zip(points, places, numbers, strict=True):
        label, middle = str(number), place + np.array([0, 9])
        if (np.abs(middle - taken) >= (5 * len(label) + 4, 8.5)).any(axis=1).all():
            taken.append(middle)
            axes.annotate(
                label, point, (0, 6), textcoords="offset points", ha="center", size=8, color=INK
            )


def _short_count(count: float, _position: int) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return f"{count:g}"


def _finish(axes: Axes) -> None:
    axes.grid(axis="y")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0.3)
