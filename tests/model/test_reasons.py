import numpy as np
import pytest

from app import budget
from tests.calls import by_name, fit, loans, score, take, with_cells

DATA = loans()
BAD = {"column": "y", "event_is": "bad"}


@pytest.mark.parametrize("baseline_rows", [None, [3, 4, 5]])
def test_reasons_are_the_adverse_contributions_in_order(baseline_rows):
    result = fit(DATA, ["age", "income", "grade"], outcome=BAD)
    beta, grade = by_name(result), np.array(DATA["grade"])
    effects = {
        "age": beta["age"] * np.array(DATA["age"]),
        "income": beta["income"] * np.array(DATA["income"]),
        "grade": beta["grade[B]"] * (grade == "B") + beta["grade[C]"] * (grade == "C"),
    }
    options = {"top": 2, "baseline": baseline_rows and take(DATA, baseline_rows)}
    for row, reasons in enumerate(score(result["model"], DATA, reasons=options)["reasons"]):
        gaps = [(e[row] - e[baseline_rows or slice(None)].mean(), n) for n, e in effects.items()]
        adverse = [(gap, name) for gap, name in sorted(gaps, reverse=True) if gap > 1e-9][:2]
        levels = {"grade": DATA["grade"][row]}
        assert reasons == [
            {"feature": name, "level": levels.get(name), "contribution": pytest.approx(gap)}
            for gap, name in adverse
        ]


def test_a_model_without_features_has_no_reasons():
    model = fit({"y": [1, 0, 0]}, [], outcome=BAD)["model"]
    assert score(model, {"id": [1, 2]}, reasons={})["reasons"] == [[], []]


def test_a_reason_tells_a_missing_number_from_a_low_one():
    defaults = np.flatnonzero(DATA["y"])
    data = with_cells(
        with_cells(DATA, "income", None, defaults[:30]), "income", -1, defaults[30:50]
    )
    encoding = {"income": {"missing": "level", "special_values": [-1]}, "age": {"breaks": [40]}}
    model = fit(data, ["income", "age"], encoding=encoding, outcome=BAD)["model"]
    applicants = {"income": [None, -1, -500_000, 90_000], "age": [60, 60, 60, 25]}
    reasons = score(model, applicants, reasons={"top": 1})["reasons"]
    assert [(reason["feature"], reason["level"]) for (reason,) in reasons] == [
        ("income", "(missing)"),
        ("income", "-1"),
        ("income", None),
        ("age", "<40"),
    ]


def test_a_long_baseline_of_empty_records_declares_its_cost_before_it_is_read():
    model = fit(DATA, ["age", "income", "grade"], outcome=BAD)["model"]
    applicant = take(DATA, [0])
    baseline = [{"age": 40, "income": 3e4, "grade": "A"}] + [{}] * 80_000
    token = budget.allowance.set(budget.Cost(seconds=0.004, memory=float("inf")))
    try:
        assert score(model, applicant, reasons={"baseline": baseline[:1]})["reasons"]
        with pytest.raises(budget.Outgrown):
            score(model, applicant, reasons={"baseline": baseline})
    finally:
        budget.allowance.reset(token)
