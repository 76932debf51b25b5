"""What must be known of an .xlsx file before its cells are loaded, and fastexcel does not tell."""

import re
from collections.abc import Iterator
from functools import reduce
from pathlib import PurePosixPath
from string import ascii_uppercase, digits
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from app import budget
from app.errors import UnsupportedMediaError
from app.limits import Limits

CHUNK = 4 << 20
MAX_INDEX_BYTES = 32 << 20
BUILT_IN_PERCENT_FORMATS = {"9", "10"}
SHARED_TEXT = re.compile(rb' t="s"[^<>]*><(?:\w+:)?v>(\d{1,10})<')
# A cell that closes at once holds only a format, and takes no memory.
CELL_REFERENCE = re.compile(rb"""r(?<!\wr)\s*=\s*["']([A-Za-z]+\d+)(?!"(?: [st]="\w+")* ?/>|\d)""")
ROW_NUMBER = re.compile(rb"""row[^<>]{0,200}?\sr\s*=\s*["'](\d+)""")
ROW_END = re.compile(rb"</(?:\w+:)?row>")
BYTES_PER_CELL = 100


class Workbook:
    """The archive, refused at once if it unpacks past the limit."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._archive = ZipFile(file)
        self._limits = limits
        self._size = sum(member.file_size for member in self._archive.infolist())
        limits.check("unpacked_bytes", self._size, "The file")
        if "xl/workbook.xml" not in self._archive.namelist():
            raise UnsupportedMediaError(
                "unsupported_file",
                "The file is a ZIP archive but not an .xlsx workbook. Unpack it, or save it as "
                ".xlsx or CSV.",
            )
        budget.claim_bytes(self._size)
        self._text_lengths = self._measure_shared_text()

    def _xml(self, path: str) -> ElementTree.Element:
        if path not in self._archive.namelist():
            return ElementTree.Element("absent")
        with self._archive.open(path) as member:
            return ElementTree.fromstring(member.read(MAX_INDEX_BYTES))

    def _chunks(self, path: str, end: bytes) -> Iterator[bytes]:
        """Unpack a member in pieces that stop at `end`. zipfile checks the size it declares."""
        rest = b""
        with self._archive.open(path) as member:
            while chunk := member.read(CHUNK):
                whole, found, rest = (rest + chunk).rpartition(end)
                if len(rest) > CHUNK:
                    raise ValueError("no cell or text is this long")
                yield whole + found

    def _measure_shared_text(self) -> np.ndarray:
        path = "xl/sharedStrings.xml"
        lengths: list[int] = []
        if path in self._archive.namelist():
            for chunk in self._chunks(path, b"si>"):
                lengths.extend(map(len, re.split(rb"</(?:\w+:)?si>", chunk)[:-1]))
                self._limits.check("cells", len(lengths))
        return np.array([*lengths, 0], np.int64)

    def _path(self, sheet: str) -> str:
        entry = next(
            entry
            for entry in self._xml("xl/workbook.xml").iterfind(".//{*}sheet")
            if entry.get("name") == sheet
        )
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = self._xml("xl/_rels/workbook.xml.rels")
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        return str(PurePosixPath("/xl", target)).removeprefix("/")

    def _percent_styles(self) -> list[int]:
        styles = self._xml("xl/styles.xml")
        formats = BUILT_IN_PERCENT_FORMATS | {
            entry.get("numFmtId")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
            if "%" in re.sub(r'"[^"]*"|[\\_*].', "", entry.get("formatCode", ""))
        }
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return [number for number, style in cell_styles if style.get("numFmtId") in formats]

    def survey(self, sheet: str) -> set[int]:
        """Refuse a sheet that is too large, and list its columns of percentages, counted from 0.

        A sheet is loaded as a full rectangle with its text spelt out, so one far cell or one long
        text in many cells can make a tiny file enormous.
        """
        styles = "|".join(map(str, self._percent_styles())).encode()
        percent = re.compile(rb' r="([A-Z]+)\d+"(?: t="n")? s="(?:' + styles + rb')"(?: t="n")?>')
        percent_columns: set[bytes] = set()
        rows = columns = listed_rows = listed_cells = 0
        size = self._size
        for chunk in self._chunks(self._path(sheet), b"c>"):
            last_row, last_column = _extent(chunk)
            listed_rows += len(ROW_END.findall(chunk))  # references are optional
            listed_cells += chunk.count(b"v>") // 2
            rows, columns = max(rows, last_row, listed_rows), max(columns, last_column)
            self._limits.check_shape(rows - 1, columns)
            self._limits.check("cells", listed_cells - columns)
            texts = np.array(list(map(int, SHARED_TEXT.findall(chunk))), np.int64)
            size += int(self._text_lengths.take(texts, mode="clip").sum())
            self._limits.check("unpacked_bytes", size, "The file")
            if styles:
                percent_columns.update(percent.findall(chunk))
        budget.claim_bytes(size - self._size + max(rows * columns, listed_cells) * BYTES_PER_CELL)
        return {_column_number(letters) - 1 for letters in percent_columns}


def _extent(xml: bytes) -> tuple[int, int]:
    """Find the last row and column in use."""
    found = CELL_REFERENCE.findall(xml)
    if 2 * len(found) < xml.count(b"v>"):  # some cells rely on their row's number
        found += ROW_NUMBER.findall(xml)
    references = b" ".join(found).upper()
    numbers = set(references.translate(None, ascii_uppercase.encode()).split())
    letters = set(references.translate(None, digits.encode()).split())
    return max(map(int, numbers), default=0), max(map(_column_number, letters), default=0)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters[:8], 0)
