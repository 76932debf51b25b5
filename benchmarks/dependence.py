"""Simulates how often tests reject, and limits cover, under sampling weights and clusters.

python -m benchmarks.dependence [--samples 400] [--inference wald] [--only sampling|clusters]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.in_process import fit

Request = dict[str, Any]

POPULATION, DEFAULT_RATE, KEEP_ONE_IN = 2000, 0.15, 10
RATING_EFFECTS = {"A": 0.0, "B": 0.8, "C": 1.6, "D": 2.6}
ECONOMY_EFFECT, YEAR_SHOCK = 0.3, 0.5


def noise(random: np.random.Generator, rows: int, levels: int) -> list[Any]:
    """A feature that has nothing to do with the outcome: a number, or levels of unequal size."""
    if not levels:
        return random.normal(size=rows).tolist()
    shares = 1 / np.arange(1, levels + 1)
    return [f"L{code}" for code in random.choice(levels, rows, p=shares / shares.sum())]


def undersampled(random: np.random.Generator, levels: int) -> Request:
    """Every bad loan, and a tenth of the good ones at weight 10."""
    is_bad = random.random(POPULATION) < DEFAULT_RATE
    is_bad = is_bad[is_bad | (random.random(POPULATION) < 1 / KEEP_ONE_IN)]
    weights = np.where(is_bad, 1, KEEP_ONE_IN)
    return _weighted({"y": is_bad, "x": noise(random, len(is_bad), levels), "weight": weights})


def weighted_by_amount(random: np.random.Generator, levels: int, rows: int = 1000) -> Request:
    is_bad, amounts = random.random(rows) < 0.1, random.lognormal(9, 0.8, rows).round()
    return _weighted({"y": is_bad, "x": noise(random, rows, levels), "weight": amounts})


def _weighted(data: dict[str, Any]) -> Request:
    return {"data": data, "outcome": {"column": "y"}, "features": ["x"], "weights": "weight"}


def yearly_cohorts(
    random: np.random.Generator, years: int = 20, skewed: bool = False
) -> tuple[Request, dict[str, float]]:
    """Defaults by rating and year, with a shock for each year, and the coefficients to cover.

    The true coefficients are those of the mean default rate over all possible shocks. The shock
    multiplies the probability and has mean 1, so they are the ones that the table is drawn from.
    """
    economy = random.exponential(size=years) - 1 if skewed else random.normal(size=years)
    sizes = random.lognormal(0, 0.7, years) if skewed else np.ones(years)
    shocks = random.gamma(YEAR_SHOCK**-2, YEAR_SHOCK**2, years)
    year = np.repeat(np.arange(years), len(RATING_EFFECTS))
    effects = np.tile(list(RATING_EFFECTS.values()), years)
    rates = expit(-5.5 + effects + ECONOMY_EFFECT * economy[year]) * shocks[year]
    trials = np.ceil(400 * sizes[year]).astype(int)
    data = {
        "year": year,
        "rating": list(RATING_EFFECTS) * years,
        "economy": economy[year],
        "trials": trials,
        "events": random.binomial(trials, np.minimum(rates, 1)),
    }
    request = {
        "data": data,
        "outcome": {"events": "events", "trials": "trials"},
        "features": ["rating", "economy"],
        "encoding": {"rating": {"reference": "A"}},
    }
    truth = {"(Intercept)": -5.5, "rating[D]": RATING_EFFECTS["D"], "economy": ECONOMY_EFFECT}
    return request, truth


def rejection_rate(draw: Callable[..., Request], samples: int, **fields: Any) -> float:
    """How often a 5% test of the whole model rejects."""
    requests = (draw(np.random.default_rng(seed)) | fields for seed in range(samples))
    return float(np.mean([fit(request)["tests"][0]["p_value"] < 0.05 for request in requests]))


def coverage(draw: Callable[..., Any], samples: int, **fields: Any) -> dict[str, float]:
    """How often the 95% limits of each coefficient hold its true value."""
    covered: dict[str, list[bool]] = {}
    for seed in range(samples):
        request, truth = draw(np.random.default_rng(seed))
        for entry in fit(request | fields)["coefficients"]:
            if (value := truth.get(entry["name"])) is not None:
                is_inside = entry["ci_lower"] < value < entry["ci_upper"]
                covered.setdefault(entry["name"], []).append(is_inside)
    return {name: float(np.mean(found)) for name, found in covered.items()}


def print_sampling(samples: int, inference: str) -> None:
    print("| Weights | Noise | Rejected as frequencies | As sampling weights |\n|---|---|--:|--:|")
    for label, table in (("Undersampled", undersampled), ("Amounts", weighted_by_amount)):
        for levels in (50, 12, 0):
            draw = partial(table, levels=levels)
            rates = [
                f"{rejection_rate(draw, samples, weights_are=kind, inference=inference):.1%}"
                for kind in ("frequencies", "sampling")
            ]
            feature = f"{levels} levels" if levels else "One number"
            print("|", " | ".join([label, feature, *rates]), "|", flush=True)


def print_clusters(samples: int, inference: str) -> None:
    print("| Years | Coefficient | Covered without `cluster` | With it |\n|---|---|--:|--:|")
    for years, skewed in ((20, False), (20, True), (8, False)):
        draw = partial(yearly_cohorts, years=years, skewed=skewed)
        plain = coverage(draw, samples, inference=inference)
        clustered = coverage(draw, samples, inference=inference, cluster="year")
        label = f"{years}, unequal and skewed" if skewed else str(years)
        for name in plain:
            rates = f"{plain[name]:.1%}", f"{clustered[name]:.1%}"
            print("|", " | ".join([label, name, *rates]), "|", flush=True)


if __name__ == "__main__":
    simulations = {"sampling": print_sampling, "clusters": print_clusters}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--inference", choices=["profile", "wald"], default="profile")
    parser.add_argument("--only", choices=simulations)
    arguments = parser.parse_args()
    for name, simulate in simulations.items():
        if arguments.only in (None, name):
            simulate(arguments.samples, arguments.inference)
