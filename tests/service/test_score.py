import numpy as np
import pytest

from app.errors import ConflictError
from app.model.prepared import load_model
from tests.calls import (
    LIMITS,
    call,
    dumps,
    fit,
    loans,
    refusal,
    score,
    take,
    warnings,
    with_cells,
)

DATA = loans()
BAD = {"column": "y", "event_is": "bad"}
POINTS = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20}
PLAIN = {"method": "none"}


@pytest.fixture(scope="module")
def model():
    return fit(DATA, ["age", "income", "grade"], outcome=BAD)["model"]


def test_training_rows_score_as_they_were_fitted_in_any_number_of_blocks():
    data = with_cells(
        with_cells(DATA, "income", None, range(0, 400, 9)), "age", -1, range(0, 400, 7)
    )
    encoding = {
        "income": {"transform": "log", "missing": "level"},
        "age": {"breaks": [35, 50], "special_values": [-1]},
    }
    fields = {"encoding": encoding, "interactions": [["income", "grade"]], "offset": "exposure"}
    fields["calibration"] = PLAIN
    result = fit(data, ["income", "age", "grade"], outcome=BAD, **fields)
    few = score(result["model"], data, reasons={})
    assert few["probabilities"] == pytest.approx(result["fitted_probabilities"], abs=1e-12)
    assert few["warnings"] == []
    many = score(result["model"], {name: cells * 80 for name, cells in data.items()}, reasons={})
    assert np.allclose(many["probabilities"], few["probabilities"] * 80, rtol=0, atol=1e-12)
    assert list(map(len, many["reasons"])) == list(map(len, few["reasons"])) * 80


def test_equal_rows_get_exactly_equal_scores():
    data = {f"x{i}": np.random.default_rng(i).normal(size=400) for i in range(20)}
    model = fit({**data, "y": DATA["y"]}, list(data), inference="wald")["model"]
    for row in range(10):
        assert len(set(score(model, take(data, [row] * 39))["log_odds"])) == 1


def test_scores_and_intervals_keep_their_digits_for_epoch_seconds():
    late = {**DATA, "age": np.array(DATA["age"]) + 1_700_000_000}
    usual = score(fit(DATA, ["age"], calibration=PLAIN)["model"], DATA, confidence_level=0.95)
    result = fit(late, ["age"], calibration=PLAIN)
    scores = score(result["model"], late, confidence_level=0.95)
    assert scores["probabilities"] == pytest.approx(result["fitted_probabilities"], abs=1e-12)
    assert scores["ci_upper"] == pytest.approx(usual["ci_upper"], abs=1e-7)


def test_points_and_reasons_are_the_same_whichever_outcome_is_the_event(model):
    good = {"column": "y", "event": 0, "event_is": "good"}
    mirror = fit(DATA, ["age", "income", "grade"], outcome=good)["model"]
    scores, mirrored = (score(m, DATA, points=POINTS, reasons={}) for m in (model, mirror))
    bad = np.array(scores["probabilities"])
    assert scores["points"] == np.rint(600 + 20 * np.log2((1 - bad) / bad / 50)).tolist()
    assert mirrored["points"] == scores["points"]
    for left, right in zip(scores["reasons"], mirrored["reasons"], strict=True):
        assert [reason["feature"] for reason in left] == [reason["feature"] for reason in right]


@pytest.mark.parametrize("fields", [{"points": POINTS}, {"reasons": {}}])
def test_points_and_reasons_need_to_know_what_the_event_is(fields):
    assert refusal(score, fit(DATA, ["age"])["model"], DATA, **fields).code == "event_is_required"


def test_values_outside_the_training_range_are_flagged(model):
    scores = score(model, with_cells(take(DATA, range(4)), "age", 120, [1, 3]))
    assert scores["out_of_range"] == [
        {"feature": "age", "minimum": 20, "maximum": 69, "rows": [1, 3]}
    ]
    assert warnings(scores)["out_of_range"]["columns"] == ["age"]


@pytest.mark.parametrize(
    ("name", "cell", "code"),
    [
        ("age", None, "missing_values"),
        ("grade", None, "missing_values"),
        ("grade", "Z", "unseen_level"),
        ("age", "forty", "not_a_number"),
    ],
)
def test_an_invalid_row_is_refused_or_skipped(model, name, cell, code):
    clean = take(DATA, range(3))
    data = with_cells(clean, name, cell, [1])
    error = refusal(score, model, data)
    assert (error.code, error.columns, error.rows) == (code, [name], [1])

    extras = {"points": POINTS, "reasons": {}, "confidence_level": 0.95}
    scores, expected = (
        score(model, data, invalid_rows="skip", **extras),
        score(model, clean, **extras),
    )
    for field in ("probabilities", "log_odds", "points", "reasons", "ci_lower", "ci_upper"):
        assert scores[field] == [expected[field][0], None, expected[field][2]]
    assert [entry and entry["code"] for entry in scores["row_errors"]] == [None, code, None]
    assert warnings(scores)["rows_skipped"]["rows"] == [1]


