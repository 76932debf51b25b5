"""How large a request may be. Past any limit it is refused before the memory is spent."""

from dataclasses import dataclass

from app.errors import TooLargeError

GIB = 1 << 30


# It is pickled with every job, and slots would make that several times slower.
@dataclass(frozen=True)
class Limits:
    """The defaults admit 1,000,000 rows by 50 features in every format."""

    max_body_bytes: int = 2 * GIB
    """The request as sent and, if it is gzipped, once it is unpacked."""
    max_unpacked_bytes: int = 3 * GIB
    """An Excel, Parquet or Arrow file once it is decompressed."""
    max_nesting: int = 32
    """Arrays and objects inside one another in JSON."""
    max_field_values: int = 2_500_000
    """Values in the fields other than `data`. A model of 1,000 coefficients has two million."""
    max_rows: int = 5_000_000
    max_columns: int = 5_000
    max_cells: int = 100_000_000
    """Rows times columns, with or without a role."""
    max_cell_length: int = 1_000
    """Characters in one cell of a column that is used."""
    max_coefficients: int = 1_000
    max_levels: int = 500
    """Of one categorical feature."""
    max_segments: int = 10_000

    def check(self, name: str, count: int, subject: str = "The table") -> None:
        """Refuse a count above the limit `max_<name>`."""
        limit = getattr(self, f"max_{name}")
        if count > limit:
            raise TooLargeError(
                f"too_many_{name}",
                f"{subject} has more than the limit of {limit:,} {name.replace('_', ' ')}. "
                f"Send less, or have the operator raise FIRTH_MAX_{name.upper()}.",
            )

    def check_body(self, size: int) -> None:
        if size > self.max_body_bytes:
            raise TooLargeError(
                "body_too_large",
                f"The body is over the limit of {self.max_body_bytes:,} bytes. Leave out unused "
                "columns, upload the table as Parquet, or raise FIRTH_MAX_BODY_BYTES.",
            )

    def check_shape(self, rows: int, columns: int) -> None:
        """Refuse a table that is too long, too wide or too large."""
        self.check("rows", rows)
        self.check("columns", columns)
        self.check("cells", rows * columns)
