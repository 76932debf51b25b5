"""An outcome of several statuses gives the fit of its decided rows, recoded by hand."""

import pytest

from tests.calls import call, column, evaluate, fit, loans, refusal, take, warnings, with_cells

DATA = loans(120)
UNDECIDED = {3: "Current", 10: None, 11: " current", 40: ""}
DECIDED = [row for row in range(120) if row not in UNDECIDED]
DATA["status"] = [
    UNDECIDED.get(row, (["Repaid", "Repaid early"], ["Default", "Charged off"])[y][row % 2])
    for row, y in enumerate(DATA["y"])
]
OUTCOME = {
    "column": "status",
    "event": ["default", "Charged off", "Fraud"],
    "non_event": ["Repaid", "Repaid early"],
    "undecided": ["Current", None],
}


def test_undecided_rows_are_left_out_and_counted():
    result = fit(DATA, ["age"], outcome=OUTCOME)
    assert column(result) == pytest.approx(column(fit(take(DATA, DECIDED), ["age"])))
    assert (result["fit"]["rows_used"], result["fit"]["rows_dropped"]) == (116, 4)
    probabilities = result["fitted_probabilities"]
    assert [row for row, value in enumerate(probabilities) if value is None] == list(UNDECIDED)
    warning = warnings(result)["rows_undecided"]
    assert warning["rows"] == list(UNDECIDED)
    assert "a blank in 2 rows" in warning["message"]


def test_nothing_else_in_an_undecided_row_matters():
    data = with_cells(DATA, "grade", "Z", [3])
    for name in ("age", "income", "copies", "exposure", "term"):
        data = with_cells(data, name, None, [10])
    fields = {"weights": "copies", "offset": "exposure", "cluster": "term"}
    fields["encoding"] = {"income": {"missing": "drop"}}
    result = fit(data, ["age", "income", "grade"], outcome=OUTCOME, **fields)
    expected = fit(take(DATA, DECIDED), ["age", "income", "grade"], **fields)
    assert column(result) == pytest.approx(column(expected))
    assert "rows_dropped" not in warnings(result)


def test_the_model_remembers_the_lists():
    model = fit(DATA, ["age"], outcome=OUTCOME)["model"]
    by_hand = evaluate(model, take(DATA, DECIDED), outcome={"column": "y"})
    measured = evaluate(model, DATA)
    assert (measured["auc"], measured["trials"]) == (pytest.approx(by_hand["auc"]), 116)


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ([0, 1, 1, None, 0, 0], {"undecided": [None]}),
        ([0, 1, 1, -1, 0, 0], {"undecided": -1}),
        (list("gbBcgg"), {"event": "b", "undecided": "c"}),
        ([0, 2, 3, 1, 0, 0], {"event": [2, 3.0], "undecided": [1]}),
    ],
)
def test_one_other_value_needs_no_list(cells, outcome):
    result = fit({"s": cells}, [], outcome={"column": "s", **outcome})
    assert result["fitted_probabilities"][0] == pytest.approx(2.5 / 6)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"non_event": None}, "invalid_outcome", "`outcome.non_event`"),
        ({"non_event": "Repaid"}, "invalid_outcome", "not listed: 'Repaid early' in"),
        ({"event": ["Defualt", "Charged off"]}, "invalid_outcome", "not listed: 'Default' in"),
        ({"undecided": "Current"}, "missing_values", "`outcome.undecided`"),
        ({"undecided": ["Current", None, "REPAID"]}, "invalid_outcome", "two meanings"),
        ({"non_event": ["Repaid", "Default"]}, "invalid_outcome", "two meanings"),
        ({"event": ["Default", " "]}, "invalid_outcome", "blank"),
        ({"event": None}, "invalid_request", "`event`"),
        ({"event": []}, "invalid_request", "event"),
    ],
)
def test_a_status_without_one_meaning_is_refused(change, code, words):
    error = refusal(fit, DATA, [], outcome=OUTCOME | change)
    assert error.code == code
    assert words in error.detail


def test_a_table_of_undecided_rows_has_nothing_to_fit():
    assert refusal(fit, take(DATA, UNDECIDED), [], outcome=OUTCOME).code == "no_trials"


def test_counts_sent_as_one_trial_a_row_are_pointed_to_the_grouped_form():
    assert "`outcome.trials`" in refusal(fit, {"y": [0, 3, 1, 12]}, []).detail


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"features": ["BAD"]}, "outcome_as_feature"),
        ({"features": [], "offset": " Bad"}, "outcome_as_feature"),
        ({"features": [], "cluster": "bad"}, "outcome_as_feature"),
        ({"features": ["age", "AGE"]}, "duplicate_feature"),
    ],
)
def test_a_column_is_the_same_in_any_letter_case(fields, code):
    request = {"outcome": {"column": "bad"}, **fields}
    file = b"Bad,age\n0,30\n1,40\n0,45\n"
    assert refusal(call, "fit", request, file=file).code == code
    assert refusal(call, "fitSegments", request | {"segment_by": "age"}, file=file).code == code
