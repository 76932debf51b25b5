"""The table in a request, the options for reading a file, and the description of its columns."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT

DecimalMark = Literal["point", "comma"]
PercentUnit = Literal["points", "fraction"]
Words = Annotated[list[Annotated[str, Field(max_length=100)]], Field(max_length=100)]

# Free-form on purpose: generators turn a union of array and object into Java that does not compile.
TableData = Annotated[
    Any,
    WithJsonSchema(
        {
            "description": (
                'The table: an object of columns, `{"income": [41000, 52000]}`, or an array of '
                'records, `[{"income": 41000}, {"income": 52000}]`. A cell is a number, text, '
                "true, false, or null for missing. Rows are numbered from 0."
            ),
        }
    ),
]


class FileOptions(BaseModel):
    """How to read the table. Each field is needed only when an error asks for it."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    delimiter: str | None = Field(
        None, pattern=r"^[\t !#-/:-@^|~]$", description="The character between a CSV's cells."
    )
    decimal: DecimalMark | None = Field(
        None, description="The decimal mark of numbers written as text: `1.5` or `1,5`."
    )
    encoding: str | None = Field(None, max_length=40, description="A CSV's text encoding.")
    header_row: int | None = Field(
        None,
        ge=0,
        le=1000,
        description=(
            "The line of the column names, counted from 1 as a spreadsheet shows it. With 0 there "
            "is no header, and the columns are `column_1`, `column_2` and so on."
        ),
    )
    footer_rows: int | None = Field(
        None, ge=0, le=1000, description="How many lines of totals or notes to leave off the end."
    )
    empty_rows: Literal["skip", "keep"] | None = Field(
        None,
        description="Whether a line that holds only delimiters is left out, or is a row of blanks.",
    )
    sheet: str | None = Field(None, max_length=100, description="The name of an Excel sheet.")
    missing: Words | None = Field(
        None,
        description=(
            "More texts that mean a missing cell, beside the usual `NA`, `n/a`, `?` and the like. "
            "An empty list keeps all of the usual ones as levels."
        ),
    )
    not_missing: Words | None = Field(
        None,
        description="Those of the usual texts for a missing cell that are levels in this file.",
    )
    percent: PercentUnit | None = Field(
        None,
        description="Whether 8.9% is 8.9 (`points`, the default for text) or 0.089 (`fraction`).",
    )


NO_FILE_OPTIONS = FileOptions.model_validate({})


@with_config(STRICT)
class ColumnReading(TypedDict):
    """What gave a column's cells their values in a fit, whether declared or inferred."""

    decimal: NotRequired[DecimalMark | None]
    """The decimal mark. It settles a cell such as 1.250 where the new table shows no mark."""
    percent: NotRequired[PercentUnit | None]
    """Whether 8.9% is 8.9 or 0.089. Without it, the fit saw no percentages in the column."""
    missing: NotRequired[Annotated[list[str], Field(max_length=200)] | None]
    """The texts that meant a missing cell, in lower case."""


class TableOptions(BaseModel):
    """The fields, other than `data`, of every request that holds a table."""

    model_config = ConfigDict(strict=True, extra="forbid")

    file: FileOptions = Field(
        default_factory=lambda: NO_FILE_OPTIONS, description="Settles what is ambiguous in a file."
    )


class ColumnsRequest(TableOptions):
    """A table whose columns are to be described."""

    data: TableData


class ColumnProblem(TypedDict):
    """Why a column cannot be used as it stands."""

    code: Annotated[str, Field(description="The code of the error that a fit would give.")]
    detail: Annotated[str, Field(description="The cause, and what to change.")]
    rows: Annotated[list[int], Field(description="The first rows at fault.")]


class ColumnSummary(TypedDict):
    """One column, as a fit would read it."""

    name: str
    kind: Annotated[
        Literal["numeric", "categorical", "ambiguous"],
        Field(description="The type that a fit gives it; `ambiguous` comes with a `problem`."),
    ]
    problem: NotRequired[ColumnProblem]
    missing: NotRequired[Annotated[int, Field(description="Cells with no value.")]]
    distinct: NotRequired[Annotated[int, Field(description="Distinct values, missing apart.")]]
    minimum: NotRequired[Annotated[float, Field(description="The least number.")]]
    maximum: NotRequired[Annotated[float, Field(description="The greatest number.")]]
    whole_numbers: NotRequired[
        Annotated[bool, Field(description="Whether the numbers are all whole, as codes are.")]
    ]
    levels: NotRequired[
        Annotated[list[str], Field(description="The values, commonest first, if at most 1,000.")]
    ]


class LineRun(TypedDict):
    """From this row to the next run, the rows are on consecutive lines of the file."""

    row: Annotated[int, Field(description="The first row of the run, counted from 0.")]
    line: Annotated[int, Field(description="Its line as a spreadsheet shows it, counted from 1.")]


class ColumnsResponse(TypedDict):
    """The shape of a table."""

    rows: Annotated[int, Field(description="Rows of data.")]
    columns: list[ColumnSummary]
    lines: NotRequired[
        Annotated[list[LineRun], Field(description="Where the rows are in a CSV or a sheet.")]
    ]
    sheet: NotRequired[Annotated[str, Field(description="The sheet that was read.")]]
    sheets: NotRequired[Annotated[list[str], Field(description="Every sheet of the workbook.")]]
