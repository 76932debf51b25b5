"""What fastexcel does not tell of a workbook in the XML format."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, reduce
from io import BytesIO
from pathlib import PurePosixPath
from string import digits
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from app import budget
from app.errors import UnsupportedMediaError
from app.limits import Limits
from app.tables.excel.formats import PercentCells, is_percent_format

BUILT_IN_PERCENT_FORMATS = {"9", "10"}
LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,10})"')
HEAD_BYTES = 4096


class Archive:
    """The ZIP archive of an .xlsx file, refused at once if it unpacks past the limit."""

    def __init__(self, content: bytes, limits: Limits) -> None:
        self._zip = ZipFile(BytesIO(content))
        self._limits = limits
        # The names of a workbook's parts match in any letter case.
        self._parts = {name.lower(): name for name in self._zip.namelist()}
        size = sum(part.file_size for part in self._zip.infolist())
        limits.check("unpacked_bytes", size, "The file")
        budget.claim_bytes(size)
        if "xl/workbook.xml" not in self._parts:
            raise UnsupportedMediaError(
                "unsupported_file",
                "The file is a ZIP archive but not an .xlsx workbook. Unpack it, or save it as "
                ".xlsx or CSV.",
            )

    def percent_cells(self, sheet: str) -> PercentCells:
        """Find the cells that are formatted as percentages."""
        found: PercentCells = defaultdict(list)

        def note(row: int, column: int, style: str) -> None:
            if style in styles:
                found[column].append(row)

        if styles := self._percent_styles():
            self._visit_values(sheet, note)
        return found

    def refuse_far_values(self, sheet: str) -> None:
        """Refuse a value typed in a far corner of the sheet.

        fastexcel asks for the whole rectangle at once, and ends the process if it cannot have it.
        The size that a sheet declares also covers empty cells, so it only says when to look.
        """
        with self._open_sheet(sheet) as part:
            last = LAST_CELL.search(part.read(HEAD_BYTES))
        if last and int(last[2]) * _column_number(last[1].decode()) > self._limits.max_cells:
            self._visit_values(
                sheet, lambda row, column, _: self._limits.check_shape(row, column + 1)
            )

    def _visit_values(self, sheet: str, visit: Callable[[int, int, str], None]) -> None:
        """Pass on the row, column and style of each cell that has a value."""
        row, column, style = -1, -1, "0"

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, style
            # A row or a cell with no reference follows the one before it.
            if (tag := tag.rpartition(":")[2]) == "c":
                reference, style = attributes.get("r"), attributes.get("s", "0")
                column = _column_number(reference.rstrip(digits)) - 1 if reference else column + 1
            elif tag in ("v", "is"):
                visit(row, column, style)
            elif tag == "row":
                row, column = int(attributes.get("r", row + 2)) - 1, -1

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with self._open_sheet(sheet) as part:
            parser.ParseFile(part)

    def _xml(self, path: str) -> ElementTree.Element:
        name = self._parts.get(path)
        return ElementTree.fromstring(self._zip.read(name) if name else "<absent/>")

    def _open_sheet(self, sheet: str) -> IO[bytes]:
        entries = self._xml("xl/workbook.xml").iterfind(".//{*}sheet")
        entry = next(entry for entry in entries if entry.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = self._xml("xl/_rels/workbook.xml.rels")
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        path = str(PurePosixPath("/xl", target)).removeprefix("/")
        return self._zip.open(self._parts[path.lower()])

    def _percent_styles(self) -> set[str]:
        styles = self._xml("xl/styles.xml")
        formats = BUILT_IN_PERCENT_FORMATS | {
            entry.get("numFmtId")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
            if is_percent_format(entry.get("formatCode", ""))
        }
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number) for number, style in cell_styles if style.get("numFmtId") in formats}


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return reduce(
        lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters.upper(), 0
    )
