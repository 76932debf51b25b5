"""The constrained problems behind a fit's limits and tests, and how far each has got."""

from collections.abc import Sequence

import numpy as np

from app.firth.sample import Array, Indices


class Goals:
    """A stack of p lower limits, p upper limits, p tests, and then the joint tests.

    `coefficients` has a row a for each coefficient, such that a'θ is its value at the point θ.
    The limits lie `depth` below the maximum.
    """

    def __init__(self, coefficients: Array, groups: Sequence[Sequence[int]], depth: float) -> None:
        size = len(coefficients)
        count = 3 * size + len(groups)
        self.depth = depth
        self.limits = 2 * size
        """How many of the goals are limits."""
        self.outward, self.tested, self.points = np.zeros((3, count, coefficients.shape[1]))
        self.outward[:size], self.outward[size : 2 * size] = -coefficients, coefficients
        self.tested[2 * size : 3 * size] = coefficients
        self.joint = {
            goal: _basis(coefficients[list(group)]) for goal, group in enumerate(groups, 3 * size)
        }
        self.drops, self.max_variances = np.empty((2, count))
        """How far below the maximum each point is, and the largest x'I⁻¹x there."""
        self.settled = np.zeros(count, dtype=bool)

    def held(self, which: Indices) -> Array:
        """For each goal, the rows A such that Aθ is what it fixes, padded with zeros."""
        lone = self.outward + self.tested
        constraints = [self.joint.get(goal, lone[goal : goal + 1]) for goal in which]
        held = np.zeros((len(which), max(map(len, constraints)), lone.shape[1]))
        for padded, constraint in zip(held, constraints, strict=True):
            padded[: len(constraint)] = constraint
        return held


def _basis(rows: Array) -> Array:
    """Rows with the same span that are safely independent, as whitened coefficients may not be."""
    return rows if np.count_nonzero(rows) == len(rows) else np.linalg.qr(rows.T)[0].T