def test_log_odds_that_overflow_are_a_fault_of_the_row():
    model = fit({"x": [0, 0.01, 0.02, 0.03], "y": [0, 0, 1, 1]}, ["x"], outcome=BAD)["model"]
    data = {"x": [1e308, 1e300]}
    assert refusal(score, model, data).code == "numeric_overflow"
    scores = score(model, data, invalid_rows="skip", points=POINTS, confidence_level=0.95)
    assert scores["probabilities"] == [None, 1]
    assert None not in (scores["points"][1], scores["ci_lower"][1], scores["ci_upper"][1])


def test_an_unseen_level_scores_as_the_model_says_with_a_warning():
    model = fit(DATA, ["grade"], encoding={"grade": {"unseen": "c"}})["model"]
    scores = score(model, {"grade": ["C", "Z", "A"]})
    assert scores["log_odds"][0] == scores["log_odds"][1] != scores["log_odds"][2]
    assert warnings(scores)["unseen_levels"]["rows"] == [1]


def test_a_missing_cell_is_refused_if_the_fit_saw_none():
    model = fit(DATA, ["age"], encoding={"age": {"missing": "level"}})["model"]
    assert refusal(score, model, [{"age": None}]).code == "missing_values"


def test_the_offset_is_required():
    model = fit(DATA, ["age"], offset="exposure")["model"]
    assert refusal(score, model, [{"age": 40}]).columns == ["exposure"]
    assert refusal(score, model, [{"age": 40, "exposure": None}]).code == "missing_values"


def test_a_score_says_which_event_it_is_the_probability_of():
    outcome = {"column": "y", "event": 0, "event_is": "good"}
    scores = score(fit(DATA, ["age"], outcome=outcome)["model"], [{"age": 40}])
    assert (scores["outcome"]["event"], scores["outcome"]["event_is"]) == ("0", "good")
    assert scores["calibration"] == "flic"


@pytest.mark.parametrize("operation", ["scoreNamed", "stabilityNamed"])
def test_a_pinned_request_refuses_any_other_model(model, operation):
    request = {"data": take(DATA, [0]), "model_id": model["id"]}
    approved, other = (load_model(dumps(m), LIMITS) for m in (model, fit(DATA, ["age"])))
    assert call(operation, request, named_model=approved)["model_id"] == model["id"]
    error = refusal(call, operation, request, named_model=other)
    assert (type(error), error.code) == (ConflictError, "model_mismatch")


def test_kept_columns_come_back_as_they_were_sent(model):
    ids = ["007", 2**53 + 1, None, " a ", 1.5]
    scores = score(model, {**take(DATA, range(5)), "id": ids}, keep=["id", "age"])
    assert dumps(scores["kept"]) == dumps({"id": ids, "age": DATA["age"][:5]})
    assert refusal(score, model, DATA, keep=["id"]).code == "unknown_column"
    assert refusal(score, model, DATA, keep=["age", "age"]).code == "invalid_request"


def test_each_row_can_be_told_its_warnings(model):
    data = with_cells(with_cells(take(DATA, range(3)), "age", 120, [1, 2]), "income", 1, [2])
    assert score(model, data, row_warnings=True)["row_warnings"] == [
        None,
        "out_of_range: age",
        "out_of_range: age; out_of_range: income",
    ]


def test_applicants_are_read_as_the_training_table_was():
    rates = np.array(DATA["age"]) / 4
    file = "rate,y\n" + "".join(f"{rate}%,{y}\n" for rate, y in zip(rates, DATA["y"], strict=True))
    request = {"outcome": BAD, "features": ["rate"], "file": {"percent": "fraction"}}
    model = call("fit", request, file=file.encode())["model"]
    reasons = {"baseline": [{"rate": "10%"}]}
    scores = call("score", {"model": model, "reasons": reasons}, file=file.encode())
    expected = score(model, {"rate": rates / 100}, reasons={"baseline": [{"rate": 0.1}]})
    assert scores["probabilities"] == pytest.approx(expected["probabilities"])
    assert list(map(len, scores["reasons"])) == list(map(len, expected["reasons"]))
