"""Applicants' scores, and all that may be asked for with them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from app.design.faults import CODES
from app.design.feature import Codes, Floats
from app.model.applicants import Applicants
from app.model.points import Points
from app.model.reasons import Reasons
from app.model.score_limits import score_limits
from app.schemas.base import Notice
from app.schemas.score import RowError
from app.wording import counted, notice


class Scores(NamedTuple):
    """What was asked for, whatever the format of the answer. A skipped row has NaN."""

    applicants: Applicants
    log_odds: Floats
    limits: Floats | None
    """The lower and the upper limits of the probabilities, as two rows."""
    points: Floats | None
    reasons: Reasons | None

    def warnings(self) -> list[Notice]:
        found = self.applicants.warnings()
        if self.applicants.faults:
            skipped = np.flatnonzero(np.isnan(self.log_odds))
            message = f"Skipped {counted(len(skipped), 'row')}. Each has an error that says why."
            found.append(notice("rows_skipped", message, rows=skipped))
        return found

    def row_errors(self) -> tuple[Codes, list[RowError]]:
        """The distinct errors, and the position among them of each row's first one, or -1."""
        positions = np.full(self.applicants.row_count, -1)
        for position, fault in reversed(list(enumerate(self.applicants.faults))):
            positions[fault.rows] = position
        return positions, [
            RowError(code=CODES[fault.kind], detail=fault.advice(), columns=[fault.feature.name])
            for fault in self.applicants.faults
        ]

    def row_warnings(self) -> list[str | None]:
        """For each row, text such as "out_of_range: age; thin_levels: grade"."""
        texts = np.full(self.applicants.row_count, "", dtype=object)
        for code, rows_by_feature in self.applicants.flagged().items():
            for name, rows in rows_by_feature.items():
                texts[rows] += f"; {code}: {name}"
        return [text[2:] or None for text in texts.tolist()]


def score_applicants(
    applicants: Applicants,
    confidence_level: float | None = None,
    points: Points | None = None,
    reasons: Reasons | None = None,
) -> Scores:
    """Score in one pass over the design matrix. An overflow joins the applicants' faults."""
    log_odds = np.empty(applicants.row_count)
    limits = np.empty((2, applicants.row_count)) if confidence_level else None
    is_sound = applicants.sound_rows() if reasons else None
    for rows, x in applicants.blocks():
        log_odds[rows] = block = applicants.block_log_odds(rows, x)
        if limits is not None and confidence_level:
            limits[:, rows] = score_limits(applicants, rows, x, block, confidence_level)
        if reasons and is_sound is not None:
            reasons.add(applicants, rows, x, is_sound[rows] & np.isfinite(block))
    applicants.mark_faults(log_odds)
    if limits is not None:
        limits = np.where(np.isnan(log_odds), np.nan, expit(limits))
    whole_points = points.of(applicants, log_odds) if points else None
    return Scores(applicants, log_odds, limits, whole_points, reasons)
