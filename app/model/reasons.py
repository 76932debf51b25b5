"""The features that count most against each applicant, ranked and written as JSON in bulk."""

import sys

import numpy as np
import orjson
from numpy.typing import NDArray

from app.design.faults import refusal
from app.design.feature import Floats
from app.errors import InvalidError
from app.limits import Limits
from app.model.applicants import read_applicants
from app.model.prepared import PreparedModel
from app.schemas.score import ReasonsOptions
from app.tables import from_json

# A contribution this small is the rounding of a mean, not a reason.
_NEGLIGIBLE = 1e-12
# For a row that was skipped, one that has no reasons, and one that has some.
_ENDINGS = np.array([b",null", b",[]", b"}]"], dtype=object)


class ReasonWriter:
    """Takes the design matrix a block at a time, and gives the `reasons` array."""

    def __init__(
        self, model: PreparedModel, options: ReasonsOptions, towards_bad: float, limits: Limits
    ) -> None:
        names = list(model.design.features)
        self._top = min(options.top, len(names))
        self._baseline = _baseline(model, options, limits)[:, None]
        # Each coefficient counts for its feature; an interaction's is shared equally.
        position = {name: row for row, name in enumerate(names)}
        self._effects = np.zeros((len(names), len(model.estimates)))
        for term, columns in model.design.terms.items():
            for name in term:
                self._effects[position[name], columns] = towards_bad / len(term)
        self._effects *= model.estimates
        # The text before each number: a row's first reason, then any later one.
        openings = [b'{"feature":%b,"contribution":' % orjson.dumps(name) for name in names]
        self._before = np.array(
            [[b",[" + text for text in openings], [b"}," + text for text in openings]], dtype=object
        )
        self.blocks: list[orjson.Fragment] = []
        """Each holds its rows' entries with commas between, so the list encodes as one array."""

    def add(self, x: Floats, is_scored: NDArray[np.bool_]) -> None:
        contributions = np.minimum((x - self._baseline).T @ self._effects.T, sys.float_info.max)
        ranked = (-contributions).argsort(axis=1, kind="stable")[:, : self._top]
        strongest = contributions[np.arange(len(ranked))[:, None], ranked]
        is_reason = (strongest > _NEGLIGIBLE) & is_scored[:, None]

        # One row of pieces for each applicant: text and number for each reason, then an ending.
        pieces = np.full((len(ranked), 2 * self._top + 1), b"", dtype=object)
        if is_reason.any():
            numbers = orjson.dumps(strongest[is_reason], option=orjson.OPT_SERIALIZE_NUMPY)
            before = self._before[np.minimum(np.arange(self._top), 1), ranked]
            pieces[:, :-1:2][is_reason] = before[is_reason]
            pieces[:, 1::2][is_reason] = np.array(numbers[1:-1].split(b","), dtype=object)
        pieces[:, -1] = _ENDINGS[is_scored.astype(np.intp) + is_reason.any(axis=1)]
        self.blocks.append(orjson.Fragment(b"".join(pieces.ravel().tolist()).removeprefix(b",")))


def _baseline(model: PreparedModel, options: ReasonsOptions, limits: Limits) -> Floats:
    """The mean design row of the applicants that reasons are measured against."""
    if options.baseline is None:
        return np.array([entry["mean"] for entry in model.document["coefficients"]])
    try:
        table = from_json(options.baseline, limits=limits)
        applicants = read_applicants(model, table, with_offset=False)
        if applicants.faults:
            raise refusal(applicants.faults, table)
    except InvalidError as error:
        detail = (
            "`reasons.baseline` is a table of applicants, shaped like `data`; leave it out to "
            f"compare with the training mean. {error.detail}"
        )
        raise InvalidError("invalid_baseline", detail, columns=error.columns) from error
    return np.sum([x.sum(axis=1) for _, x in applicants.blocks()], axis=0) / table.row_count  # type: ignore[no-any-return]
