"""Prints the timings as Markdown, and draws them."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.peers.cases import Case

TITLES = {
    "fit": "Fit",
    "profile": "Fit, tests and limits",
    "separation": "Separation",
    "http": "HTTP",
    "http wald": "HTTP, Wald",
}
R_COLUMNS = [("fastglm", "fit"), ("brglm2", "fit"), ("logistf", "fit"), ("logistf", "profile")]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _table(cases: list[Case], columns: dict[tuple[str, str], str], cell) -> None:
    print(
        f"\n| Rows x coefficients | {' | '.join(columns.values())} |\n|---|{'--:|' * len(columns)}"
    )
    for case in cases:
        cells = [cell(case, *key) if key in case.seconds else "" for key in columns]
        print(f"| {case.name} | {' | '.join(cells)} |")


def _ratio(case: Case, who: str, job: str) -> str:
    ratios = case.ratios(who, job)
    worst = f" ({_rounded(ratios.min())})" if len(ratios) > 1 else ""
    return _rounded(np.median(ratios)) + worst


def _milliseconds(case: Case, who: str, job: str) -> str:
    times = (np.median(case.seconds[name, job]) * 1000 for name in ("ours", who))
    return " / ".join(map(_rounded, times))


def print_tables(cases: list[Case]) -> None:
    against_firthmodels = {("firthmodels", job): title for job, title in TITLES.items()}
    print("\nTimes faster than firthmodels: the median table, and in brackets the worst.")
    _table(cases, against_firthmodels, _ratio)
    print("\nMilliseconds: ours / firthmodels.")
    _table(cases, against_firthmodels, _milliseconds)
    print("\nTimes faster than R.")
    _table(cases, {(who, job): f"{who}: {TITLES[job].lower()}" for who, job in R_COLUMNS}, _ratio)


def plot(cases: list[Case], path: Path) -> None:
    figure = Figure((7.5, 3.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    for shift, job in zip((-0.27, 0, 0.27), ("fit", "profile", "http"), strict=True):
        timed = {at: case for at, case in enumerate(cases) if job in case.jobs}
        ratios = np.array([np.median(case.ratios("firthmodels", job)) for case in timed.values()])
        bars = axes.barh(np.add(list(timed), shift), ratios - 1, 0.26, 1, label=TITLES[job])
        axes.bar_label(bars, list(map(_rounded, ratios)), padding=3, fontsize=8)
    axes.set_yticks(range(len(cases)), [case.name for case in cases])
    axes.set(xscale="log", xlabel="Times faster than firthmodels 0.8.2 with numba")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.08)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(path)
