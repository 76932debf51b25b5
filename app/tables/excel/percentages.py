"""Which cells of a sheet are formatted as percentages. fastexcel does not tell."""

import io
import re
from collections import defaultdict
from functools import lru_cache, reduce
from pathlib import PurePosixPath
from string import digits
from typing import TypeAlias
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

import xlrd

# By column, the rows of its percentages. Both are counted from 0.
PercentCells: TypeAlias = dict[int, list[int]]

BUILT_IN_PERCENT_FORMATS = {"9", "10"}
LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].')


def _is_percent_format(code: str) -> bool:
    """A quoted percent sign is only shown. A bare one also multiplies the number by 100."""
    return "%" in LITERAL_TEXT.sub("", code)


def in_xls(content: bytes, sheet: str) -> PercentCells:
    """Find them in the binary format of Excel 97 to 2003."""
    # xlrd would print its remarks on the file to the standard output.
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
    )
    styles = {
        number
        for number, style in enumerate(book.xf_list)
        if _is_percent_format(book.format_map[style.format_key].format_str or "")
    }
    if not styles:
        return {}
    cells = book.sheet_by_name(sheet)
    return {
        column: [row for row, cell in enumerate(cells.col(column)) if cell.xf_index in styles]
        for column in range(cells.ncols)
    }


def in_xlsx(archive: ZipFile, sheet: str) -> PercentCells:
    """Find them in the XML format. The sheet is parsed only if some style is a percentage."""
    styles = _percent_styles(archive)
    found: PercentCells = defaultdict(list)
    row = column = -1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        # A row or a cell with no reference follows the one before it.
        if (tag := tag.rpartition(":")[2]) == "c":
            reference = attributes.get("r")
            column = _column_index(reference.rstrip(digits)) if reference else column + 1
            if attributes.get("s", "0") in styles:
                found[column].append(row)
        elif tag == "row":
            row, column = int(attributes.get("r", row + 2)) - 1, -1

    if styles:
        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with archive.open(_sheet_path(archive, sheet)) as member:
            parser.ParseFile(member)
    return found


@lru_cache(maxsize=1024)
def _column_index(letters: str) -> int:
    return (
        reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters.upper(), 0)
        - 1
    )


def _find(archive: ZipFile, path: str) -> str | None:
    """The names of a workbook's parts match in any letter case."""
    return next((name for name in archive.namelist() if name.lower() == path.lower()), None)


def _xml(archive: ZipFile, path: str) -> ElementTree.Element:
    name = _find(archive, path)
    return ElementTree.fromstring(archive.read(name)) if name else ElementTree.Element("absent")


def _sheet_path(archive: ZipFile, sheet: str) -> str:
    entries = _xml(archive, "xl/workbook.xml").iterfind(".//{*}sheet")
    entry = next(entry for entry in entries if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = _xml(archive, "xl/_rels/workbook.xml.rels")
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    path = str(PurePosixPath("/xl", target)).removeprefix("/")
    return _find(archive, path) or path


def _percent_styles(archive: ZipFile) -> set[str]:
    styles = _xml(archive, "xl/styles.xml")
    formats = BUILT_IN_PERCENT_FORMATS | {
        entry.get("numFmtId")
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        if _is_percent_format(entry.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number) for number, style in cell_styles if style.get("numFmtId") in formats}
