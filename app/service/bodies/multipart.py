"""The two parts of an upload: the file `data` and the JSON `request`."""

from io import BytesIO
from typing import IO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app import spool
from app.errors import InvalidError, UnreadableError, shorten
from app.jobs import Body
from app.wording import quoted

CHUNK_BYTES = 1 << 20


def split_upload(content_type: str, body: Body) -> tuple[bytes, IO[bytes], str | None]:
    """Return the part `request`, the part `data`, and the charset that the latter declares.

    The file of a large body stays on disk.
    """
    parts = _Parts(on_disk=not isinstance(body, bytes))
    try:
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise FormParserError("the Content-Type names no boundary")
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": parts.add_header,
                "on_header_value": parts.add_header,
                "on_header_end": parts.end_header,
                "on_headers_finished": parts.begin,
                "on_part_data": parts.write,
                "on_end": parts.end,
            },
        )
        with spool.needing_room():
            for start in range(0, len(body), CHUNK_BYTES):
                parser.write(body[start : start + CHUNK_BYTES])
        if not parts.complete:
            raise FormParserError("it ends before its closing boundary")
    except (FormParserError, ValueError) as error:
        raise UnreadableError(
            "invalid_multipart",
            f"The body is not valid multipart/form-data: {shorten(str(error))}.",
        ) from None
    if "data" not in parts.files:
        raise InvalidError("invalid_request", "The upload needs a file part named `data`.")
    for file in parts.files.values():
        file.seek(0)
    request = parts.files["request"].read() if "request" in parts.files else b"{}"
    return request, parts.files["data"], parts.charsets["data"]


class _Parts:
    """Collects what the streaming parser finds."""

    def __init__(self, on_disk: bool) -> None:
        self.files: dict[str, IO[bytes]] = {}
        self.charsets: dict[str, str | None] = {}
        self.complete = False
        self._on_disk = on_disk
        self._header = b""
        self._name = ""
        self._charset: str | None = None

    def add_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def end_header(self) -> None:
        if self._header.lower().startswith(b"content-disposition"):
            name = parse_options_header(self._header)[1].get(b"name", b"")
            self._name = name.decode(errors="replace")
        elif self._header.lower().startswith(b"content-type"):
            charset = parse_options_header(self._header)[1].get(b"charset", b"")
            self._charset = charset.decode(errors="replace") or None
        self._header = b""

    def begin(self) -> None:
        if self._name not in ("data", "request") or self._name in self.files:
            raise InvalidError(
                "invalid_request",
                f"The upload has an extra part {quoted(self._name)}. Send the file as `data` "
                "and all other fields as JSON in `request`, once each.",
            )
        on_disk = self._on_disk and self._name == "data"
        self.files[self._name] = spool.new_file() if on_disk else BytesIO()
        self.charsets[self._name], self._charset = self._charset, None

    def write(self, data: bytes, start: int, end: int) -> None:
        self.files[self._name].write(memoryview(data)[start:end])

    def end(self) -> None:
        self.complete = True
