import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_expit
from sklearn.metrics import roc_auc_score

from app import firth
from app.report import text
from app.report.profiles import find_profiles
from benchmarks.harness import ROOT
from benchmarks.synthetic import ordinary
from tests import calls
from tests.report.document import Document, report, value

pytestmark = pytest.mark.filterwarnings("error")

LOANS = calls.loans()
GROUPED = {"outcome": {"events": "events", "trials": "trials"}}
FIVE_LOANS = {"data": {"repaid": [1] * 5}, "outcome": {"column": "repaid"}, "features": []}


def test_five_repaid_loans_peak_at_log_11(client):
    reply = client.post("/v1/report", json=FIVE_LOANS)
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    page = Document(reply.text)
    assert "peaks at 2.397895, a probability of 0.916667, or 11/12." in page.text("profiles")
    assert "5 events in 5 trials" in page.text("verdict")
    assert page.plots == ["profile-0"]
    assert page.model == client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
    for field in ("id", "data_hash", "request_hash"):
        assert page.model[field] in page.text("record")


def test_the_curves_of_five_loans_have_their_closed_forms():
    fit = firth.fit(firth.Sample(np.ones((1, 5)), np.ones(5), np.ones(5), None, True))
    (profile,) = find_profiles(fit, firth.find_separation(fit))
    plain = 5 * log_expit(profile.values)
    penalized = 5.5 * log_expit(profile.values) + 0.5 * log_expit(-profile.values)
    assert profile.ordinary == pytest.approx(plain - plain[-1])
    assert profile.penalized == pytest.approx(penalized - penalized.max())


def test_a_healthy_fit_agrees_with_the_other_endpoints():
    features = ["grade", "age", "income"]
    page, result = report(LOANS, features), calls.fit(LOANS, features)
    assert "not separated, and no check raised a warning" in page.text("verdict")
    assert page.plots == ["bands", "roc", "leverage"]
    for row, each in zip(page.table("coefficients"), result["coefficients"], strict=True):
        expected = [each[field] for field in ("estimate", "std_error", "ci_lower", "ci_upper")]
        assert row[0] == each["name"]
        assert list(map(value, row[1:5])) == pytest.approx(expected, rel=1e-3)
    assert [row[:2] for row in page.table("coefficients", 1)] == [["(Model)", "4"], ["grade", "2"]]
    auc = roc_auc_score(LOANS["y"], result["fitted_probabilities"])
    assert f"AUC {auc:.3f}" in page.text("performance")
    grades = calls.evaluate(page.model, LOANS)["grades"]
    shown = [list(map(value, row[2:4])) for row in page.table("performance")]
    assert shown == [[grade["trials"], grade["events"]] for grade in grades]


def test_the_page_is_self_contained_and_repeatable():
    page = report(LOANS, ["grade", "age"])
    assert page.source == report(LOANS, ["grade", "age"]).source
    elements = list(page.root.iter())
    ids = [element.get("id") for element in elements if element.get("id")]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', page.source)) <= set(ids)
    assert not re.search(r'<script|https?:|src=|@import|href="(?!#|data:)', page.source)


def test_groups_and_weights_give_the_bands_of_their_rows():
    groups = {"x": [0, 1, 2, 3, 4], "events": [1, 2, 6, 5, 0], "trials": [9, 7, 12, 6, 0]}
    counts = [1, 2, 6, 5, 8, 5, 6, 1]
    weighted = {"x": [0, 1, 2, 3] * 2, "y": [1] * 4 + [0] * 4, "copies": counts}
    rows = report({name: np.repeat(cells, counts) for name, cells in weighted.items()}, ["x"])
    for page in (report(groups, ["x"], **GROUPED), report(weighted, ["x"], weights="copies")):
        assert page.table("performance") == rows.table("performance")
        assert page.forest == rows.forest
    assert [row[2:4] for row in rows.table("performance")][:2] == [["9", "1"], ["7", "2"]]


def test_bands_use_the_calibrated_probabilities():
    page = report(LOANS, ["age"], calibration={"method": "target_rate", "target_rate": 0.5})
    assert sum(value(row[4]) for row in page.table("performance")) == pytest.approx(200, abs=0.5)


def test_influential_rows_keep_their_numbers_when_others_are_dropped():
    data = calls.with_cells(calls.with_cells(LOANS, "age", None, [0, 1, 2]), "age", 400, [77])
    fields = {"encoding": {"age": {"missing": "drop"}}}
    page, result = report(data, ["age"], **fields), calls.fit(data, ["age"], **fields)
    row = next(row for row in page.table("influence") if row[0] == "77")
    leverage, probability = result["leverages"][77], result["fitted_probabilities"][77]
    pearson = (data["y"][77] - probability) ** 2 / (probability * (1 - probability))
    cook = pearson * leverage / (1 - leverage) ** 2 / 2
    assert list(map(value, row[-2:])) == pytest.approx([leverage, cook], rel=0.01)
    assert "3 had no say, for missing cells." in page.text("verdict")


def test_odds_ratios_of_any_unit_are_drawn_for_a_round_step():
    def forest(unit):
        return report({**LOANS, "age": np.array(LOANS["age"]) * unit}, ["age"])

    years, tiny = forest(1), forest(1e-9)
    assert years.forest[0][0] == "age, per 10"
    assert tiny.forest == [("age, per 1e\u221208", years.forest[0][1])]
    assert tiny.table("coefficients")[1][-1] == "< 1e\u2212300"


