"""The front page, the report and /docs, in the Chromium that is on the PATH."""

import json
import os
import shutil
import subprocess

import pytest
import xlsxwriter
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import ROOT
from tests.calls import loans
from tests.report.document import Document, report

LOANS = ROOT / "examples/loans.csv"
ROWS = [(number % 3 == 0, number % 7) for number in range(40)]
PHONE = {"width": 360, "height": 740}
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= innerWidth"
# The labels of each plot that leave its frame or touch another. Boxes include the line spacing.
CLASHES = """[...document.querySelectorAll("svg")].flatMap((plot) => {
  const frame = plot.getBoundingClientRect();
  const labels = [...plot.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
  const touch = (a, b) => a !== b && Math.min(a.right, b.right) > Math.max(a.left, b.left)
    && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 2;
  return labels.filter(([, a]) => a.left < frame.left || a.right > frame.right || a.top < frame.top
    || a.bottom > frame.bottom || labels.some(([, b]) => touch(a, b))).map(([t]) => t.textContent);
})"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None and os.environ.get("CI") != "true":
        pytest.skip("chromium is not on the PATH")
    assert chromium, "CI must have chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the policy or a request to another host."""
    faults = []

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("request", check)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        yield page
    assert faults == []


def press(within, name):
    within.get_by_role("button", name=name).click()


def column(page, name):
    return page.get_by_role("group", name=name, exact=True)


def fill_in(page, server, path, outcome, features, event=None):
    page.goto(server.url)
    page.get_by_label("Arrow file").set_input_files(path)
    page.get_by_label("Outcome column").select_option(outcome)
    if event:
        page.get_by_label("Event to model").select_option(event)
    for name in features:
        column(page, name).get_by_role("checkbox").check()


def write_csv(path, header, rows):
    path.write_text("\n".join(";".join(map(str, row)) for row in [header, *rows]))
    return path


def saved(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_text()


def get_report(page):
    press(page, "Get the report")
    return Document(saved(page, page.get_by_role("link", name="Download the report")))


def test_missing_cells_are_resolved_on_the_page_and_the_report_is_read(page, server):
    page.set_viewport_size(PHONE)
    fill_in(page, server, LOANS, "status", ["purpose", "income"], event="default")
    press(page, "Get the report")
    problem = column(page, "income").get_by_role("alert")
    expect(problem).to_contain_text("missing cells")
    expect(problem).to_be_focused()
    assert page.evaluate(FITS_THE_SCREEN)
    for key in ("Tab", "Enter", "Enter"):  # the first choice, and then the report
        page.keyboard.press(key)

    shown = page.frame_locator("iframe")
    expect(shown.locator("#verdict")).to_contain_text("purpose = wedding: 0 events in 24 trials")
    expect(shown.locator("#coefficients")).to_contain_text("income[(missing)]")
    model = json.loads(saved(page, shown.get_by_role("link", name="Download the model")))
    assert server.client.post(
        "/v1/score", json={"model": model, "data": [{"purpose": "car", "income": None}]}
    ).is_success
    with page.context.expect_page() as tab:
        page.get_by_role("link", name="Open in a new tab").click()
    expect(tab.value.locator("#record")).to_contain_text(model["id"])


def test_the_example_needs_no_choices(page, server):
    page.goto(server.url)
    press(page, "Try a synthetic example")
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
    for name, choice in (
        ("amount", "A comma marks decimals"),
        ("code", "Read it as levels"),
        ("id", "Leave this column out"),
        ("twice", "Leave this column out"),
    ):
        press(page, "Get the report")
        press(column(page, name), choice)
        expect(page.get_by_role("status")).to_be_empty()
        expect(page.get_by_role("alert")).to_have_count(0)
    amount, code, x = get_report(page).model["encoding"]
    assert (amount["minimum"], code["levels"], x["name"]) == (1101, ["000", "001"], "x")


def test_a_sheet_is_chosen_and_groups_are_fitted(page, server, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, bad in (("Old", 1), ("Q1, Ann's", 4)):
            sheet = book.add_worksheet(name)
            for number, row in enumerate([("bad", "loans"), (bad, 30), (2, 20)]):
                sheet.write_row(number, 0, row)
    page.goto(server.url)
    page.get_by_label("Arrow file").set_input_files(tmp_path / "book.xlsx")
    press(page, "Use the sheet Q1, Ann's")
    page.get_by_label("A group, with counts").check()
    page.get_by_label("Count of events").select_option("bad")
    page.get_by_label("Count of trials").select_option("loans")
    assert "against 6 observed" in get_report(page).text("verdict")


def test_a_key_is_asked_for_until_it_is_right(page, make_server):
    page.goto(make_server(FIRTH_API_KEYS="sesame").url)
    press(page, "Try a synthetic example")
    for key, reason in (("wrong", "needs a key"), ("sesame", "not accepted")):
        expect(page.get_by_role("alert")).to_contain_text(reason)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    assert "forest-1" in get_report(page).plots
    expect(page.locator("#curl")).to_contain_text("Bearer $FIRTH_KEY")


def test_a_call_shows_progress_and_can_be_cancelled(page, server):
    fill_in(page, server, LOANS, "status", ["age"], event="default")
    page.route("**/v1/report", lambda _route: None, times=1)  # held, as a long fit would be
    press(page, "Get the report")
    expect(page.get_by_role("progressbar")).to_be_visible()
    with page.expect_event("requestfailed"):
        press(page, "Cancel")
    expect(page.get_by_role("status")).to_have_text("Cancelled.")
    expect(page.get_by_role("button", name="Get the report")).to_be_focused()


def test_long_labels_are_neither_cut_off_nor_overlapping(page):
    levels = ["W" * 500, "年収" * 60, "a level with a great many words in it " * 3, "x"] * 100
    name = "a_very_long_name_" * 9
    page.set_content(report({**loans(), name: levels}, [name, "income", "age"]).source)
    assert page.evaluate(CLASHES) == []
    page.set_viewport_size(PHONE)
    assert page.evaluate(FITS_THE_SCREEN)


def test_the_api_reference_loads_from_the_service_alone(page, server):
    page.goto(server.url)
    page.get_by_role("link", name="API reference").click()
    expect(page.get_by_text("Write a fit up as one page of HTML")).to_be_visible()
