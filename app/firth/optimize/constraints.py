"""What each of many problems holds fixed while the objective is maximised."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from app.firth.likelihood.inverses import Inverses
from app.firth.matrices import TINY, inverse_root
from app.firth.sample import Array, Indices, Mask


@dataclass(slots=True)
class Constraints:
    """One line for each problem, which is of one of four kinds.

    - A *limit* makes a'θ as large as it can be while the objective stays at a cut-off.
    - A *held* problem keeps a'θ as it is at the start.
    - A *joint* problem keeps several combinations Aθ as they are at the start.
    - A *free* problem has no constraint.
    """

    directions: Array
    """a, or zeros for a joint or a free problem."""
    cutoffs: Array
    """NaN for all but limits."""
    joint: Indices
    """The position of A in `bases`, or -1."""
    bases: list[Array]
    """Each A, with orthonormal rows."""
    samples: Indices | None = None
    """The sample that each problem is on, if they are not all on the same one."""
    is_limit: Mask = field(init=False)
    normals: Array = field(init=False)
    """a / a'a for a held problem, and otherwise zeros."""
    joint_problems: list[tuple[Indices, Array]] = field(init=False)
    """Each A that is in use, after the problems that hold it."""

    def __post_init__(self) -> None:
        self.is_limit = np.isfinite(self.cutoffs)
        scales = ~self.is_limit / (np.vecdot(self.directions, self.directions) + TINY)
        self.normals = self.directions * scales[:, None]
        used = sorted(set(self.joint.tolist()) - {-1}) if self.bases else ()
        self.joint_problems = [((self.joint == at).nonzero()[0], self.bases[at]) for at in used]

    @staticmethod
    def holding(directions: Array, samples: Indices | None = None) -> "Constraints":
        """Held problems, or free ones where a direction is zero."""
        count = len(directions)
        return Constraints(directions, np.full(count, np.nan), np.full(count, -1), [], samples)

    @staticmethod
    def joined(parts: Sequence["Constraints"]) -> "Constraints":
        """The problems of several samples, one sample after another."""
        sizes = [len(part.cutoffs) for part in parts]
        joint = np.concatenate([part.joint for part in parts])
        earlier_bases = np.cumsum([0] + [len(part.bases) for part in parts[:-1]]).repeat(sizes)
        return Constraints(
            np.concatenate([part.directions for part in parts]),
            np.concatenate([part.cutoffs for part in parts]),
            joint + (joint >= 0) * earlier_bases,
            [basis for part in parts for basis in part.bases],
            np.arange(len(parts)).repeat(sizes),
        )

    def take(self, which: Indices | Mask | slice) -> "Constraints":
        parts = self.directions[which], self.cutoffs[which], self.joint[which]
        return Constraints(
            *parts, self.bases, None if self.samples is None else self.samples[which]
        )

    def held(self) -> "Constraints":
        """These problems, with each limit held where it starts."""
        return replace(self, cutoffs=np.full(len(self.cutoffs), np.nan))

    def std_errors(self, inverse: Array) -> Array:
        """Of each a'θ, given I⁻¹."""
        errors: Array = np.sqrt(np.vecdot(self.directions @ inverse, self.directions))
        return errors

    def confine(self, moves: Array, inverses: Inverses) -> Array:
        """The nearest moves, in the metric of the information, that leave a'θ or Aθ as it is.

        `moves` holds several for each problem (k x r x p).
        """
        directions = self.directions[:, None]
        # A nearly singular V loses digits of the constraint, and the plain round restores them.
        for sideways in (inverses.times(directions), directions):
            variances = np.maximum(sideways @ directions.mT, TINY)
            moves = moves - (moves @ directions.mT / variances) * sideways
        for which, basis in self.joint_problems:
            moves[which] = confine_jointly(moves[which], basis, inverses, which)
        return moves


def whitened_constraints(basis: Array, inverses: Inverses, which: Indices) -> tuple[Array, Array]:
    """RA and RAV at each of the points `which`, where R'R = (AVA')⁻¹."""
    sideways = inverses.times(basis[None].repeat(len(which), axis=0), which)
    roots = inverse_root(sideways @ basis.T)
    return roots @ basis, roots @ sideways


def confine_jointly(moves: Array, basis: Array, inverses: Inverses, which: Indices) -> Array:
    """m - VA'(AVA')⁻¹Am, for several moves m at each of the points `which`."""
    held, sideways = whitened_constraints(basis, inverses, which)
    moves = moves - moves @ held.mT @ sideways
    # A nearly singular V loses digits of the constraint, and this plain projection restores them.
    confined: Array = moves - moves @ basis.T @ basis
    return confined
