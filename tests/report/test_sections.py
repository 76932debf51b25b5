"""Which fit a figure belongs to, and the sections for validation, levels and the scorecard."""

import numpy as np
import pytest

from benchmarks.synthetic import ordinary
from tests import calls
from tests.report.document import Document, report, value, words

LOANS = calls.loans()
FEATURES = ["grade", "age"]
BAD = {"outcome": {"column": "y", "event_is": "bad"}}
POINTS = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20, "rounding": "attribute"}


def whose(page):
    """By section: the fit that its heading names."""
    tags = {each.get("id"): each.find("h2/span") for each in page.root.iter("section")}
    return {name: words(tag) for name, tag in tags.items() if tag is not None}


def percent(cell):
    return value(cell.removesuffix("%")) / 100


def test_each_section_of_a_calibrated_model_names_its_fit():
    page = report(LOANS, FEATURES, points=POINTS, **BAD)
    plain = dict.fromkeys(["odds-ratios", "coefficients", "influence"], "Plain Firth fit")
    calibrated = dict.fromkeys(["validation", "scorecard", "performance"], "Calibrated model")
    assert whose(page) == plain | calibrated
    assert "Both are of the plain Firth fit" in page.text("record")


def test_a_plain_model_says_once_that_every_figure_is_plain():
    page = report(LOANS, FEATURES, calibration={"method": "none"})
    assert whose(page) == {}
    assert page.part("calibration") is None
    assert "plain Firth fit, which every figure here describes" in page.text("verdict")


def test_an_influential_row_shows_its_plain_probability_and_the_one_that_it_scores():
    fields = {"calibration": {"method": "target_rate", "target_rate": 0.05}}
    page, result = report(LOANS, FEATURES, **fields), calls.fit(LOANS, FEATURES, **fields)
    scored = calls.score(page.model, LOANS)["probabilities"]
    for number, _, plain, calibrated, *_ in page.table("influence"):
        expected = [result["fitted_probabilities"][int(number)], scored[int(number)]]
        assert [percent(plain), percent(calibrated)] == pytest.approx(expected, abs=1e-3)


def test_flac_shows_both_fits_in_log_odds_and_in_odds_ratios():
    page = report(LOANS, FEATURES, calibration={"method": "flac"})
    rows = zip(page.table("calibration"), page.model["coefficients"], strict=True)
    for (_, plain, calibrated, *ratios), each in rows:
        assert value(calibrated) == pytest.approx(each["estimate"], rel=1e-3)
        expected = np.exp([value(plain), value(calibrated)])
        assert list(map(value, ratios)) == pytest.approx(expected, rel=2e-3)


def test_a_small_report_leads_with_cross_validation_and_keeps_the_fits_model():
    page = report(LOANS, FEATURES)
    validation = calls.fit(LOANS, FEATURES, validation={})["validation"]
    assert f"AUC, cross-validated{validation['auc']:.3f}" in page.text("verdict")
    figures = [each["auc"] for each in (validation, validation["spread"], validation["in_sample"])]
    assert page.table("validation")[0] == ["AUC", *(f"{figure:.3f}" for figure in figures)]
    assert page.model == calls.fit(LOANS, FEATURES)["model"]


def test_cross_validation_can_be_declined_and_is_skipped_where_it_is_slow_or_impossible():
    large = ordinary(60_000, 20)
    for page in (
        report(LOANS, FEATURES, validation=None),
        report(large.columns, **large.fields, inference="wald"),
        report({"y": [1, 0, 0, 1, 0, 0], "x": [1, 2, 3, 4, 5, 6]}, ["x"]),
    ):
        assert page.part("validation") is None
        assert "AUC, in-sample" in page.text("verdict")
        assert "not cross-validated" in page.text("verdict")


def test_cross_validation_that_is_asked_for_is_the_same_on_any_number_of_workers():
    fields = {"validation": {"folds": 3, "repeats": 4}}
    page = report(LOANS, FEATURES, **fields)
    assert "split into 3 parts" in page.text("validation")
    assert page.source == report(LOANS, FEATURES, parts=3, **fields).source


def test_levels_are_counted_with_their_reference_and_their_members():
    page = report(LOANS, ["grade"], encoding={"grade": {"groups": {"weak": ["B", "C"]}}})
    is_a, y = np.array(LOANS["grade"]) == "A", np.array(LOANS["y"])
    counts = [[rows.sum(), y[rows].sum()] for rows in (is_a, ~is_a)]
    labels = [row[0] for row in page.table("levels")]
    assert [label.replace(" (reference)", "") for label in labels] == ["A", "weak = B or C"]
    assert "(reference)" in labels[int(counts[1][0] > counts[0][0])]
    assert [list(map(value, row[1:3])) for row in page.table("levels")] == counts


def test_the_scorecard_as_printed_gives_each_applicants_points():
    page = report(LOANS, FEATURES, points=POINTS, **BAD)
    base = value(words(page.part("scorecard").find(".//b")))
    grades = {level: value(points) for level, points in page.table("scorecard")}
    ((label, per_year),) = page.table("scorecard", 1)
    years = np.array(LOANS["age"]) - value(label.split()[-1])
    by_hand = base + np.array([grades[each] for each in LOANS["grade"]])
    by_hand += np.floor(value(per_year) * years + 0.5)
    assert by_hand.tolist() == calls.score(page.model, LOANS, points=POINTS)["points"]


def test_contrasts_and_clusters_are_reported():
    contrast = {"name": "C against B", "coefficients": {"grade[C]": 1, "grade[B]": -1}}
    data = {**LOANS, "year": [row % 20 for row in range(400)]}
    page = report(data, ["grade"], contrasts=[contrast], cluster="year")
    _, b, c = (value(row[1]) for row in page.table("coefficients"))
    ((name, estimate, *_),) = page.table("coefficients", 1)
    assert (name, value(estimate)) == ("C against B", pytest.approx(c - b, abs=1e-3))
    assert "allow for 20 clusters" in page.text("verdict")
    assert "The clusters were split" in page.text("validation")


def test_the_rows_of_a_file_are_numbered_as_in_a_spreadsheet():
    ages = calls.with_cells(LOANS, "age", 4000, [77])["age"]
    lines = ["y,age", *(f"{y},{age}" for y, age in zip(LOANS["y"], ages, strict=True))]
    lines.insert(10, "")
    request = {"outcome": {"column": "y"}, "features": ["age"]}
    page = Document(calls.call("report", request, file="\n".join(lines).encode()).decode())
    line = 1 + next(number for number, text in enumerate(lines) if text.endswith(",4000"))
    assert str(line) in [row[0] for row in page.table("influence")]
    assert f"numbered as in a spreadsheet: {line}" in page.text("verdict")
