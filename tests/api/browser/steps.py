"""What a user does on the form."""

import json

from playwright.sync_api import expect

from benchmarks.harness import ROOT
from tests.report.document import Document

LOANS = ROOT / "examples/loans.csv"
PHONE = {"width": 390, "height": 740}
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= innerWidth"


def press(within, name):
    within.get_by_role("button", name=name).click()


def unfold(within, title):
    within.locator("summary", has_text=title).first.click()


def column(page, name):
    return page.get_by_role("group", name=name, exact=True)


def options_of(page, name):
    unfold(column(page, name), "Options")
    return column(page, name)


def upload(page, path):
    page.get_by_label("Arrow file").set_input_files(path)
    expect(page.locator("#loans .shape")).to_contain_text(f"{path.name}:")


def pick(page, outcome, features, event=None):
    page.get_by_label("Outcome column").select_option(outcome)
    if event:
        page.get_by_label("Event to model").select_option(event)
    for name in features:
        column(page, name).get_by_role("checkbox").check()


def fill_in(page, server, path, outcome, features, event=None):
    page.goto(server.url)
    upload(page, path)
    pick(page, outcome, features, event)


def try_the_example(page, server):
    page.goto(server.url)
    press(page, "Try a synthetic example")
    expect(page.get_by_role("link", name="Download the example")).to_be_visible()


def write_csv(path, header, rows):
    path.write_text("\n".join(";".join(map(str, row)) for row in [header, *rows]))
    return path


def saved(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text(encoding="utf-8-sig")


def get_report(page):
    press(page, "Get the report")
    expect(page.locator("#result-title")).to_be_focused()
    return Document(saved(page, page.get_by_role("link", name="Download the report")))


def request_shown(page):
    """The request in the curl call, which is the one that the form would send."""
    command = page.locator("#curl").text_content()
    return json.loads(command[command.index("request=") + 8 : command.rindex("'")])
