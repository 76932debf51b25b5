"""Filling in the form, and meeting the service's refusals."""

import os
import subprocess

import xlsxwriter
from playwright.sync_api import expect

from app.report.prose import FIELD_LABELS, VALUE_LABELS
from tests.api.browser.steps import (
    FITS_THE_SCREEN,
    LOANS,
    PHONE,
    column,
    fill_in,
    get_report,
    options_of,
    press,
    try_the_example,
    unfold,
    write_csv,
)

ROWS = [(number % 3 == 0, number % 7) for number in range(40)]


def test_missing_cells_are_resolved_from_the_keyboard_on_a_phone(page, server):
    page.set_viewport_size(PHONE)
    fill_in(page, server, LOANS, "status", ["purpose", "income"], event="default")
    press(page, "Get the report")
    problem = column(page, "income").get_by_role("alert")
    expect(problem).to_contain_text("missing cells")
    expect(problem).to_be_focused()
    for key in ("Tab", "Enter", "Enter"):  # the first choice, and then the report
        page.keyboard.press(key)
    expect(page.locator("#verdict")).to_contain_text("purpose = wedding: 0 events in 24 trials")
    expect(page.locator("#coefficients")).to_contain_text("income[(missing)]")
    assert page.evaluate(FITS_THE_SCREEN)


def test_the_example_needs_no_choices(page, server):
    try_the_example(page, server)
    assert "purpose = wedding: 0 events" in get_report(page).text("verdict")


def test_the_curl_call_gives_the_same_report_whatever_the_names(page, server, tmp_path):
    name = "it's $(touch x), <img src=x> `a`\\"
    path = write_csv(tmp_path / "o'brien; $HOME, v2.csv", ["y", name], ROWS)
    fill_in(page, server, path, "y", [name])
    expected = get_report(page).source
    command = page.locator("#curl").text_content()
    variables = os.environ | {"no_proxy": "127.0.0.1"}
    subprocess.run(["sh", "-c", command], cwd=tmp_path, env=variables, check=True)
    assert (tmp_path / "report.html").read_text() == expected


def test_each_doubt_about_a_column_offers_its_choices(page, server, tmp_path):
    header = ["y", "amount", "code", "x", "twice", "id"]
    rows = [
        (y, f"1.{101 + number}", f"00{number % 2}", x, 2 * x, f"L{number}")
        for number, (y, x) in enumerate(ROWS * 15)
    ]
    fill_in(page, server, write_csv(tmp_path / "loans.csv", header, rows), "y", header[1:])
    choices = {
        "amount": "A comma marks decimals",
        "code": "Read it as levels",
        "id": "Leave this column out",
        "twice": "Leave this column out",
    }
    at_fault = page.locator("#columns li", has=page.get_by_role("alert")).last
    while choices:
        press(page, "Get the report")
        name = at_fault.get_attribute("aria-label")
        press(column(page, name), choices.pop(name))
        expect(column(page, name).get_by_role("alert")).to_have_count(0)
    amount, code, x = get_report(page).model["encoding"]
    assert (amount["minimum"], code["levels"], x["name"]) == (1101, ["000", "001"], "x")


def test_a_refusal_uses_the_labels_of_the_form_and_the_rows_of_a_spreadsheet(
    page, server, tmp_path
):
    rows = [(y, 0 if number == 4 else x + 1) for number, (y, x) in enumerate(ROWS)]
    fill_in(page, server, write_csv(tmp_path / "t.csv", ["y", "`offset`"], rows), "y", ["`offset`"])
    feature = options_of(page, "`offset`")
    feature.get_by_label("Transform").select_option("Logarithm")
    press(page, "Get the report")
    problem = feature.get_by_role("alert")
    expect(problem).to_contain_text("'`offset`' must be above 0")
    expect(problem).to_contain_text("numbered as in a spreadsheet: 6.")
    expect(problem).not_to_contain_text("encoding.")
    press(problem, "Go to “Codes that are not amounts”")
    expect(feature.get_by_label("Codes that are not amounts")).to_be_focused()


def test_the_report_calls_each_setting_what_the_form_does(page, server):
    try_the_example(page, server)
    labels = page.evaluate(
        """async (fields) => {
          const { control, labelOf } = await import("./static/fields.js");
          return Object.fromEntries(fields.map((each) => [each, labelOf(control(document, each))]));
        }""",
        list(FIELD_LABELS),
    )
    assert labels == FIELD_LABELS
    for value, label in VALUE_LABELS.items():
        expect(page.locator(f"option[value={value}]").first).to_contain_text(label)


