"""The data of one regression, as the caller has it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
ByTable = Any
"""A numpy scalar for one table, or an array with an entry for each table of a stack."""


@dataclass(frozen=True, slots=True)
class Sample:
    """Binomial rows. An individual outcome is a row of one trial."""

    x: Array
    """The design, feature-major (p x n), finite. Its first row is ones if `has_intercept`."""
    events: Array
    """Events in each row, times the row's weight."""
    trials: Array
    """Trials in each row, times the row's weight. A row with none does not affect the fit."""
    offset: Array | None
    has_intercept: bool
