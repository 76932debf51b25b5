"""Score a table in a database with the exported query, and compare that with /v1/score."""

import pytest

from tests.calls import export_sql, fit, score

TABLE = 'new "loans"; --'


def usual_kind(cells):
    types = {type(cell) for cell in cells if cell is not None}
    return "text" if str in types else "boolean" if bool in types else "double"


def run(database, model, data, kinds=None, **fields):
    """The columns that the model's query gives. `kinds` names the types of some columns."""
    data = {"row": list(range(len(next(iter(data.values()))))), **data}
    kinds = {name: usual_kind(cells) for name, cells in data.items()} | (kinds or {})
    database.load(TABLE, data, kinds)
    names, rows = database.query(export_sql(model, database.dialect, TABLE, **fields))
    return dict(zip(names, map(list, zip(*sorted(rows), strict=True)), strict=True))


def probabilities(database, model, data, kinds=None):
    return run(database, model, data, kinds)["probability"]


def assert_agrees(database, model, data, refused=0, kinds=None, sent=None):
    """`sent` is the table as the service gets it, if the database holds it in another way."""
    expected = score(model, sent or data, invalid_rows="skip")["probabilities"]
    assert expected.count(None) == refused
    assert probabilities(database, model, data, kinds) == pytest.approx(expected, abs=1e-12)


def fit_levels(levels, **encoding):
    """A model of the feature `g`, in which every level has a probability of its own."""
    data = {"g": levels, "e": list(range(len(levels))), "n": [len(levels)] * len(levels)}
    fields = {"outcome": {"events": "e", "trials": "n"}, "inference": "wald"}
    encoding = encoding if "breaks" in encoding else {"type": "categorical", **encoding}
    return fit(data, ["g"], encoding={"g": encoding}, **fields)["model"]
