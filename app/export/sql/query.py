"""The whole query: read the cells, sum the log-odds, and give the probability and the points."""

import math
from collections.abc import Iterable, Iterator

from app.design.feature import Feature
from app.design.matrix import Factor
from app.errors import InvalidError
from app.export.sql.cells import CellReader, SqlCells
from app.export.sql.dialects import FLAVOURS
from app.export.sql.steps import Steps, case, one_per_line
from app.model.points import MOST_POINTS, FeaturePoints, Points, level_effects
from app.model.prepared import PreparedModel
from app.schemas.export import SqlRequest
from app.tables.rules import NO_RULES, Rules

# Databases limit the depth of an expression, and a long sum is a deep one.
_TERMS_PER_SUM = 40
# Beyond this EXP would overflow, and the probability is within 1e-304 of 0 or 1.
_LARGEST_LOG_ODDS = 700
# The log-odds stay below 10 to this power, which leaves room to multiply them into points.
_LARGEST_EXPONENT = 300


def write_query(model: PreparedModel, request: SqlRequest) -> str:
    flavour = FLAVOURS[request.dialect]
    scores = _Scores(model, request)
    results = {"probability": scores.probability()}
    if request.points:
        results["points"] = scores.points(Points(model, request.points))
    if clashes := [name for name in request.keep or () if name.lower() in results]:
        detail = f"The query has a column '{clashes[0]}' of its own. Take that name out of `keep`."
        raise InvalidError("duplicate_column", detail, columns=clashes)

    table = ".".join(flavour.name(part) for part in (request.table_schema, request.table) if part)
    keep = None if request.keep is None else [flavour.name(name) for name in request.keep]
    return f"{scores.steps.select(table, keep, results)}\n/* Model {model.id} */"


class _Scores:
    """The steps that lead from a row's cells to its scores."""

    def __init__(self, model: PreparedModel, request: SqlRequest) -> None:
        self._model = model
        self._flavour = FLAVOURS[request.dialect]
        self.steps = Steps(self._flavour)
        self._largest_amount = _largest_amount(model)
        self._cells = {name: self._read(f) for name, f in model.design.features.items()}
        self._offset = None
        if model.document.get("offset") is not None:
            self._offset = self._read(model.numeric[-1])
        self._log_odds = self.steps.name("", "log_odds", _sum(list(self._terms())))

    def probability(self) -> str:
        log_odds, literal = self._log_odds, self._flavour.literal
        branches = [
            (f"{log_odds} < -{_LARGEST_LOG_ODDS}", literal(0)),
            (f"{log_odds} > {_LARGEST_LOG_ODDS}", literal(1)),
        ]
        return case("", branches, f"1 / (1 + EXP(-{self._flavour.double.format(value=log_odds)}))")

    def points(self, points: Points) -> str:
        literal, scale = self._flavour.literal, points.scale
        if card := points.scorecard:
            parts = [self._attribute(p, self._cells[p.feature.name]) for p in card.features]
            if card.offset and self._offset:
                parts.append(self._attribute(card.offset, self._offset))
            total = whole = self.steps.name("", "points", _sum([literal(card.base), *parts]))
        else:
            exact = (
                f"{literal(scale.points(0.0))} + {literal(scale.per_log_odds)} * {self._log_odds}"
            )
            total = self.steps.name("", "points", exact)
            whole = self._flavour.round.format(value=total)
        branches = [
            (f"{total} < -{MOST_POINTS}", f"-{MOST_POINTS}"),
            (f"{total} > {MOST_POINTS}", f"{MOST_POINTS}"),
        ]
        return case("", branches, f"CAST({whole} AS {self._flavour.integer})")

    def _read(self, feature: Feature) -> SqlCells:
        reading = (self._model.document.get("reading") or {}).get(feature.name)
        rules = Rules.of(NO_RULES.options, NO_RULES.limits, reading)
        return CellReader(feature, rules, self._flavour, self.steps).read(self._largest_amount)

    def _terms(self) -> Iterator[str]:
        """The parts of the log-odds. Each feature has one that is NULL if its cell is unusable."""
        model, literal = self._model, self._flavour.literal
        yield literal(model.document["log_odds_at_origin"])
        for name, feature in model.design.features.items():
            if feature.levels:
                effects = self._by_level(self._cells[name], level_effects(model, feature))
                yield self.steps.name(name, "effect", effects)
        coefficients = model.document["coefficients"]
        for column, coefficient in zip(model.design.columns, coefficients, strict=True):
            if len(column) > 1 or (column and column[0].level is None):
                product = " * ".join(map(self._factor, column))
                yield self._linear(coefficient["estimate"], product, coefficient["origin"])
        if self._offset and self._offset.amount:
            yield self._offset.amount

    def _factor(self, factor: Factor) -> str:
        amount, level, _ = self._cells[factor.feature]
        if factor.level is None:
            return str(amount)
        return f"CASE {level} WHEN {self._flavour.string(factor.level)} THEN 1 ELSE 0 END"

    def _attribute(self, part: FeaturePoints, cells: SqlCells) -> str:
        """The whole number that a feature adds to the points."""
        name, points = part.feature.name, "NULL"
        if cells.amount:
            exact = self._linear(part.per_unit, cells.amount, part.origin)
            points = self._flavour.round.format(value=self.steps.name(name, "exact_points", exact))
        return self.steps.name(name, "points", self._by_level(cells, part.by_level, points))

    def _by_level(self, cells: SqlCells, values: Iterable[float], default: str = "NULL") -> str:
        branches = zip(cells.level_names, map(self._flavour.literal, values), strict=False)
        return case(cells.level or "", branches, default)

    def _linear(self, slope: float, amount: str, origin: float) -> str:
        literal = self._flavour.literal
        return f"{literal(slope)} * " + (f"({amount} - {literal(origin)})" if origin else amount)


def _largest_amount(model: PreparedModel) -> float:
    """The size up to which amounts cannot overflow, which in some databases stops the query."""
    order = max(map(len, model.design.columns))
    exponent = _LARGEST_EXPONENT - math.log10(1 + sum(map(abs, model.estimates.tolist())))
    return float(f"1e{math.floor(max(exponent, 0) / max(order, 1))}")


def _sum(terms: list[str]) -> str:
    if len(terms) > _TERMS_PER_SUM:
        starts = range(0, len(terms), _TERMS_PER_SUM)
        return _sum([f"({_sum(terms[start : start + _TERMS_PER_SUM])})" for start in starts])
    return one_per_line("+", terms)
