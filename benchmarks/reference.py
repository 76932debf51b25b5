"""Slow, obvious versions of the mathematics, which share no code with the solver."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize
from scipy.special import expit, log_expit

from app.firth import Sample


def sample_of(features, events, trials=None, offset=None, intercept=True):
    """A sample from an n x k table of features."""
    events = np.asarray(events, dtype=float)
    columns = np.asarray(features, dtype=float).reshape(len(events), -1).T
    x = np.vstack([np.ones(len(events)), columns]) if intercept else columns
    trials = np.ones(len(events)) if trials is None else np.asarray(trials, dtype=float)
    return Sample(np.ascontiguousarray(x), events, trials, offset, intercept)


def awkward_sample(seed):
    """12 to 150 rows with an outlying or heavily skewed covariate."""
    random = np.random.default_rng(seed)
    count, width = round(12 * 12.5 ** random.random()), random.integers(1, 6)
    features = random.normal(size=(count, width))
    kind = random.integers(4)
    if kind == 0:
        features[:, 0] = np.exp(features[:, 0] * random.uniform(1, 3))
    elif kind == 1:
        features[:, 0] = random.standard_cauchy(count)
    log_odds = features @ random.normal(size=width) * random.uniform(0.3, 2) + random.normal()
    events = random.random(count) < expit(log_odds)
    if kind >= 2:
        for row in range(1 if kind == 2 else random.integers(2, 4)):
            features[row, random.integers(width)] = random.choice([-1, 1]) * 10 ** random.uniform(
                0.6, 2.5
            )
    return sample_of(features, events)


def evaluate(sample, beta):
    """The penalised log-likelihood, the adjusted score and the leverages."""
    design, events, trials = sample.x.T, sample.events, sample.trials
    log_odds = design @ beta + (0 if sample.offset is None else sample.offset)
    probability, complement = expit(log_odds), expit(-log_odds)
    q, r = np.linalg.qr(design * np.sqrt(trials * probability * complement)[:, None])
    leverages = (q**2).sum(axis=1)
    likelihood = events @ log_expit(log_odds) + (trials - events) @ log_expit(-log_odds)
    residuals = events * complement - (trials - events) * probability
    score = design.T @ (residuals + leverages * (0.5 - probability))
    return likelihood + np.log(np.abs(np.diag(r)) + 1e-300).sum(), score, leverages


def local_maximum(sample, start, free=slice(None)):
    """The value and the point that BFGS reaches, moving only the `free` coefficients."""
    beta = np.array(start, dtype=float)

    def loss(values):
        beta[free] = values
        value, score, _ = evaluate(sample, beta)
        return -value, -score[free]

    if not beta[free].size:
        return evaluate(sample, beta)[0], beta
    result = minimize(loss, beta[free].copy(), jac=True, method="BFGS", options={"gtol": 1e-7})
    beta[free] = result.x
    return -result.fun, beta


def highest_maximum(sample, starts=40, held=None):
    """The best of many random starts. `held` maps indices of coefficients to their values."""
    random = np.random.default_rng(1)
    size, held = len(sample.x), held or {}
    free = [index for index in range(size) if index not in held]
    scales = np.array([np.median(np.abs(column[column != 0])) for column in sample.x])
    found = []
    for spread in [0, *(10 ** random.uniform(-1, 1, starts))]:
        start = spread * random.normal(size=size) / scales
        start[list(held)] = list(held.values())
        found.append(local_maximum(sample, start, free))
    return max(found, key=lambda maximum: maximum[0])


class SlowSearch:
    """Maxima and profiles by BFGS from many starts, for tables in raw units.

    The starts are random, or are fits with a weaker penalty, or fits that leave some rows out:
    those far out in a column, or those with a high leverage. Each maximum then gives a start for
    every point of a profile.
    """

    def __init__(self, sample, random_starts=6):
        sizes = [np.abs(column - np.median(column)) for column in sample.x]
        self.centres = np.append(0.0, np.median(sample.x[1:], axis=1))
        self.scales = np.array([np.median(size[size > 0]) if size.any() else 1.0 for size in sizes])
        self.sample = replace(sample, x=(sample.x - self.centres[:, None]) / self.scales[:, None])
        self.random, self.random_starts = np.random.default_rng(1), random_starts
        self.to_raw = np.diag(1 / self.scales)
        self.to_raw[0] -= self.centres / self.scales
        self.shift = np.log(self.scales).sum()
        self.points = []
        for value, point in self._explore(np.eye(len(sizes)), np.zeros(len(sizes)), 3):
            if all(abs(value - known) > 1e-4 for known, _ in self.points):
                self.points.append((value, point))
        self.maxima = [(value + self.shift, self.to_raw @ point) for value, point in self.points]

    def profile(self, index, value):
        """The highest objective found with one coefficient held at `value`."""
        held = self.to_raw[index]
        return (
            self._explore(null_space(held[None]), held * value / (held @ held), 1)[0][0]
            + self.shift
        )

    def _explore(self, basis, origin, effort):
        """Local maxima over origin + basis @ u, highest first."""

        def climb(start, left_out=(), copies=1.0):
            kept = np.full(len(self.sample.trials), copies)
            kept[list(left_out)] = 1e-30
            sample = replace(
                self.sample, events=self.sample.events * kept, trials=self.sample.trials * kept
            )
            free = basis.T @ sample.x

            def loss(u):
                value, score, _ = evaluate(sample, origin + basis @ u)
                return -value, -score @ basis

            weights = sample.trials * np.clip(sample.events.sum() / sample.trials.sum(), 0.01, 0.5)
            guess = np.linalg.inv(free * weights @ free.T + np.eye(len(free)))
            options = {"gtol": 1e-4, "hess_inv0": (guess + guess.T) / 2, "maxiter": 400}
            result = minimize(loss, (start - origin) @ basis, jac=True, options=options)
            return np.nan_to_num(-result.fun, nan=-np.inf), origin + basis @ result.x

        size = len(origin)
        starts = [np.zeros(size), *(point for _, point in self.points[:4])]
        count = effort * self.random_starts
        starts += list(
            self.random.normal(size=(count, size)) * 10 ** self.random.uniform(-1, 0.7, (count, 1))
        )
        found = [climb(start) for start in starts]
        best = max(found, key=lambda end: end[0])[1]
        leverages = evaluate(self.sample, best)[2]
        sets = [[row] for row in np.argsort(-leverages)[: 2 * effort] if leverages[row] > 0.2]
        sets += [np.flatnonzero(np.abs(column) > 12) for column in self.sample.x]
        found += [climb(climb(best, rows)[1]) for rows in sets if len(rows)]
        found += [climb(climb(best, copies=copies)[1]) for copies in (8.0, 1000.0)]
        return sorted(found, key=lambda end: -end[0])


def _cone(sample):
    """The rows with one outcome, signed; and a test of whether some separating d has a'd > 0."""
    design = (sample.x / np.abs(sample.x).max(axis=1, keepdims=True)).T
    all_events, no_events = sample.events == sample.trials, sample.events == 0
    pure = all_events != no_events
    signed = design * np.where(all_events, 1, -1)[:, None]
    tied = design[~all_events & ~no_events]

    def can_be_positive(direction):
        zeros = np.zeros(pure.sum()), np.zeros(len(tied))
        return -linprog(-direction, -signed[pure], zeros[0], tied, zeros[1], (-1, 1)).fun > 1e-7

    return {row: signed[row] for row in np.flatnonzero(pure)}, can_be_positive


