"""What is done with a fitted model: its report, its downloads, and a second file."""

import csv
import json
import math
import sqlite3

import pytest
from playwright.sync_api import expect

from tests.api.browser.steps import (
    LOANS,
    column,
    fill_in,
    get_report,
    press,
    saved,
    unfold,
    write_csv,
)


def fit_grades(page, server, scorecard=False):
    fill_in(page, server, LOANS, "status", ["grade"], event="default")
    page.get_by_label("For the lender").select_option("bad")
    if scorecard:
        unfold(page, "Scorecard and cross-validation")
        page.get_by_label("Show a scorecard").check()
    return get_report(page)


def choose_applicants(page, path):
    unfold(page, "Score another file")
    page.get_by_label("File of applicants").set_input_files(path)


def saved_table(page, button):
    return list(csv.DictReader(saved(page.get_by_role("button", name=button)).splitlines()))


def test_a_second_file_is_scored_with_its_ids_and_the_scorecards_points(page, server, tmp_path):
    report = fit_grades(page, server, scorecard=True)
    choose_applicants(page, write_csv(tmp_path / "new.csv", ["id", "grade"], [("007", "D")]))
    page.get_by_label("Give the reasons").check()
    (row,) = saved_table(page, "Download the scores")
    expected = server.client.post("/v1/score", json={"model": report.model, "data": [row]}).json()
    assert (row["id"], row["reason_1_level"]) == ("007", "D")
    assert float(row["probability"]) == pytest.approx(expected["probabilities"][0])
    expect(page.locator("#score-answer")).to_contain_text("probability that status is default")

    unfold(page, "Take the model elsewhere")
    card = {each["level"]: int(each["points"]) for each in saved_table(page, "the scorecard")}
    assert int(row["points"]) == card[""] + card["D"]
    assert ["D", str(card["D"]).replace("-", "\N{MINUS SIGN}")] in report.table("scorecard")


def test_an_applicant_who_cannot_be_scored_is_refused_and_then_marked(page, server, tmp_path):
    fit_grades(page, server)
    choose_applicants(page, write_csv(tmp_path / "new.csv", ["id", "grade"], [(1, "A"), (2, "Z")]))
    press(page, "Download the scores")
    expect(page.get_by_role("alert")).to_contain_text("numbered as in a spreadsheet: 3.")
    press(page.get_by_role("alert"), "Mark them, score the rest")
    known, unknown = saved_table(page, "Download the scores")
    assert (known["error"], unknown["error"], unknown["probability"]) == ("", "unseen_level", "")


def test_a_second_file_is_compared_and_tested(page, server):
    report = fit_grades(page, server)
    choose_applicants(page, LOANS)
    press(page, "Compare with the training loans")
    expect(page.locator("#score-answer tbody tr")).to_have_text(["The score0.000", "grade0.000"])
    press(page, "Test on its outcomes")
    in_sample_auc = report.table("validation")[0][-1]
    expect(page.locator("#score-answer")).to_contain_text(f"limits){in_sample_auc} (")


def test_a_file_without_the_fits_clusters_is_tested_only_by_consent(page, server, tmp_path):
    rows = [(int(row % 7 == 0), row % 5, row % 12) for row in range(120)]
    fill_in(page, server, write_csv(tmp_path / "a.csv", ["bad", "x", "year"], rows), "bad", ["x"])
    unfold(page, "Weights, offset")
    page.get_by_label("Rows that belong together").select_option("year")
    get_report(page)
    choose_applicants(page, write_csv(tmp_path / "b.csv", ["BAD", "x", "other"], rows))
    expect(page.get_by_role("button", name="Test on its outcomes")).to_be_disabled()
    page.get_by_label("since this file lacks year").check()
    press(page, "Test on its outcomes")
    expect(page.locator("#score-answer")).to_contain_text("Events observed18")


def test_the_model_and_its_query_are_downloaded(page, server):
    report = fit_grades(page, server)
    unfold(page, "Take the model elsewhere")
    for name in ("Download it for the API", "Download the model document"):
        assert json.loads(saved(page.get_by_role("link", name=name))) == report.model
    page.get_by_label("Database").select_option("SQLite")
    query = saved(page.get_by_role("button", name="Download the SQL"))
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE applicants AS SELECT 'A' AS grade")
    intercept = report.model["coefficients"][0]["estimate"]
    assert database.execute(query).fetchone()[-1] == pytest.approx(1 / (1 + math.exp(-intercept)))


def test_a_second_report_spoils_neither_the_first_ones_tab_nor_the_history(page, server):
    first = fit_grades(page, server).model["id"]
    steps = page.evaluate("history.length")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open in a new tab").click()
    expect(opened.value.locator("#record")).to_contain_text(first)
    page.bring_to_front()
    column(page, "age").get_by_role("checkbox").check()
    assert get_report(page).model["id"] != first
    assert page.evaluate("history.length") == steps
    opened.value.reload()
    expect(opened.value.locator("#record")).to_contain_text(first)
