"""The pages behind a proxy, which may add a path prefix or answer in the service's place."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.api.browser.steps import execute, get_report, press, try_out

PREFIX = "/risk"


@pytest.fixture
def proxied_url(make_server):
    """Of a service whose proxy strips a prefix, and knows no path without it."""
    client = make_server(FIRTH_ROOT_PATH=PREFIX, FIRTH_WORKERS=1).client

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            path, headers = self.path.removeprefix(PREFIX), self.headers.items()
            reply = client.request(self.command, path, content=body, headers=headers)
            self.send_response(reply.status_code)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            return self.wfile.write(reply.content)

        do_POST = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}/"
        proxy.shutdown()


def test_the_form_and_the_reference_work_under_a_path_prefix(page, proxied_url):
    page.goto(proxied_url)
    press(page, "Try a synthetic example")
    assert get_report(page).forest
    expect(page.locator("#curl")).to_contain_text(f"{proxied_url}v1/report")
    try_out(page, proxied_url, "Fit a model")
    execute(page)


@pytest.mark.parametrize(
    ("path", "media_type", "body"),
    [
        ("report", "text/html", "<h1>Sign in</h1>"),
        ("columns", "text/html", "<h1>Sign in</h1>"),
        ("columns", "application/json", '{"signIn": true}'),
    ],
)
def test_a_proxy_that_answers_for_the_service_is_not_believed(page, server, path, media_type, body):
    page.route(f"**/v1/{path}", lambda route: route.fulfill(content_type=media_type, body=body))
    page.goto(server.url)
    press(page, "Try a synthetic example")
    if path == "report":
        press(page, "Get the report")
    expect(page.get_by_role("alert")).to_contain_text("answered in its place")
    expect(page.locator("#result")).to_be_hidden()
