"""Groups and pooling give the fit of a column that was recoded by hand."""

import numpy as np
import pytest

from app.limits import Limits
from tests.calls import by_name, call, fit, loans, refusal, score, warnings, with_cells

STATES = ["CA"] * 200 + ["NY"] * 120 + ["TX"] * 30 + ["OH"] * 29 + ["VT"] * 20 + ["WY"]
DATA = {**loans(), "state": STATES}


def assert_same_as_recoded(data, name, encoding, recoded):
    result = fit(data, [name], encoding={name: encoding})
    by_hand = fit({**data, name: recoded}, [name])
    assert by_name(result) == pytest.approx(by_name(by_hand))
    assert sorted(map(str, result["levels"])) == sorted(map(str, by_hand["levels"]))
    scores = score(result["model"], data)
    assert scores["probabilities"] == pytest.approx(by_hand["calibration"]["probabilities"])
    assert "unseen_levels" not in warnings(scores)
    return result


def recode(cells, **groups):
    names = {member: name for name, members in groups.items() for member in members}
    return [names.get(cell, cell) for cell in cells]


def test_each_group_is_one_level_in_the_place_of_its_first_member():
    groups = {"east": ["ny", " VT"], "TX": ["TX", "WY"]}
    recoded = recode(STATES, east=["NY", "VT"], TX=["WY"])
    result = assert_same_as_recoded(DATA, "state", {"groups": groups}, recoded)
    assert [entry["level"] for entry in result["levels"]] == ["CA", "east", "OH", "TX"]


def test_a_group_may_hold_bins_special_values_and_missing_cells():
    data = with_cells(with_cells(DATA, "age", -1, range(20)), "age", None, range(20, 45))
    groups = {"young or unknown": ["<30", -1, "(missing)"]}
    encoding = {"breaks": [30, 50], "special_values": [-1], "groups": groups}
    recoded = [
        "young or unknown" if age is None or age < 30 else "[30, 50)" if age < 50 else ">=50"
        for age in data["age"]
    ]
    assert_same_as_recoded(data, "age", encoding, recoded)


def test_the_special_values_of_an_amount_can_be_one_level():
    data = with_cells(with_cells(DATA, "age", -1, range(20)), "age", -2, range(20, 45))
    encoding = {"special_values": [-1, -2], "groups": {"-1": [-1, -2]}}
    by_hand = fit(
        with_cells(DATA, "age", -1, range(45)), ["age"], encoding={"age": {"special_values": [-1]}}
    )
    assert by_name(fit(data, ["age"], encoding={"age": encoding})) == by_name(by_hand)


def test_a_member_that_the_table_lacks_is_reported_and_scores_with_its_group():
    groups = {"east": ["NY", "NJ", "(missing)"], "north": ["MN"]}
    result = fit(DATA, ["state"], encoding={"state": {"groups": groups}})
    assert "'NJ', 'MN'" in warnings(result)["empty_levels"]["message"]
    assert len(set(score(result["model"], {"state": ["NY", "NJ", None]})["log_odds"])) == 1
    assert refusal(score, result["model"], {"state": ["MN"]}).code == "unseen_level"


def test_levels_below_min_trials_become_other_which_takes_unseen_levels():
    recoded = recode(STATES, **{"(other)": ["OH", "VT", "WY"]})
    model = assert_same_as_recoded(DATA, "state", {"min_trials": 30}, recoded)["model"]
    scores = score(model, {"state": ["OH", "ZZ", "TX"]})
    assert scores["log_odds"][0] == scores["log_odds"][1] != scores["log_odds"][2]
    assert warnings(scores)["unseen_levels"]["rows"] == [1]


def test_groups_are_made_first_and_a_rare_group_is_pooled_whole():
    encoding = {"groups": {"south": ["TX", "OH"], "small": ["VT", "WY"]}, "min_trials": 40}
    recoded = recode(STATES, south=["TX", "OH"], **{"(other)": ["VT", "WY"]})
    assert_same_as_recoded(DATA, "state", encoding, recoded)


@pytest.mark.parametrize("label", ["(other)", "(Other)"])
def test_a_level_already_called_other_is_the_pool(label):
    data = {**DATA, "state": recode(STATES, **{label: ["TX"]})}
    recoded = recode(STATES, **{label: ["TX", "VT", "WY"]})
    assert_same_as_recoded(data, "state", {"min_trials": 25}, recoded)


def test_values_outside_the_declared_levels_join_the_pool():
    encoding = {"levels": ["CA", "NY", "WY"], "min_trials": 2}
    result = fit(DATA, ["state"], encoding={"state": encoding})
    assert [(e["level"], e["trials"]) for e in result["levels"]][2:] == [("(other)", 80)]


