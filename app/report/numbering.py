"""The numbers by which a reader finds rows."""

from app.tables import Table


class Numbering:
    """A spreadsheet's numbers for a CSV or a workbook. Other tables count from 0, like the API."""

    def __init__(self, table: Table) -> None:
        self._table = table
        has_lines = table.lines([0]) is not None
        self.explanation = "numbered as in a spreadsheet" if has_lines else "counted from 0"

    def numbers(self, rows: list[int]) -> list[int]:
        return self._table.lines(rows) or rows
