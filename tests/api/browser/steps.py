"""What a user does on the form and in /docs."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from benchmarks.harness import ROOT, wait_until
from tests.report.document import Document

LOANS = ROOT / "examples/loans.csv"
DOWNLOADS = TemporaryDirectory()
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


def saved(control):
    """Click, and read the file that arrives. Firefox's driver does not report such downloads."""
    folder = Path(DOWNLOADS.name)

    def finished():
        files = list(folder.iterdir())
        is_done = len(files) == 1 and files[0].suffix not in (".crdownload", ".part")
        return files[0] if is_done and files[0].stat().st_size else None

    control.click()
    wait_until(finished)
    text = finished().read_text(encoding="utf-8-sig")
    finished().unlink()
    return text


def get_report(page):
    press(page, "Get the report")
    expect(page.locator("#result-title")).to_be_focused()
    return Document(saved(page.get_by_role("link", name="Download the report")))


def request_shown(page):
    """The request in the curl call, which is the one that the form would send."""
    command = page.locator("#curl").text_content()
    return json.loads(command[command.index("request=") + 8 : command.rindex("'")])


def try_out(page, url, summary):
    """Go from the form to an operation in /docs."""
    page.goto(url)
    page.get_by_role("link", name="API reference").click()
    page.get_by_text(summary, exact=True).click()
    press(page, "Try it out")


def execute(page):
    press(page, "Execute")
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
