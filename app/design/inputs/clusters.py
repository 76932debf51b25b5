"""The column that says which rows are not independent of each other."""

import numpy as np

from app.design.feature import Codes, Floats
from app.design.inputs.source import merge_spellings
from app.errors import InvalidError
from app.tables import Table
from app.wording import counted, quoted


def read_clusters(table: Table, name: str, trials: Floats) -> Codes:
    """Number the clusters that have trials from 0. A row without trials is put in the first."""
    # Borrowers are many and their order means nothing, so they are sorted as plain text.
    codes = merge_spellings(*table.levels(name), order=None).codes()
    has_trials = trials > 0
    if len(missing := np.flatnonzero(has_trials & (codes < 0))):
        raise InvalidError(
            "missing_values",
            f"The cluster must not be missing. Correct or remove {counted(len(missing), 'row')} "
            f"of {quoted(name)}.",
            columns=[name],
            rows=missing,
        )
    clusters = np.zeros(len(codes), dtype=np.intp)
    clusters[has_trials] = np.unique(codes[has_trials], return_inverse=True)[1]
    if not clusters.any():
        raise InvalidError(
            "too_few_clusters",
            f"Every row with trials has the same {quoted(name)}, and one cluster cannot show how "
            "clusters vary. Choose a column with more values, or leave `cluster` out.",
            columns=[name],
        )
    return clusters
