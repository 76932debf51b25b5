"""The table in a request, the options for reading a file, and the description of its columns."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from typing_extensions import TypedDict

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
            "examples": [{"income": [41000, 52000], "repaid": [0, 1]}],
        }
    ),
]


class FileOptions(BaseModel):
    """How to read the table. Each field is needed only when an error asks for it."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    delimiter: str | None = Field(
        None, pattern=r"^[\t !#-/:-@^|~]$", description="The character between a CSV's cells."
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark of numbers written as text: `1.5` or `1,5`."
    )
    encoding: str | None = Field(
        None, max_length=40, description="A CSV's text encoding.", examples=["windows-1252"]
    )
    header_row: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="The line of the column names, counted from 1 as a spreadsheet shows it.",
    )
    footer_rows: int | None = Field(
        None, ge=0, le=1000, description="How many rows of totals or notes to leave off the end."
    )
    sheet: str | None = Field(None, max_length=100, description="The name of an Excel sheet.")
    missing: list[str] | None = Field(
        None,
        max_length=100,
        description=(
            "The texts that mean a missing cell. Among levels they replace the usual `NA`, `n/a`, "
            "`?` and the like, so `[]` keeps those as levels. Among numbers they add to them."
        ),
        examples=[["NA", "unknown"]],
    )
    percent: Literal["points", "fraction"] | None = Field(
        None,
        description="Whether 8.9% is 8.9 (`points`, the default for text) or 0.089 (`fraction`).",
    )


NO_FILE_OPTIONS = FileOptions.model_validate({})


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
    levels: NotRequired[
        Annotated[list[str], Field(description="The values, commonest first, if they are few.")]
    ]


class ColumnsResponse(TypedDict):
    """The shape of a table."""

    rows: Annotated[int, Field(description="Rows of data.")]
    columns: list[ColumnSummary]
