"""How far a move can go before some row resists it.

A released row has no weight, so no quadratic model sees it. But it is a wall once it nears π = ½.
"""

from functools import reduce

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.rows import Rows
from app.firth.optimize.fisher_scoring import MAX_MOVE
from app.firth.sample import Array, Indices
from app.firth.threads import map_blocks


def overshoots(batch: Batch, samples: Indices | None, points: Array, moves: Array) -> Array:
    """How many times each move is as long as the way to its first wall. Zero if it has none."""

    def sweep(rows: Rows) -> Array:
        ratios = rows.predict(moves) / np.maximum(-rows.log_odds(points), MAX_MOVE)
        if samples is not None:
            ratios *= rows.times_trials(1.0) > 0
        worst: Array = np.maximum.reduce(ratios, axis=1, initial=0.0)
        return worst

    return reduce(np.maximum, map_blocks(sweep, batch.blocks_of(samples)))
