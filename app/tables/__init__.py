"""From JSON or a file to a table of typed columns.

The file readers are in `app.tables.files`. They load polars, which JSON does without.
"""

from app.tables.columns import NO_ROWS, Kind, Levels, Numbers, number_text
from app.tables.json.table import from_json
from app.tables.table import Table, read_all

__all__ = ["NO_ROWS", "Kind", "Levels", "Numbers", "Table", "from_json", "number_text", "read_all"]
