"""Finding the table in a grid of text, as a CSV or a sheet has it: titles, header, rows, totals."""

from app.tables.grid.grid import Grid, find_grid
from app.tables.grid.header import TOP_LINES

__all__ = ["TOP_LINES", "Grid", "find_grid"]