def test_the_axis_follows_effects_that_are_all_huge():
    data = {"group": ["a", "b"], "events": [0, 10**9], "trials": [10**9] * 2}
    page = report(data, ["group"], **GROUPED)
    axis = [label.text for label in page.root.find(".//td[@class='axis']")]
    assert page.forest[-1][1].startswith("4.00e18")  # (2 * 10**9 + 1) ** 2
    assert max(map(value, axis)) > 1e10


def test_levels_that_stand_in_for_the_intercept_are_not_drawn_as_ratios():
    assert report(LOANS, ["grade"], intercept=False).part("odds-ratios") is None


def test_many_coefficients_are_all_drawn_and_get_three_profiles():
    branches = [f"b{number:02}" for number in range(70)]
    data = {"branch": branches, "events": [5] * 60 + [0] * 10, "trials": [20] * 70}
    page = report(data, ["branch"], **GROUPED)
    assert [label for label, _ in page.forest] == ["branch, against b00", *branches[1:]]
    assert sum(plot.startswith("profile") for plot in page.plots) == 3
    assert "first 3 of the 10" in page.text("profiles")
    assert "b69: 0 events in 20 trials" in page.text("verdict")


def test_the_page_does_not_grow_with_the_rows():
    table = ordinary(100_000, 3)
    assert len(report(table.columns, **table.fields).source) < 500_000


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("<script>alert(1)</script>", None),
        ('</svg>"><b>]]>-->&lt;', None),
        (r"$\frac{$ {{ 7 * 7 }}", None),
        ('`inference` "wald" `x`', None),
        ("年収 قرض ऋण 😀", None),
        ("a\x00b\x1b\u202e\uffff", r"a\x00b\x1b\u202e\uffff"),
    ],
)
def test_names_and_levels_stay_text(label, shown):
    data = {"y": [0, 1, 0, 1, 0, 0], label: ["plain"] * 4 + [label] * 2}
    page, shown = report(data, [label]), shown or label
    assert page.forest[1][0] == shown
    assert f"{shown} = {shown}: 0 events in 2 trials" in page.text("verdict")
    assert f"'{shown}[{shown}]'" in page.text("verdict")
    assert page.table("coefficients")[1][0].startswith(f"{shown}[{shown}]")
    assert page.model["encoding"][0]["name"] == label
    assert page.root.find(".//script") is None


def test_a_name_written_right_to_left_is_isolated_wherever_it_stands():
    name, level = "\u05d0\u05d6\u05d5\u05e8", "\u0642\u0631\u0636"
    page = report({"y": [0, 1, 0, 1, 0, 0], name: ["plain"] * 4 + [level] * 2}, [name])
    assert f"<bdi>{name}</bdi> = <bdi>{level}</bdi>: 0 events" in page.source
    outside = re.sub("<bdi>[^<]*</bdi>", "", page.source)
    assert name not in outside
    assert level not in outside


def test_long_names_that_differ_in_the_middle_keep_their_difference():
    levels = ["w" * 200 + middle + "w" * 200 for middle in "ABC"]
    page = report({**LOANS, "branch": (levels * 134)[:400]}, ["branch"])
    assert [label for label, _ in page.forest[1:]] == levels[1:]


def test_the_marks_of_the_forest_plot_lie_where_its_axis_says():
    page, result = report(LOANS, ["grade"]), calls.fit(LOANS, ["grade"])
    labels = page.root.find(".//td[@class='axis']")
    logs = [np.log(value(label.text)) for label in labels]
    places = [float(label.get("style").removeprefix("left: ")[:-1]) for label in labels]
    to_log = np.polynomial.Polynomial.fit(places, logs, 1)
    bars = page.root.findall(".//line[@class='limits']")
    for bar, each in zip(bars, result["coefficients"][1:], strict=True):
        ends = [to_log(float(bar.get(end)[:-1])) for end in ("x1", "x2")]
        assert ends == pytest.approx([each["ci_lower"], each["ci_upper"]], abs=0.002)


def test_advice_names_a_setting_as_the_form_does():
    verdict = report({"y": [1] * 5}, [], inference="wald").text("verdict")
    assert "\u201cLimits and tests\u201d to \u201cProfile likelihood\u201d" in verdict
    assert "`" not in verdict


def test_a_field_that_the_form_lacks_is_set_as_code():
    page = report(LOANS, ["grade"], encoding={"grade": {"levels": ["A", "B", "C", "D"]}})
    assert page.part("verdict").find(".//code").text == "encoding.levels"


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300))
def test_a_number_reads_back_to_its_digits(number):
    assert value(text.number(number)) == pytest.approx(number, rel=1e-3, abs=0)


@pytest.mark.parametrize(("share", "shown"), [(0.25, "25.0%"), (2e-5, "0.0020%"), (1, "100%")])
def test_a_rare_event_does_not_read_as_none(share, shown):
    assert text.percent(share) == shown


def test_a_report_needs_no_writable_home(make_server, tmp_path):
    unusable = "/dev/null/home"
    folders = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "MPLCONFIGDIR"], unusable)
    server = make_server(**folders, TMPDIR=tmp_path)
    assert "11/12" in server.client.post("/v1/report", json=FIVE_LOANS).text


def test_the_service_starts_without_the_drawing_libraries():
    check = "import sys, app.main; print(*{'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=ROOT).strip() == b""
