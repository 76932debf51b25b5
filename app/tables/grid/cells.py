"""What a cell looks like, before its column is read: blank, a number or a word."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tables.missing import USUAL_MISSING

BLANK, MISSING, NUMBER, WORD = range(4)
NUMBER_LIKE = re.compile(r"[\W_]*\d[\d\W]*([eE][+-]?\d+)?")
# The start of a cell shows what it is.
MAX_CHARACTERS_SEEN = 200


def trimmed(cells: pl.DataFrame) -> NDArray[np.object_]:
    """Give a few rows as an array of texts without padding."""
    rows = [[(cell or "").strip()[:MAX_CHARACTERS_SEEN] for cell in row] for row in cells.rows()]
    return np.array(rows, object).reshape(cells.shape)


def _look(text: str) -> int:
    if not text:
        return BLANK
    if NUMBER_LIKE.fullmatch(text):
        return NUMBER
    return MISSING if text.lower() in USUAL_MISSING else WORD


def looks(texts: NDArray[np.object_]) -> NDArray[np.intp]:
    """Class each text as BLANK, MISSING, NUMBER or WORD."""
    return np.fromiter(map(_look, texts.ravel().tolist()), np.intp, texts.size).reshape(texts.shape)