@pytest.mark.parametrize("encoding", [{"min_trials": 1}, {"min_trials": 30, "unseen": "error"}])
def test_an_unseen_level_is_refused_if_nothing_was_pooled_or_the_request_says_so(encoding):
    result = fit(DATA, ["state"], encoding={"state": encoding})
    assert "empty_levels" not in warnings(result)
    assert refusal(score, result["model"], {"state": ["ZZ"]}).code == "unseen_level"


def test_min_trials_counts_frequencies_but_not_sampling_weights():
    data = {**DATA, "w": [40 if state == "WY" else 1 for state in STATES]}
    fields = {"encoding": {"state": {"min_trials": 5}}, "weights": "w"}
    for weights_are, last in (("frequencies", "WY"), ("sampling", "(other)")):
        assert (
            fit(data, ["state"], weights_are=weights_are, **fields)["levels"][-1]["level"] == last
        )


def test_the_limit_on_levels_applies_after_merging_and_pooling():
    limits = Limits(max_levels=4)
    spelt = {**DATA, "grade": [g.lower() if row % 2 else g for row, g in enumerate(DATA["grade"])]}
    assert len(fit(spelt, ["grade"], limits)["levels"]) == 3
    assert "has 3 levels" in refusal(fit, spelt, ["grade"], Limits(max_levels=2)).detail
    assert len(fit(DATA, ["state"], limits, encoding={"state": {"min_trials": 30}})["levels"]) == 4
    error = refusal(fit, DATA, ["state"], limits, encoding={"state": {"min_trials": 25}})
    assert (error.code, error.columns) == ("too_many_levels", ["state"])


def test_a_group_settles_levels_that_look_alike():
    data = {**DATA, "use": np.where(np.array(DATA["term"]) == 36, "new car", "new car.").tolist()}
    data = with_cells(data, "use", "boat", range(50))
    recoded = recode(data["use"], car=["new car", "new car."])
    assert_same_as_recoded(data, "use", {"groups": {"car": ["new car", "new car."]}}, recoded)
    half = {"use": {"groups": {"vehicle": ["new car", "boat"]}}}
    assert refusal(fit, data, ["use"], encoding=half).code == "ambiguous_levels"


@pytest.mark.parametrize(
    ("name", "encoding", "code", "words"),
    [
        ("state", {"groups": {"a": ["CA", "NY"], "b": ["ny"]}}, "invalid_encoding", "overlap"),
        ("state", {"groups": {"a": ["CA"], "A": ["NY"]}}, "invalid_encoding", "overlap"),
        ("state", {"groups": {"a": ["CA"], "b": ["a"]}}, "invalid_encoding", "overlap"),
        ("state", {"groups": {"a": ["CA", " "]}}, "invalid_encoding", "(missing)"),
        ("state", {"groups": {"TX": ["CA", "NY"]}}, "name_collision", "'TX'"),
        ("state", {"groups": {"a": ["(missing)"]}, "missing": "drop"}, "invalid_encoding", "level"),
        ("state", {"groups": {"a": ["NY"]}, "levels": ["CA"]}, "unknown_level", "'NY'"),
        ("state", {"groups": {"a": []}}, "invalid_request", "groups"),
        ("state", {"min_trials": 0}, "invalid_request", "min_trials"),
        ("age", {"groups": {"a": ["<31"]}, "breaks": [30]}, "unknown_level", "'<30', '>=30'"),
        ("age", {"groups": {"a": [30, 31]}}, "unknown_level", "'30', '31'"),
    ],
)
def test_bad_settings_name_their_fault(name, encoding, code, words):
    error = refusal(fit, DATA, [name], encoding={name: encoding})
    assert error.code == code
    assert words in error.detail


@pytest.mark.parametrize(("min_trials", "is_warned"), [(21, False), (22, True)])
def test_a_pool_that_is_itself_too_small_is_reported(min_trials, is_warned):
    result = fit(DATA, ["state"], encoding={"state": {"min_trials": min_trials}})
    assert ("small_pool" in warnings(result)) == is_warned


@pytest.mark.parametrize("groups", [{"NA": ["boat", "car"]}, {"rest": ["boat", "NA"]}])
def test_a_word_for_a_missing_cell_in_a_group_scores_as_it_was_fitted(groups):
    uses = ["car", "boat", "NA", "house"] * 100
    file = (
        "y,use\n" + "".join(f"{y},{u}\n" for y, u in zip(DATA["y"], uses, strict=True))
    ).encode()
    request = {"outcome": {"column": "y"}, "features": ["use"]}
    result = call(
        "fit", request | {"encoding": {"use": {"groups": groups, "missing": "level"}}}, file=file
    )
    scores = call("score", {"model": result["model"]}, file=file)
    assert scores["probabilities"] == pytest.approx(result["calibration"]["probabilities"])
