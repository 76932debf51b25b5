"""The columns of the design matrix: which there are, what they are called, and their values."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from app.design.feature import Cells, Codes, Feature, Floats

INTERCEPT = "(Intercept)"


class Factor(NamedTuple):
    """A feature's amount or, with a level, the indicator of that level."""

    feature: str
    level: str | None


# A column is a product of factors. The intercept has none.
Column = tuple[Factor, ...]


def factor_name(factor: Factor) -> str:
    return factor.feature if factor.level is None else f"{factor.feature}[{factor.level}]"


def column_name(column: Column) -> str:
    return ":".join(map(factor_name, column)) if column else INTERCEPT


def factors_of(feature: Feature, with_reference: bool = False) -> list[Factor]:
    reference = None if with_reference else feature.description.get("reference")
    factors = [Factor(feature.name, level) for level in feature.levels if level != reference]
    return [Factor(feature.name, None), *factors] if feature.type == "numeric" else factors


def _list_columns(
    features: Sequence[Feature], interactions: Iterable[Sequence[Feature]], has_intercept: bool
) -> Iterable[Column]:
    """The intercept, each feature's columns, then the interactions; lazily, as they can be many.

    A number interacts through its amount alone: its missing and special rows are too few to split.
    """
    has_baseline = has_intercept
    if has_intercept:
        yield ()
    for feature in features:
        # Without an intercept, the first feature with a reference level takes over its job.
        yield from zip(factors_of(feature, with_reference=not has_baseline))
        has_baseline = has_baseline or feature.type != "numeric"
    for members in interactions:
        yield from product(*(factors_of(m)[: 1 if m.type == "numeric" else None] for m in members))


class Design:
    """Features and the columns made from them."""

    def __init__(self, features: Sequence[Feature], columns: Sequence[Column]) -> None:
        self.features = {feature.name: feature for feature in features}
        self.columns = columns
        self.names = [column_name(column) for column in columns]
        self.has_intercept = () in columns[:1]
        self.position = {column: position for position, column in enumerate(columns)}
        self.terms: dict[tuple[str, ...], list[int]] = {}
        """The positions of the columns of each feature and each interaction."""
        for position, column in enumerate(columns):
            if column:
                self.terms.setdefault(tuple([name for name, _ in column]), []).append(position)

    @cached_property
    def _indicators(self) -> dict[str, tuple[slice, Codes]]:
        features = self.features.values()
        return {f.name: self._find_indicators(f) for f in features if f.levels}

    @cached_property
    def _products(self) -> list[tuple[int, list[int]]]:
        """The position of each column of an interaction, and those of its factors."""
        return [
            (position, [self.position[factor,] for factor in column])
            for position, column in enumerate(self.columns)
            if len(column) > 1
        ]

    def _find_indicators(self, feature: Feature) -> tuple[slice, Codes]:
        """The rows of the matrix that belong to a feature's levels, and the code of each."""
        columns = ((Factor(feature.name, level),) for level in feature.levels)
        rows = {code: self.position[c] for code, c in enumerate(columns) if c in self.position}
        start = min(rows.values(), default=0)
        return slice(start, start + len(rows)), np.array([*rows], dtype=np.int32)[:, None]

    def sources(self, positions: Iterable[int]) -> list[str]:
        """The features behind some columns, each once."""
        columns = (self.columns[position] or [Factor(INTERCEPT, None)] for position in positions)
        return list(dict.fromkeys(factor.feature for column in columns for factor in column))

    def code(self, level: Factor) -> int:
        assert level.level is not None
        return self.features[level.feature].code_of(level.level)

    def involving(self, features: Collection[str]) -> list[int]:
        """The positions of the columns of some features and of their interactions."""
        terms = (term for term in self.terms if any(name in features for name in term))
        return sorted(position for term in terms for position in self.terms[term])

    def matrix(self, row_count: int, encoded: Iterable[tuple[str, Cells]]) -> Floats:
        """Fill the (p, n) matrix in place. Each feature's cells can be freed once they are used."""
        x = np.empty((len(self.columns), row_count))
        if self.has_intercept:
            x[0] = 1.0
        for name, (amounts, codes) in encoded:
            if amounts is not None:
                x[self.terms[name,][0]] = amounts
            if codes is not None and name in self._indicators:
                rows, wanted = self._indicators[name]
                np.equal(codes, wanted, out=x[rows])
        for position, (first, *others) in self._products:
            x[position] = x[first]
            for other in others:
                x[position] *= x[other]
        return x


def lay_out(
    features: Sequence[Feature],
    interactions: Iterable[Sequence[str]],
    has_intercept: bool,
    most_columns: int | None = None,
) -> Design:
    """The design of some features. An interaction can explode, so the columns may be cut short."""
    by_name = {feature.name: feature for feature in features}
    members = [[by_name[name] for name in term] for term in interactions]
    columns = _list_columns(features, members, has_intercept)
    return Design(features, list(islice(columns, most_columns)))
