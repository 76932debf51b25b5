"""Fits to several parts of one sample side by side, as cross-validation needs them.

On a small table, a fit costs little more than its calls to numpy, and these the parts can share.
Only a part whose maximum is proven to be the highest is fitted here. The others need `fit`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.firth.errors import FirthError
from app.firth.likelihood import objective
from app.firth.likelihood.inverses import invert_packed
from app.firth.likelihood.objective import PROVEN_VARIANCE
from app.firth.likelihood.pairs import PairTable
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem, prepare
from app.firth.likelihood.rows import BLOCK_CELLS
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.optimize.starts import warm_start
from app.firth.sample import Array, Sample

# The last step moves no log-odds by more than this, and leaves an error of about a tenth of it.
TOLERANCE = 1e-4
# A part that needs more steps is left to `fit`, which has a line search.
MAX_STEPS = 10


class Refitter:
    """Runs Fisher scoring for all the parts at once, from the estimate of the whole sample."""

    def __init__(self, problem: Problem, whole: Point) -> None:
        self._problem, self._start = problem, whole.theta
        # The pairs give only the leverages and the size of a step, which need few digits.
        is_single = whole.suits_single_precision()
        self._precision = np.float32 if is_single else np.float64
        self._pairs = PairTable(problem.rows.single_precision() if is_single else problem.rows)

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, sample: Sample, parts: int) -> "Refitter | None":
        """None for a table too large to gain, or whose own maximum is not proven the highest."""
        size, rows = sample.x.shape
        if rows * max(size * (size + 1) // 2, parts) > 4 * BLOCK_CELLS:
            return None
        try:
            problem = prepare(sample)
        except FirthError:
            return None
        end = fisher_scoring(problem.rows, warm_start(problem))
        if end is None or end.point.max_variance > PROVEN_VARIANCE:
            return None
        return cls(problem, end.point)

    @np.errstate(all="ignore")
    def log_odds(self, parts: Sequence[Sample]) -> list[Array | None]:
        """Of every row, by each part's fit. None for a part that needs `fit`."""
        problem = self._problem
        if any(part.x is not problem.sample.x for part in parts):
            return [None] * len(parts)
        events = np.array([part.events[problem.used] for part in parts])
        trials = np.array([part.trials[problem.used] for part in parts])
        minority = None
        if problem.rows.minority is not None:
            minority = np.where(problem.signs > 0, events, trials - events)
        rows = replace(problem.rows, trials=trials, minority=minority)

        points = np.tile(self._start, (len(parts), 1))
        for _ in range(MAX_STEPS):
            prediction = objective.Prediction(rows, points)
            weights = objective.weights(prediction)
            informations = self._pairs.grams(weights.astype(self._precision)).astype(float)
            inverses = invert_packed(informations, len(rows.x), rows.levels)
            variances = self._pairs.quadratic_forms(inverses.packed().astype(self._precision))
            scores = objective.modified_score(prediction, objective.leverages(weights, variances))
            steps = inverses.times(scores[:, None])[:, 0]
            points += steps
            moves = np.abs(rows.predict(steps)).max(axis=1)
            if not np.count_nonzero(moves > TOLERANCE):
                break
        is_proven = (moves <= TOLERANCE) & (variances.max(axis=1) <= PROVEN_VARIANCE)
        return [
            problem.log_odds(point) if proven else None
            for point, proven in zip(points, is_proven, strict=True)
        ]
