"""Seeded tables of the kinds that Firth's method exists for, on which answers are checked.

Each has few defaults and raw skewed amounts. Rare levels, interactions, weights and mistyped
values are mixed in at random.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from app.firth import Sample
from benchmarks.reference import sample_of


def draw_amount(random: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A column as a lender holds it, and the standard normal value that drives its risk."""
    latent = random.normal(size=rows)
    kind = random.choice(["income", "balance", "ratio", "count", "score"])
    if kind == "income":
        return np.round(5e4 * np.exp(latent * random.uniform(0.4, 1.0))), latent
    if kind == "balance":
        return np.round(3e3 * np.exp(latent * random.uniform(1, 2))) * (latent > -0.5), latent
    if kind == "ratio":
        return expit(1.5 * latent).round(3), latent
    if kind == "count":
        return random.poisson(0.4 * np.exp(latent)).astype(float), latent
    return np.round(680 + 50 * latent), latent


def _levels(random: np.random.Generator, rows: int) -> np.ndarray:
    """The 0/1 columns of a feature whose last levels are rare."""
    count = random.integers(2, 3 + min(rows // 12, 10))
    shares = random.uniform(0.35, 0.75) ** np.arange(count)
    level = random.choice(count, rows, p=shares / shares.sum())
    return (level[:, None] == np.unique(level)[1:]).astype(float)


def _mistype(random: np.random.Generator, amounts: np.ndarray) -> None:
    """Add digits to a few cells, or put one placeholder in several."""
    rows, width = amounts.shape
    if random.random() < 0.2:
        column = random.integers(width)
        nines = 10 ** np.ceil(np.log10(amounts[:, column].max() + 1) + random.integers(1, 4)) - 1
        amounts[random.choice(rows, random.integers(2, 6)), column] = nines
        return
    for _ in range(random.integers(1, 4)):
        amounts[random.integers(rows), random.integers(width)] *= 10.0 ** random.integers(1, 4)


def sparse_sample(seed: int, fewest_rows: int, most_rows: int) -> Sample:
    """A table of full rank, whose number of rows is drawn evenly on a logarithmic scale."""
    random = np.random.default_rng([seed, fewest_rows])
    rows = round(fewest_rows * (most_rows / fewest_rows) ** random.random())
    while True:
        drawn = [
            draw_amount(random, rows) for _ in range(random.integers(1, 3 + min(rows // 25, 4)))
        ]
        amounts, latent = np.transpose(drawn, (1, 2, 0))
        levels = [_levels(random, rows) for _ in range(random.integers(0, 3))]
        risk = latent @ random.normal(0, 0.8, len(drawn))
        risk += sum(columns @ random.normal(0, 0.7, columns.shape[1]) for columns in levels)
        defaults = min(3 * 20 ** random.random(), rows / 3)
        shift = brentq(lambda s, r=risk, d=defaults: expit(r + s).sum() - d, -60, 60)
        events = random.random(rows) < expit(risk + shift)
        if random.random() < 0.5:
            _mistype(random, amounts)
        columns = [amounts, *levels]
        if levels and random.random() < 0.2:
            columns.append(levels[0][:, :2] * amounts[:, :1])
        weights = random.geometric(0.5, rows) if random.random() < 0.2 else np.ones(rows)
        sample = sample_of(np.hstack(columns), events * weights, weights)
        sizes = np.abs(sample.x).max(axis=1, keepdims=True)
        if sizes.all() and np.linalg.matrix_rank(sample.x / sizes, 1e-7) == len(sample.x) < rows:
            return sample


def mistyped_level_sample(seed: int, fewest_rows: int, most_rows: int) -> Sample:
    """A table whose mistyped amount is in a level that has no other default, or no other good loan.

    The level may be the reference or a cell of an interaction, and may have a slope of its own. The
    two amounts may be nearly proportional.
    """
    random = np.random.default_rng([seed, fewest_rows, 1])
    rows = round(fewest_rows * (most_rows / fewest_rows) ** random.random())
    latent = random.normal(size=(rows, 2))
    events = random.random(rows) < expit(latent @ random.normal(0, 0.7, 2) - 2.3)
    amounts = np.round(5000 * np.exp(latent * random.uniform(0.3, 0.9)))
    if random.random() < 0.3:
        amounts[:, 1] = np.round(amounts[:, 0] * np.exp(latent[:, 1] / 30))
    level = random.choice(4, rows, p=random.dirichlet([8] * 4))
    level[:4] = 0
    events[level == 0] = False
    events[0] = random.random() < 0.4
    amounts[0, 0] *= 10 ** random.uniform(0.7, 4)
    if random.random() < 0.2:
        amounts[: random.integers(2, 4), 0] = 999_999
    if random.random() < 0.3:
        amounts[random.integers(rows), 1] *= 100
    codes = random.permutation(4)[level]
    levels = codes[:, None] == np.arange(1, 4)
    if random.random() < 0.3:
        levels = np.column_stack([codes % 2, codes // 2, codes == 3])
    slopes = [levels * amounts[:, 1:]] if random.random() < 0.3 else []
    return sample_of(np.hstack([amounts, levels, *slopes]), events ^ (random.random() < 0.2))