def test_any_of_many_sheets_is_chosen_and_groups_are_fitted(page, server, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, bad in (*((f"Old {number}", 1) for number in range(12)), ("Q1, Ann's", 4)):
            sheet = book.add_worksheet(name)
            for number, row in enumerate([("bad", "loans"), (bad, 30), (2, 20), (0, 9)]):
                sheet.write_row(number, 0, row)
    page.goto(server.url)
    page.get_by_label("Arrow file").set_input_files(tmp_path / "book.xlsx")
    press(page, "Use the sheet Q1, Ann's")
    page.get_by_label("Outcome column").select_option("bad")
    expect(page.get_by_text("If they count the events in each group")).to_be_visible()
    page.get_by_label("A group, with counts").check()
    page.get_by_label("Count of events").select_option("bad")
    page.get_by_label("Count of trials").select_option("loans")
    assert "against 6 observed" in get_report(page).text("verdict")


def test_several_statuses_are_the_event_and_undecided_loans_are_left_out(page, server, tmp_path):
    statuses = ["Paid"] * 20 + ["Late"] * 4 + ["Charged Off"] * 3 + ["Current"] * 5 + [""] * 2
    rows = [(status, number % 5) for number, status in enumerate(statuses)]
    fill_in(page, server, write_csv(tmp_path / "t.csv", ["status", "x"], rows), "status", ["x"])
    for status, meaning in {
        "Paid": "Not the event",
        "Late": "The event",
        "Charged Off": "The event",
        "Current": "Undecided",
        "A blank cell": "Undecided",
    }.items():
        page.locator("#statuses").get_by_label(status).select_option(meaning)
    verdict = get_report(page).text("verdict")
    assert "Rows fitted27 Events7" in verdict
    assert "status is Late or Charged Off" in verdict


def test_features_are_binned_logged_grouped_and_pooled(page, server):
    features = ["age", "utilization", "income", "grade", "purpose"]
    fill_in(page, server, LOANS, "status", features, event="default")
    options_of(page, "age").get_by_label("Cut at").fill("30, 50")
    options_of(page, "utilization").get_by_label("Number of bins").fill("3")
    income = options_of(page, "income")
    income.get_by_label("Transform").select_option("Logarithm")
    income.get_by_label("Missing cells").select_option("Keep, as a level")
    grade = options_of(page, "grade")
    press(grade, "Add a group")
    grade.get_by_label("Name").fill("weak")
    for level in "CD":
        grade.get_by_role("checkbox", name=level, exact=True).check()
    grade.get_by_label("Reference level").select_option("weak")
    options_of(page, "purpose").get_by_label("Fewest loans").fill("70")
    model = {feature["name"]: feature for feature in get_report(page).model["encoding"]}
    assert model["age"]["breaks"] == [30, 50]
    assert len(model["utilization"]["breaks"]) == 2
    assert model["income"]["transform"] == "log"
    assert (set(model["grade"]["levels"]), model["grade"]["reference"]) == (
        {"A", "B", "weak"},
        "weak",
    )
    assert "(other)" in model["purpose"]["levels"]


def test_a_list_of_numbers_that_reads_two_ways_is_refused(page, server):
    fill_in(page, server, LOANS, "status", ["income"], event="default")
    breaks = options_of(page, "income").get_by_label("Cut at")
    breaks.fill("30,000 50,000")
    unfold(column(page, "income"), "Options")
    press(page, "Get the report")
    expect(breaks).to_be_focused()
    assert "no commas inside" in breaks.evaluate("input => input.validationMessage")


def test_interactions_and_joint_tests_are_made_by_ticking(page, server):
    fill_in(page, server, LOANS, "status", ["age", "utilization"], event="default")
    unfold(page, "Interactions and joint tests")
    press(page, "Add an interaction")
    press(page, "Add a test")
    page.locator("#tests").get_by_label("Name").fill("any age effect")
    for box in (*page.locator("#interactions .tick").all(), page.locator("#tests .tick").first):
        box.click()
    report = get_report(page)
    assert report.table("coefficients")[-1][0] == "age:utilization"
    assert report.table("coefficients", 1)[-1][:2] == ["any age effect", "2"]


def test_a_key_is_asked_for_until_it_is_right(page, make_server):
    page.goto(make_server(FIRTH_API_KEYS="sesame", FIRTH_WORKERS=1).url)
    press(page, "Try a synthetic example")
    for key, reason in (("wrong", "needs a key"), ("sesame", "not accepted")):
        expect(page.get_by_role("alert")).to_contain_text(reason)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    assert get_report(page).forest
    unfold(page, "The same call with curl")
    expect(page.get_by_text("put that in the variable FIRTH_KEY")).to_be_visible()
    expect(page.locator("#curl")).to_contain_text("Bearer $FIRTH_KEY")


def test_a_call_shows_progress_and_can_be_cancelled(page, server):
    fill_in(page, server, LOANS, "status", ["age"], event="default")
    page.route("**/v1/report", lambda _route: None)  # held, as a long fit would be
    press(page, "Get the report")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("status")).to_have_text("Cancelled.")
    expect(page.get_by_role("button", name="Get the report")).to_be_focused()


def test_numeric_statuses_are_listed_in_order(page, server, tmp_path):
    path = write_csv(tmp_path / "t.csv", ["late", "x"], [(90, 1), (0, 2), (120, 3), (30, 4)])
    fill_in(page, server, path, "late", [])
    expect(page.locator("#statuses bdi")).to_have_text(["0", "30", "90", "120"])


def test_a_feature_in_use_is_not_greyed_by_an_option_that_is_ruled_out(page, server):
    fill_in(page, server, LOANS, "status", ["income", "grade"], event="default")
    options_of(page, "income").get_by_label("Transform").select_option("log")
    income, grade, status = (
        column(page, name).locator(".tick").first.evaluate("tick => getComputedStyle(tick).color")
        for name in ("income", "grade", "status")
    )
    assert income == grade != status
