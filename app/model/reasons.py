"""The attributes that count most against each applicant."""

import sys
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import orjson
from numpy.typing import NDArray

from app import budget
from app.design.faults import refusal
from app.design.feature import Codes, Floats
from app.design.matrix import Design
from app.errors import InvalidError
from app.limits import Limits
from app.model.applicants import Applicants, read_applicants
from app.model.points import towards_bad
from app.model.prepared import PreparedModel
from app.schemas.score import ReasonsOptions
from app.schemas.table import TableData
from app.tables import from_json

# A contribution this small is the rounding of a mean, not a reason.
_NEGLIGIBLE = 1e-12
_BYTES_PER_REASON = 200
# For a row that was skipped, one that has no reasons, and one that has some.
_ENDINGS = np.array([b",null", b",[]", b"}]"], dtype=object)


class Ranked(NamedTuple):
    """The reasons of a block of applicants: a row for each, with the strongest reason first."""

    attributes: Codes
    """Positions in `Reasons.attributes`."""
    contributions: Floats
    is_reason: NDArray[np.bool_]
    """False in the places that an applicant with few reasons leaves over."""
    is_scored: NDArray[np.bool_]


class _Tables(NamedTuple):
    """What the reasons of one model have in common, whatever the request."""

    effects: Floats
    """By feature and column, what a unit of the column adds to the log-odds of the bad outcome."""
    training_mean: Floats
    attributes: list[tuple[str, str | None]]
    """Each feature with each of its levels, and then with None for an amount."""
    starts: Codes
    """The position of each feature's first attribute."""


# A named model makes its tables once, and they are freed with it.
_TABLES: WeakKeyDictionary[Design, _Tables] = WeakKeyDictionary()


def _make_tables(model: PreparedModel) -> _Tables:
    sign, features = towards_bad(model), model.design.features
    # Each coefficient counts for its feature; an interaction's is shared equally.
    position = {name: row for row, name in enumerate(features)}
    shares = np.zeros((len(features), len(model.estimates)))
    for term, columns in model.design.terms.items():
        for name in term:
            shares[position[name], columns] = sign / len(term)
    return _Tables(
        shares * model.estimates,
        np.array([entry["mean"] for entry in model.document["coefficients"]]),
        [(name, level) for name, feature in features.items() for level in (*feature.levels, None)],
        np.cumsum([0, *(len(feature.levels) + 1 for feature in features.values())]),
    )


class Reasons:
    """Takes the design matrix a block at a time, and ranks each row's features."""

    def __init__(
        self, model: PreparedModel, options: ReasonsOptions, row_count: int, limits: Limits
    ) -> None:
        if (tables := _TABLES.get(model.design)) is None:
            tables = _TABLES[model.design] = _make_tables(model)
        self._effects, baseline, self.attributes, self._starts = tables
        self.top = min(options.top, len(model.design.features))
        budget.claim_bytes(_BYTES_PER_REASON * self.top * row_count)
        if options.baseline is not None:
            baseline = _mean_row(model, options.baseline, limits)
        self._baseline = baseline[:, None]
        self.blocks: list[Ranked] = []

    def add(
        self, applicants: Applicants, rows: slice, x: Floats, is_scored: NDArray[np.bool_]
    ) -> None:
        contributions = np.minimum((x - self._baseline).T @ self._effects.T, sys.float_info.max)
        codes = np.zeros(contributions.shape[::-1], np.int32)
        for row, name in enumerate(applicants.model.design.features):
            if (feature_codes := applicants.cells[name].codes) is not None:
                codes[row] = feature_codes[rows]
        order = (-contributions).argsort(axis=1, kind="stable")[:, : self.top]
        each_row = np.arange(len(order))[:, None]
        strongest = contributions[each_row, order]
        is_reason = (strongest > _NEGLIGIBLE) & is_scored[:, None]
        attributes = self._starts[order] + codes[order, each_row]
        self.blocks.append(Ranked(attributes, strongest, is_reason, is_scored))

    def as_json(self) -> list[orjson.Fragment]:
        """Each fragment holds a block's rows with commas between, so the list is one array."""
        return [self._block_as_json(block) for block in self.blocks]

    def _block_as_json(self, block: Ranked) -> orjson.Fragment:
        """Join pieces of text, since a million rows of small objects would be slow to build."""
        is_reason = block.is_reason
        # One row of pieces for each applicant: text and number for each reason, then an ending.
        pieces = np.full((len(is_reason), 2 * self.top + 1), b"", dtype=object)
        if len(attributes := block.attributes[is_reason]):
            is_later = np.minimum(is_reason.nonzero()[1], 1)
            pieces[:, :-1:2][is_reason] = self._openings(attributes)[attributes, is_later]
            numbers = orjson.dumps(
                block.contributions[is_reason], option=orjson.OPT_SERIALIZE_NUMPY
            )
            pieces[:, 1::2][is_reason] = np.array(numbers[1:-1].split(b","), dtype=object)
        pieces[:, -1] = _ENDINGS[block.is_scored.astype(np.intp) + is_reason.any(axis=1)]
        return orjson.Fragment(b"".join(pieces.ravel().tolist()).removeprefix(b","))

    def _openings(self, attributes: Codes) -> NDArray[np.object_]:
        """For each attribute that occurs, the text before a first and before a later reason."""
        openings = np.empty((len(self.attributes), 2), dtype=object)
        for position in np.bincount(attributes).nonzero()[0].tolist():
            feature, level = map(orjson.dumps, self.attributes[position])
            text = b'{"feature":%b,"level":%b,"contribution":' % (feature, level)
            openings[position, 0], openings[position, 1] = b",[" + text, b"}," + text
        return openings


def _mean_row(model: PreparedModel, baseline: TableData, limits: Limits) -> Floats:
    """The mean design row of the applicants that reasons are measured against."""
    try:
        table = model.read(from_json(baseline, limits=limits))
        # An empty record takes three bytes to send, and stands for a cell in every column.
        budget.claim("score", table.row_count, len(model.estimates))
        applicants = read_applicants(model, table, with_offset=False)
        if applicants.faults:
            raise refusal(applicants.faults, table)
    except InvalidError as error:
        detail = (
            "`reasons.baseline` is a table of applicants, shaped like `data`; leave it out to "
            f"compare with the training mean. {error.detail}"
        )
        raise InvalidError("invalid_baseline", detail, columns=error.columns) from error
    total: Floats = np.sum([x.sum(axis=1) for _, x in applicants.blocks()], axis=0)
    return total / table.row_count
