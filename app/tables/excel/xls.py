"""What fastexcel does not tell of a workbook in the binary format of Excel 97 to 2003."""

import io

import xlrd

from app.tables.excel.formats import PercentCells, is_percent_format


def percent_cells(content: bytes, sheet: str) -> PercentCells:
    """Find the cells that are formatted as percentages."""
    # xlrd would print its remarks on the file to the standard output.
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
    )
    styles = {
        number
        for number, style in enumerate(book.xf_list)
        if is_percent_format(book.format_map[style.format_key].format_str or "")
    }
    if not styles:
        return {}
    cells = book.sheet_by_name(sheet)
    return {
        column: [row for row, cell in enumerate(cells.col(column)) if cell.xf_index in styles]
        for column in range(cells.ncols)
    }
