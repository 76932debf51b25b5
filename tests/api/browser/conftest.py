"""The front page, the report and /docs are tested in the Chromium that is on the PATH.

With TEST_BROWSER=firefox-esr they run in that instead, over WebDriver BiDi. That needs Playwright
1.64: later ones send a command that Firefox 153 lacks.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.browser.steps import DOWNLOADS

expect.set_options(timeout=30_000)


# Playwright holds an event loop while it runs, which must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    name = os.environ.get("TEST_BROWSER", "chromium")
    program = shutil.which(name)
    if program is None and os.environ.get("CI") != "true":
        pytest.skip(f"{name} is not on the PATH")
    assert program, f"CI must have {name}"
    with sync_playwright() as playwright:
        options = {"executable_path": program, "downloads_path": DOWNLOADS.name}
        if "firefox" in name:
            yield playwright.firefox.launch(channel="moz-firefox", **options)
        else:
            yield playwright.chromium.launch(**options)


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
