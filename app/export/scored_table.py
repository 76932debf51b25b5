"""Scores as a table, with one row for each applicant."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.special import expit

from app.design.feature import Codes, Floats
from app.errors import InvalidError
from app.model.reasons import Ranked, Reasons
from app.model.scores import Scores
from app.schemas.score import NamedScoreOptions
from app.tables import Table
from app.wording import quoted


def scored_table(scores: Scores, options: NamedScoreOptions, table: Table) -> pl.DataFrame:
    """The kept columns, the probability, and whatever else the options ask for."""
    columns = list(_score_columns(scores, options))
    own_names = {column.name for column in columns}
    if clashes := [name for name in options.keep or () if name in own_names]:
        raise InvalidError(
            "duplicate_column",
            f"The scores have a column {quoted(clashes[0])} of their own. Take that name out of "
            "`keep`, or rename the column.",
            columns=clashes,
        )
    # As a dictionary, since polars would rename a column whose name is blank.
    kept = {name: table.sent_series(name) for name in options.keep or ()}
    return pl.DataFrame(kept | {column.name: column for column in columns})


def _score_columns(scores: Scores, options: NamedScoreOptions) -> Iterator[pl.Series]:
    yield _numbers("probability", expit(scores.log_odds))
    if scores.limits is not None:
        yield from map(_numbers, ("ci_lower", "ci_upper"), scores.limits)
    if scores.points is not None:
        yield _numbers("points", scores.points).cast(pl.Int32)
    if scores.reasons:
        yield from _reason_columns(scores.reasons)
    if options.invalid_rows == "skip":
        positions, errors = scores.row_errors()
        yield _texts("error", [error["code"] for error in errors], positions)
        yield _texts("error_detail", [error["detail"] for error in errors], positions)
    if options.row_warnings:
        yield pl.Series("warnings", scores.row_warnings(), pl.String)


def _reason_columns(reasons: Reasons) -> Iterator[pl.Series]:
    ranked = Ranked(*map(np.concatenate, zip(*reasons.blocks, strict=True)))
    features = [feature for feature, _ in reasons.attributes]
    levels = [level for _, level in reasons.attributes]
    for rank in range(reasons.top):
        name, is_reason = f"reason_{rank + 1}", ranked.is_reason[:, rank]
        positions = np.where(is_reason, ranked.attributes[:, rank], -1)
        yield _texts(f"{name}_feature", features, positions)
        yield _texts(f"{name}_level", levels, positions)
        contributions = np.where(is_reason, ranked.contributions[:, rank], np.nan)
        yield _numbers(f"{name}_contribution", contributions)


def _numbers(name: str, values: Floats) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)


def _texts(name: str, texts: Sequence[str | None], positions: Codes) -> pl.Series:
    """The text at each position, and null at -1."""
    return pl.Series(name, [*texts, None], pl.String).gather(positions)
