"""uvicorn's fast HTTP parser, with three of its habits changed."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.problems import ProblemResponse
from app.errors import UnreadableError

MAX_HEAD_BYTES = 512 * 1024


class Protocol(HttpToolsProtocol):
    """Declines offers to upgrade the connection, bounds the head, and refuses with a problem.

    Java's standard client offers HTTP/2 on every request. The parser takes what follows such a
    head for the new protocol and drops the body, so the head is parsed again without the offer.
    """

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline(rest=data[offer.args[0] :])
        except httptools.HttpParserError:
            self._refuse()
        else:
            is_in_head = self.scope is not None and "method" not in self.scope
            self._head_bytes = self._head_bytes + len(data) if is_in_head else 0
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(f"The headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _decline(self, rest: bytes) -> None:
        method = self.parser.get_method()
        if method == b"CONNECT":  # an upgrade whatever its headers
            self._refuse()
            return
        first = b"%b %b HTTP/%b" % (method, self.url, self.parser.get_http_version().encode())
        headers = [header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(_head(first, headers) + rest)

    def _refuse(self, detail: str = "The request is not valid HTTP/1.1.") -> None:
        problem = ProblemResponse(UnreadableError("invalid_http", detail))
        headers = [*problem.raw_headers, (b"connection", b"close")]
        self.transport.write(_head(b"HTTP/1.1 400 Bad Request", headers) + problem.body)
        self.transport.close()


def _head(first_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    return b"\r\n".join([first_line, *map(b": ".join, headers), b"", b""])
