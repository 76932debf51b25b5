"""Several small tables as one `Rows`, whose arrays have a first axis with an entry for each."""

from collections.abc import Hashable, Sequence

import numpy as np

from app.firth.likelihood.rows import Rows
from app.firth.sample import Array


def stack_shape(rows: Rows) -> Hashable:
    """Tables can be stacked if this is the same for all."""
    return len(rows.x), _padded_length(rows), rows.minority is None, rows.offset is None


def stack(tables: Sequence[Rows]) -> Rows:
    """Each table is padded with rows of zeros that have no trials, and so add nothing to any sum.

    A lone table gets no new axis. It is padded all the same, or its sums would round another way.
    """
    first, length = tables[0], _padded_length(tables[0])

    def padded(arrays: Sequence[Array | float | None], *shape: int) -> Array:
        whole = np.zeros((len(tables), *shape, length))
        for position, array in enumerate(arrays):
            whole[position, ..., : len(tables[position])] = array
        return whole if len(tables) > 1 else whole[0]

    return Rows(
        padded([rows.x for rows in tables], len(first.x)),
        padded([rows.times_trials(1.0) for rows in tables]),
        None if first.minority is None else padded([rows.minority for rows in tables]),
        None if first.offset is None else padded([rows.offset for rows in tables]),
    )


def _padded_length(rows: Rows) -> int:
    """Rounded up to three binary digits, so that tables within about a fifth of each other meet."""
    step = 1 << max(len(rows).bit_length() - 3, 3)
    return -(-len(rows) // step) * step
