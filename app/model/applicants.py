"""A table's rows as a model sees them. Scoring and validation share this."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from app.design.faults import Fault, find_faults
from app.design.feature import OVERFLOW, Cells, Codes, Feature, Floats, without_special_values
from app.errors import InvalidError
from app.model import cautions
from app.model.prepared import PreparedModel
from app.schemas.base import Notice
from app.schemas.score import OutOfRange
from app.tables import Table, read_all

# The design matrix is built a block of rows at a time, so that it stays in the cache.
_BLOCK_CELLS = 1 << 18


@dataclass(slots=True)
class Applicants:
    """Encoded rows. Those named in `faults` hold placeholders."""

    model: PreparedModel
    row_count: int
    cells: dict[str, Cells] = field(default_factory=dict)
    untransformed: dict[str, Floats] = field(default_factory=dict)
    """The numbers as they were read, for the features that have a transform."""
    offset: Floats | None = None
    faults: list[Fault] = field(default_factory=list)
    out_of_range: list[OutOfRange] = field(default_factory=list)
    stand_ins: dict[str, Codes] = field(default_factory=dict)
    """By feature, the rows whose unseen level is scored as another."""

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Each block's rows and design matrix."""
        design = self.model.design
        step = max(_BLOCK_CELLS // len(design.columns), 2048)
        if self.row_count <= step:
            yield slice(None), design.matrix(self.row_count, self.cells.items())
            return
        # Even blocks: numpy would sum a last block of one row in another order.
        edges = np.linspace(0, self.row_count, self.row_count // step + 2).astype(int).tolist()
        for start, stop in pairwise(edges):
            rows = slice(start, stop)
            encoded = ((name, cells.take(rows)) for name, cells in self.cells.items())
            yield rows, design.matrix(stop - start, encoded)

    def block_log_odds(self, rows: slice, x: Floats) -> Floats:
        """Sum each row's terms in the same order, so that equal rows get exactly equal scores.

        A matrix product would round a row differently according to its position.
        """
        model = self.model
        terms = x - model.origins
        terms *= model.estimates[:, None]
        log_odds: Floats = np.add.reduce(terms)
        log_odds += model.document["log_odds_at_origin"]
        if self.offset is not None:
            log_odds += self.offset[rows]
        return log_odds

    def sound_rows(self) -> NDArray[np.bool_]:
        is_sound = np.ones(self.row_count, dtype=bool)
        for fault in self.faults:
            is_sound[fault.rows] = False
        return is_sound

    def mark_faults(self, log_odds: Floats) -> None:
        """Set the rows that cannot be scored to NaN. Overflow is one more fault."""
        is_finite = np.isfinite(log_odds)
        if np.count_nonzero(is_finite) < self.row_count:
            rows = np.flatnonzero(self.sound_rows() & ~is_finite)
            if len(rows):
                self.faults.append(Fault(OVERFLOW, self._largest_amount(rows[0]), rows))
        for fault in self.faults:
            log_odds[fault.rows] = np.nan

    def _largest_amount(self, row: int) -> Feature:
        sizes = {
            name: abs(c.amounts[row]) for name, c in self.cells.items() if c.amounts is not None
        }
        features = self.model.numeric or self.model.categorical
        return max(features, key=lambda feature: sizes.get(feature.name, 0.0))

    def flagged(self) -> dict[str, cautions.RowsByFeature]:
        """Every row that is warned of, by the warning's code and the feature. No entry is empty."""
        model = self.model
        flagged: dict[str, cautions.RowsByFeature] = {}
        if self.out_of_range:
            flagged["out_of_range"] = {e["feature"]: e["rows"] for e in self.out_of_range}
        if self.stand_ins:
            flagged["unseen_levels"] = self.stand_ins
        if model.thin_levels and (rows := self._sound(cautions.in_thin_levels(model, self.cells))):
            flagged["thin_levels"] = rows
        if model.relations and (rows := self._sound(cautions.partly_missing(model, self.cells))):
            flagged["partly_missing"] = rows
        return flagged

    def _sound(self, found: cautions.RowsByFeature) -> cautions.RowsByFeature:
        """Leave out the rows that have a fault, since their codes are placeholders."""
        if not self.faults:
            return found
        is_sound = self.sound_rows()
        return {name: rows[is_sound[rows]] for name, rows in found.items() if is_sound[rows].any()}

    def warnings(self) -> list[Notice]:
        flagged = self.flagged().items()
        return [cautions.warning(code, rows, self.model, self.cells) for code, rows in flagged]


def read_applicants(model: PreparedModel, table: Table, with_offset: bool = True) -> Applicants:
    """Read and encode the model's columns. Unusable cells are noted as faults, not refused."""
    applicants = Applicants(model, table.row_count)
    has_offset = model.document.get("offset") is not None
    numeric = model.numeric[:-1] if has_offset and not with_offset else model.numeric
    try:
        columns = table.numbers_of([feature.name for feature in numeric])
        labels = [table.levels(f.name, known=f.spellings) for f in model.categorical]
    except InvalidError:
        _refuse_columns(table, [*numeric, *model.categorical])
        raise
    # For a few rows, one look at all the numbers together saves a look at each feature.
    is_usual = False
    if 0 < table.row_count * len(numeric) <= _BLOCK_CELLS and with_offset:
        numbers = np.array([column.values for column in columns])
        is_inside = (numbers >= model.least) & (numbers <= model.greatest)
        is_usual = np.count_nonzero(is_inside) == is_inside.size

    for feature, (values, unreadable) in zip(numeric, columns, strict=True):
        if not is_usual:
            _note_range(applicants, feature, values)
        if feature.is_plain and (is_usual or not np.count_nonzero(np.isnan(values))):
            cells = Cells(values, None)
        else:
            cells = _settle(applicants, feature, values, feature.code_numbers(values, unreadable))
            if feature.transform:
                applicants.untransformed[feature.name] = values
        if has_offset and feature is model.numeric[-1]:
            applicants.offset = cells.amounts
        else:
            applicants.cells[feature.name] = cells
    for feature, (positions, spellings) in zip(model.categorical, labels, strict=True):
        codes = feature.code_labels(positions, spellings)
        applicants.cells[feature.name] = _settle(applicants, feature, None, codes)
    return applicants


def _refuse_columns(table: Table, features: list[Feature]) -> None:
    """Read the columns again, so that the error lists every one that is at fault."""
    by_name = {feature.name: feature for feature in features}

    def read(name: str) -> None:
        if by_name[name].type == "categorical":
            table.levels(name, known=by_name[name].spellings)
        else:
            table.numbers(name)

    read_all(read, by_name)


def _settle(applicants: Applicants, feature: Feature, values: Floats | None, codes: Codes) -> Cells:
    """Give unseen levels their stand-in, note the cells that remain unusable, and encode."""
    if np.count_nonzero(codes < 0):
        if len(rows := feature.stand_in(codes)):
            applicants.stand_ins[feature.name] = rows
        applicants.faults += find_faults(feature, codes)
    return feature.cells(values, codes)


def _note_range(applicants: Applicants, feature: Feature, values: Floats) -> None:
    least, greatest = feature.training_range
    values = without_special_values(values, feature.special_codes)
    rows = ((values < least) | (values > greatest)).nonzero()[0]
    if len(rows):
        applicants.out_of_range.append(
            {"feature": feature.name, "minimum": least, "maximum": greatest, "rows": rows}
        )
