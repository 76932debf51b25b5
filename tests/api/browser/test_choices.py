"""The form never changes the model without notice, and never loses a choice."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.browser.steps import (
    LOANS,
    column,
    fill_in,
    get_report,
    options_of,
    pick,
    press,
    request_shown,
    try_the_example,
    unfold,
    upload,
    write_csv,
)

ROWS = [("repaid" if number % 3 else "default", number % 7) for number in range(40)]


def set_file_option(page, label, value):
    control = page.locator("#loans").get_by_label(label)
    if not control.is_visible():
        unfold(page, "How the file is read")
    if control.evaluate("control => control.matches('select')"):
        control.select_option(value)
    else:
        control.press_sequentially(value)
        control.press("Tab")


def test_no_choice_outlives_its_file(page, server, tmp_path):
    try_the_example(page, server)
    unfold(page, "Weights, offset")
    page.get_by_label("Limits and tests").select_option("wald")
    page.locator("#calibration").select_option("flac")
    expect(page.locator("summary", has_text="Weights, offset")).to_contain_text("Wald")
    upload(page, write_csv(tmp_path / "other.csv", ["status", "income"], ROWS))
    pick(page, "status", [], event="repaid")
    assert request_shown(page) == {
        "outcome": {"column": "status", "event": "repaid"},
        "features": [],
        "inference": "profile",
    }


def test_a_corrected_file_keeps_its_choices(page, server, tmp_path):
    path = write_csv(tmp_path / "loans.csv", ["status", "x"], ROWS)
    fill_in(page, server, path, "status", ["x"], event="default")
    before = request_shown(page)
    page.get_by_label("Arrow file").set_input_files([])
    upload(page, write_csv(path, ["status", "x"], ROWS[:30]))
    expect(page.locator("#loans .shape")).to_contain_text("30 rows")
    assert request_shown(page) == before


def test_that_an_event_is_bad_is_not_said_of_another(page, server):
    try_the_example(page, server)
    assert request_shown(page)["outcome"]["event_is"] == "bad"
    page.get_by_label("Event to model").select_option("repaid")
    assert request_shown(page)["outcome"] == {"column": "status", "event": "repaid"}


# At two heights on the button, of which one at least comes to lie over a column's label.
@pytest.mark.parametrize("height", [5, 25])
def test_the_second_half_of_a_double_click_works_no_other_control(page, server, tmp_path, height):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("Firefox's driver sends a double click as two single ones")
    header = ["status", "gaps", *"abcdef"]
    path = write_csv(tmp_path / "loans.csv", header, [(y, x or "", *[x] * 6) for y, x in ROWS])
    page.set_viewport_size({"width": 1280, "height": 1600})  # so that nothing scrolls
    fill_in(page, server, path, "status", ["gaps"], event="default")
    press(page, "Get the report")
    page.get_by_role("button", name="Keep them").dblclick(position={"x": 40, "y": height})
    assert request_shown(page)["features"] == ["gaps"]
    assert request_shown(page)["encoding"] == {"gaps": {"missing": "level"}}


def test_many_numeric_codes_can_be_read_as_levels(page, server, tmp_path):
    rows = [(number % 3 == 0, 100 + number % 70) for number in range(280)]
    fill_in(page, server, write_csv(tmp_path / "t.csv", ["y", "branch"], rows), "y", ["branch"])
    branch = options_of(page, "branch")
    branch.get_by_label("Number of bins").fill("4")
    branch.get_by_label("Read as").select_option("Levels")
    branch.get_by_label("Reference level").select_option("169")
    wanted = {"branch": {"type": "categorical", "reference": "169"}}
    assert request_shown(page)["encoding"] == wanted


def test_a_report_waits_for_the_table_to_be_read_again(page, server):
    fill_in(page, server, LOANS, "status", ["age"], event="default")
    held = []
    page.route("**/v1/columns", lambda route: held.append(route))
    with page.expect_request("**/v1/columns"):
        set_file_option(page, "Lines to leave off", "100")
    expect(page.locator("#loans .shape")).to_have_text("loans.csv")
    column(page, "grade").get_by_role("checkbox").check()
    press(page, "Get the report")
    held[0].continue_()
    expect(page.locator("#verdict")).to_contain_text("Rows fitted300")
    expect(page.locator("#loans .shape")).to_contain_text("300 rows")


def test_a_wrong_delimiter_loses_no_choice(page, server):
    try_the_example(page, server)
    before = request_shown(page)
    set_file_option(page, "Between cells", "Semicolon")
    expect(page.locator("#loans")).to_contain_text(re.compile("1 column|Between cells”"))
    set_file_option(page, "Between cells", "Detect")
    expect(page.locator("#loans .shape")).to_contain_text("6 columns")
    assert request_shown(page) == before


def test_a_chosen_column_that_has_gone_stops_the_report(page, server):
    fill_in(page, server, LOANS, "status", [], event="default")
    set_file_option(page, "Line of the column names", "0")
    press(page, "Get the report")
    expect(page.get_by_label("Outcome column")).to_be_focused()
    expect(page.get_by_label("Outcome column")).to_contain_text("status (no longer there)")


def test_a_change_stops_a_fit_and_says_so(page, server):
    fill_in(page, server, LOANS, "status", ["age"], event="default")
    page.route("**/v1/report", lambda _route: None)  # held, as a long fit would be
    press(page, "Get the report")
    expect(page.get_by_role("progressbar")).to_be_visible()
    column(page, "grade").get_by_role("checkbox").check()
    expect(page.get_by_role("status")).to_contain_text("stopped, because the form changed")
    press(page, "Get the report")
    expect(page.locator("#stopped")).to_be_hidden()
    set_file_option(page, "Lines to leave off", "100")
    expect(page.locator("#loans .shape")).to_contain_text("300 rows")
    expect(page.locator("#stopped")).to_be_visible()


def test_a_report_stays_and_says_when_the_form_no_longer_describes_it(page, server):
    fill_in(page, server, LOANS, "status", ["age"], event="default")
    get_report(page)
    notice = page.get_by_text("The form has changed since this report")
    column(page, "grade").get_by_role("checkbox").check()
    expect(notice).to_be_visible()
    expect(page.locator("#verdict")).to_be_visible()
    column(page, "grade").get_by_role("checkbox").uncheck()
    expect(notice).to_be_hidden()