def diverging_by_linear_programming(sample):
    """The coefficients whose ordinary estimate is infinite, with one program for each sign."""
    can_be_positive = _cone(sample)[1]
    names = {(True, False): "+inf", (False, True): "-inf", (True, True): "either"}
    ways = [(can_be_positive(unit), can_be_positive(-unit)) for unit in np.eye(len(sample.x))]
    return {index: names[way] for index, way in enumerate(ways) if any(way)}


def separation_by_linear_programming(sample):
    """The perfectly predicted rows, with one program for each, and the diverging coefficients."""
    pure, can_be_positive = _cone(sample)
    rows = [row for row, signed in pure.items() if can_be_positive(signed)]
    return rows, diverging_by_linear_programming(sample)


def ordinary_sample(seed, count=80, width=3):
    """Correlated features, every third of them 0/1, with both outcomes common."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, width)) + random.normal(size=(count, 1)) / 2
    features[:, 2::3] = features[:, 2::3] > 0
    log_odds = features @ random.normal(size=width) / np.sqrt(width) - 1
    return sample_of(features, random.random(count) < expit(log_odds))


def sample_with_levels(seed, count=60, levels=8):
    """One numeric feature, and a categorical one whose levels are mostly rare."""
    random = np.random.default_rng(seed)
    level = np.concatenate([np.arange(levels), random.geometric(4 / (levels + 4), count - levels)])
    numeric = random.normal(size=count)
    events = random.random(count) < expit(numeric * random.uniform(0, 3) - 1.5)
    dummies = level[:, None] % levels == np.delete(np.arange(levels), 1)
    return sample_of(np.column_stack([numeric, dummies]), events)
