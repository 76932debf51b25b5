"""Seeded loan tables for the benchmarks: an ordinary kind, and the kinds that are slow to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.sparse_tables import draw_amount

Array = NDArray[Any]

CORRELATION = 0.5
LEVELS = 100


@dataclass(frozen=True)
class Synthetic:
    """A table, and the fields of a request that fits it."""

    columns: dict[str, Array]
    features: list[str]
    outcome: dict[str, str]

    @property
    def fields(self) -> dict[str, Any]:
        """All of a fit request but `data`."""
        return {"outcome": self.outcome, "features": self.features}

    def json_columns(self) -> dict[str, list[Any]]:
        """The table as the `data` of a JSON request."""
        return {name: values.tolist() for name, values in self.columns.items()}

    def matrix(self) -> Array:
        """The features, one row per loan and without the intercept, for numeric kinds."""
        return np.column_stack([self.columns[name] for name in self.features]).astype(float)


def _features(
    rng: np.random.Generator, rows: int, count: int, heavy: bool = False
) -> dict[str, Array]:
    """Draw features that each correlate with the one before. Every third is 0/1."""
    features = {}
    latent = rng.standard_normal(rows)
    for index in range(count):
        latent = CORRELATION * latent + np.sqrt(1 - CORRELATION**2) * rng.standard_normal(rows)
        if index % 3 == 2:
            values = (latent > rng.uniform(-0.5, 0.8)).astype(np.int64)
        else:
            values = (np.sinh(2 * latent) if heavy else latent).round(6)
        features[f"x{index + 1}"] = values
    return features


def _risk(rng: np.random.Generator, features: dict[str, Array], rows: int, rate: float) -> Array:
    """Draw a true model, and return its probabilities, whose mean is `rate`."""
    log_odds = np.zeros(rows)
    for values in features.values():
        log_odds += rng.normal(0, len(features) ** -0.5) * values / max(values.std(), 1)
    sample = log_odds[:100_000]
    intercept = brentq(lambda shift: expit(sample + shift).mean() - rate, -50, 50)
    return expit(log_odds + intercept)


def _loans(rng: np.random.Generator, features: dict[str, Array], risk: Array) -> Synthetic:
    outcomes = (rng.random(len(risk)) < risk).astype(np.int64)
    outcomes[risk.argmax()] = 1
    outcome = {"column": "default", "event_is": "bad"}
    return Synthetic({**features, "default": outcomes}, list(features), outcome)


def ordinary(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """Correlated features, a third of them 0/1, and 5% to 20% events. The intercept counts."""
    rng = np.random.default_rng(seed)
    features = _features(rng, rows, coefficients - 1)
    return _loans(rng, features, _risk(rng, features, rows, rng.uniform(0.08, 0.17)))


def rare_events(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """Two events in a thousand."""
    rng = np.random.default_rng(seed)
    features = _features(rng, rows, coefficients - 1)
    return _loans(rng, features, _risk(rng, features, rows, 0.002))


def heavy_tails(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """Features with values hundreds of times their usual size."""
    rng = np.random.default_rng(seed)
    features = _features(rng, rows, coefficients - 1, heavy=True)
    return _loans(rng, features, _risk(rng, features, rows, 0.1))


def few_defaults(rows: int, defaults: int, seed: int = 0) -> Synthetic:
    """Seven raw, mostly skewed columns, and a text feature whose last levels are rare."""
    rng = np.random.default_rng(seed)
    amounts, latent = zip(*(draw_amount(rng, rows) for _ in range(7)), strict=True)
    features = {f"x{index + 1}": values for index, values in enumerate(amounts)}
    features["purpose"] = rng.choice([*"abcde"], rows, p=[0.5, 0.25, 0.14, 0.07, 0.04])
    # The loans with the highest risk plus logistic noise are those that default.
    risk = rng.normal(0, 0.5, len(latent)) @ latent + rng.logistic(size=rows)
    outcomes = (risk >= np.sort(risk)[-defaults]).astype(np.int64)
    outcome = {"column": "default", "event_is": "bad"}
    return Synthetic({**features, "default": outcomes}, list(features), outcome)


def many_levels(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """An ordinary table, plus a text feature with 100 levels of very unequal size."""
    table = ordinary(rows, coefficients, seed)
    shares = 1 / np.arange(1, LEVELS + 1)
    labels = [f"branch {number}" for number in range(LEVELS)]
    branch = np.random.default_rng([seed, 1]).choice(labels, rows, p=shares / shares.sum())
    return Synthetic(
        {**table.columns, "branch": branch}, [*table.features, "branch"], table.outcome
    )


def grouped(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """Events among 1 to 200 trials in each row."""
    rng = np.random.default_rng(seed)
    features = _features(rng, rows, coefficients - 1)
    trials = rng.integers(1, 201, rows)
    counts = {"events": rng.binomial(trials, _risk(rng, features, rows, 0.1)), "trials": trials}
    outcome = {"events": "events", "trials": "trials", "event_is": "bad"}
    return Synthetic({**features, **counts}, list(features), outcome)


def separated(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """Quasi-complete separation: the last feature marks one repaid loan in fifty."""
    table = ordinary(rows, coefficients - 1, seed)
    secured = np.zeros(rows, np.int64)
    secured[np.flatnonzero(table.columns["default"] == 0)[::50]] = 1
    return Synthetic(
        {**table.columns, "secured": secured}, [*table.features, "secured"], table.outcome
    )


def wide(rows: int, coefficients: int, seed: int = 0) -> Synthetic:
    """An ordinary table with at least 300 coefficients."""
    return ordinary(rows, max(coefficients, 300), seed)


KINDS: dict[str, Callable[[int, int, int], Synthetic]] = {
    kind.__name__: kind
    for kind in (ordinary, rare_events, many_levels, grouped, separated, heavy_tails, wide)
}
