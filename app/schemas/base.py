"""What every schema shares.

Requests are pydantic models. Responses are TypedDicts, which cost nothing to build: pydantic reads
them for the OpenAPI document, and orjson writes them.
"""

from typing import TYPE_CHECKING, Annotated, Any, NotRequired

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

# These hold numpy arrays until they are encoded; orjson writes NaN as null.
if TYPE_CHECKING:
    FloatsOrNulls = NDArray[np.floating[Any]]
    Matrix = NDArray[np.floating[Any]]
    RowNumbers = NDArray[np.intp]
else:
    FloatsOrNulls = list[float | None]
    Matrix = list[list[float]]
    RowNumbers = list[int]

ColumnName = Annotated[str, Field(max_length=1000)]
Probability = Annotated[float, Field(gt=0, lt=1)]
ConfidenceLevel = Annotated[float, Field(gt=0, lt=1)]


class Options(BaseModel):
    """A part of a request: no unknown fields, no coercion, no NaN."""

    model_config = STRICT


def check_increasing(values: list[float] | None) -> list[float] | None:
    if values and values != sorted(set(values)):
        raise ValueError("the values must be in increasing order, each listed once")
    return values


@with_config(STRICT)
class Notice(TypedDict):
    """A warning: the answer stands, but there is something to know before using it."""

    code: str
    """A stable name, such as `separation`."""
    message: str
    """What was found, and what to do about it."""
    columns: NotRequired[list[str]]
    """The first few columns or coefficients concerned."""
    rows: NotRequired[list[int]]
    """The first few rows concerned, numbered from 0."""
