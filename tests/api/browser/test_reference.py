"""/docs, used as a developer would."""

from tests.api.browser.steps import LOANS, execute, try_out


def test_the_example_of_a_score_is_sent_unchanged(page, server):
    try_out(page, server.url, "Score applicants")
    execute(page)


def test_the_example_of_a_file_fit_is_sent_unchanged(page, server):
    try_out(page, server.url, "Fit a model")
    page.get_by_label("Request content type").select_option("multipart/form-data")
    page.locator("input[type=file]").set_input_files(LOANS)
    execute(page)
