"""The whole query: read the cells, sum the log-odds, and turn them into a probability."""

from collections.abc import Iterator
from functools import reduce

from sqlglot import exp

from app.design.feature import Feature
from app.design.matrix import Factor
from app.export.sql.cells import HELPER_PREFIX, CellReader, SqlCells, Steps, case
from app.export.sql.dialects import FLAVOURS, LARGEST, Flavour
from app.model.prepared import PreparedModel
from app.schemas.export import SqlRequest

_ROW = "applicant"
# Databases limit the depth of an expression, and a long sum is a deep one.
_TERMS_PER_SUM = 40
# EXP is kept from overflowing; the probability out there is within 1e-304 of 0 or 1.
_PROBABILITY = f"""
    CASE WHEN :log_odds BETWEEN -700 AND 700 THEN 1 / (1 + EXP(-:double))
         WHEN :log_odds BETWEEN -{LARGEST} AND 0 THEN 0.0
         WHEN :log_odds BETWEEN 0 AND {LARGEST} THEN 1.0
    END"""


def write_query(model: PreparedModel, request: SqlRequest) -> str:
    flavour, steps = FLAVOURS[request.dialect], Steps()
    log_odds = steps.name("log_odds", _sum(list(_terms(model, flavour, steps))))
    double = flavour.fill(flavour.double, value=log_odds)
    probability = flavour.fill(_PROBABILITY, log_odds=log_odds, double=double)

    table = exp.Table(this=_quote(request.table))
    if request.table_schema is not None:
        table.set("db", _quote(request.table_schema))
    assemble = _as_subquery if flavour.is_correlated else _as_chain
    query = assemble(table.as_(_ROW, table=True), steps, probability, flavour)
    # Indenting would add spaces to a name that holds a line break.
    is_pretty = not any("\n" in name.name for name in query.find_all(exp.Identifier))
    return query.sql(request.dialect, pretty=is_pretty, copy=False)


def _quote(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def _terms(model: PreparedModel, flavour: Flavour, steps: Steps) -> Iterator[exp.Expr]:
    """The parts of the log-odds. Each feature has one that is NULL if its cell is unusable."""
    design, literal = model.design, flavour.literal
    estimates = dict(zip(design.columns, model.estimates.tolist(), strict=True))
    origins = dict(zip(design.columns, model.origins.ravel().tolist(), strict=True))

    def read(feature: Feature) -> SqlCells:
        # Qualified, since SQLite reads an unknown bare name as a string.
        cell = exp.column(_quote(feature.name), table=_ROW)
        return CellReader(feature, cell, flavour, steps).read()

    cells = {name: read(feature) for name, feature in design.features.items()}

    def value(factor: Factor) -> exp.Expr:
        amount, code = cells[factor.feature]
        if factor.level is None and amount:
            return amount.copy()
        wanted = exp.Literal.number(design.features[factor.feature].code_of(factor.level or ""))
        return case(code, [(wanted, exp.Literal.number(1))], exp.Literal.number(0))

    yield literal(model.document["log_odds_at_origin"])
    for name, feature in design.features.items():
        if feature.levels:
            effects = [estimates.get((Factor(name, level),), 0.0) for level in feature.levels]
            effects += [0.0] * (feature.type == "numeric")
            branches = [
                (exp.Literal.number(i), literal(effect)) for i, effect in enumerate(effects)
            ]
            yield case(cells[name].code, branches)
    for column, estimate in estimates.items():
        if len(column) > 1 or (column and column[0].level is None):
            product = reduce(lambda a, b: exp.Mul(this=a, expression=b), map(value, column))
            if origins[column]:
                product = exp.paren(exp.Sub(this=product, expression=literal(origins[column])))
            yield exp.Mul(this=literal(estimate), expression=product)
    if model.document.get("offset") is not None and (offset := read(model.numeric[-1]).amount):
        yield offset


def _sum(terms: list[exp.Expr]) -> exp.Expr:
    if len(terms) > _TERMS_PER_SUM:
        starts = range(0, len(terms), _TERMS_PER_SUM)
        return _sum([exp.Paren(this=_sum(terms[i : i + _TERMS_PER_SUM])) for i in starts])
    return reduce(lambda total, term: exp.Add(this=total, expression=term), terms)


def _chain(
    query: exp.Select, steps: Steps, table: exp.Expr | None, materialized: bool | None
) -> exp.Select:
    """Make each step a common table expression that adds its columns to those before."""
    source = table
    for number, values in enumerate(steps.values, start=1):
        step = exp.Select(expressions=values)
        if source is not None:
            step = exp.Select(expressions=[exp.Star(), *values]).from_(source, copy=False)
        name = f"{HELPER_PREFIX}step_{number}"
        query.with_(name, step, materialized=materialized, copy=False)
        source = exp.table_(name, alias=None if table is None else _ROW)
    assert source is not None
    return query.from_(source, copy=False)


def _as_subquery(table: exp.Expr, steps: Steps, probability: exp.Expr, _: Flavour) -> exp.Select:
    # Materialised, or a value would be computed again wherever it is used.
    inner = _chain(exp.Select(expressions=[probability]), steps, None, materialized=True)
    columns = [exp.column(exp.Star(), table=_ROW), exp.Subquery(this=inner).as_("probability")]
    return exp.Select(expressions=columns).from_(table, copy=False)


def _as_chain(table: exp.Expr, steps: Steps, probability: exp.Expr, flavour: Flavour) -> exp.Select:
    star = exp.Star()
    if flavour.has_star_except:
        star.set("except_", [exp.column(value.alias) for step in steps.values for value in step])
    query = exp.Select(expressions=[star, probability.as_("probability")])
    return _chain(query, steps, table, materialized=None)
