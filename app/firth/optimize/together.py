"""Solve the problems of several small tables in one batch, so that they share the optimiser."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from app.firth.likelihood.batch import Batch, Evaluation
from app.firth.likelihood.inverses import Inverses
from app.firth.lockstep import Task, shared
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.quasi_newton import Solutions, Stopping, maximise
from app.firth.sample import Array, Indices

_Table = tuple[Batch, Constraints, Array, Stopping]


def maximising(
    batch: Batch, constraints: Constraints, starts: Array, stopping: Stopping
) -> Task[Solutions]:
    """`maximise`, as a task, for problems that are never given up."""
    if not batch.rows.is_small or batch.size < len(starts):
        return maximise(batch, constraints, starts, stopping)
    shape = starts.shape[1], stopping.tolerance, stopping.max_steps
    return (yield from shared(_maximise_together, shape, (batch, constraints, starts, stopping)))


def _maximise_together(tables: list[_Table]) -> list[Solutions]:
    if len(tables) == 1:
        return [maximise(*tables[0])]
    batches, constraints, starts, stoppings = zip(*tables, strict=True)
    sizes = [len(each) for each in starts]
    stopping = stoppings[0]._replace(highest=np.repeat([s.highest for s in stoppings], sizes))
    objective = _Batches(batches, sum(sizes))
    found = maximise(objective, Constraints.joined(constraints), np.concatenate(starts), stopping)
    return [found.take(slice(*ends)) for ends in pairwise(accumulate(sizes, initial=0))]


class _Batches:
    """Evaluates each point on its own table. The points come in the order of their tables."""

    def __init__(self, batches: Sequence[Batch], size: int) -> None:
        self._batches, self.size = batches, size

    def evaluate(self, points: Array, samples: Indices | None = None) -> Evaluation:
        assert samples is not None
        ends = pairwise(samples.searchsorted(np.arange(len(self._batches) + 1)).tolist())
        parts = [
            batch.evaluate(points[first:last])
            for batch, (first, last) in zip(self._batches, ends, strict=True)
            if first < last
        ]
        values, gradients, inverses, *bounds = zip(*parts, strict=True)
        return Evaluation(
            np.concatenate(values),
            np.concatenate(gradients),
            Inverses.joined(inverses),
            *map(np.concatenate, bounds),
        )
