"""/docs, used as a developer would."""

from playwright.sync_api import expect

from tests.api.browser.steps import LOANS, press


def try_out(page, server, summary):
    page.goto(server.url)
    page.get_by_role("link", name="API reference").click()
    page.get_by_text(summary, exact=True).click()
    press(page, "Try it out")


def execute(page):
    press(page, "Execute")
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def test_the_example_of_a_score_is_sent_unchanged(page, server):
    try_out(page, server, "Score applicants")
    execute(page)


def test_the_example_of_a_file_fit_is_sent_unchanged(page, server):
    try_out(page, server, "Fit a model")
    page.get_by_label("Request content type").select_option("multipart/form-data")
    page.locator("input[type=file]").set_input_files(LOANS)
    execute(page)
