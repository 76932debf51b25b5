"""Slow, obvious versions of the mathematics, which share no code with the solver."""

import numpy as np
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
    """The height and the point that BFGS reaches, moving only the `free` coefficients."""
    beta = np.array(start, dtype=float)

    def loss(values):
        beta[free] = values
        height, score, _ = evaluate(sample, beta)
        return -height, -score[free]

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


def separation_by_linear_programming(sample):
    """The perfectly predicted rows and the diverging coefficients, with one program for each."""
    design = sample.x.T
    all_events, no_events = sample.events == sample.trials, sample.events == 0
    pure = all_events != no_events
    signed = design * np.where(all_events, 1, -1)[:, None]
    tied = design[~all_events & ~no_events]

    def can_be_positive(direction):
        zeros = np.zeros(pure.sum()), np.zeros(len(tied))
        return -linprog(-direction, -signed[pure], zeros[0], tied, zeros[1], (-1, 1)).fun > 1e-7

    rows = [row for row in np.flatnonzero(pure) if can_be_positive(signed[row])]
    names = {(True, False): "+inf", (False, True): "-inf", (True, True): "either"}
    ways = [(can_be_positive(unit), can_be_positive(-unit)) for unit in np.eye(len(sample.x))]
    return rows, {index: names[way] for index, way in enumerate(ways) if any(way)}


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
