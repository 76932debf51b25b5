"""The answers that belong to no use case: errors, probes and the list of named models."""

from typing import Literal, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT


@with_config(STRICT)
class Problem(TypedDict):
    """An error, as RFC 9457 describes."""

    title: str
    """The name of the HTTP status."""
    status: int
    code: str
    """A stable name to act on, such as `rank_deficient`."""
    detail: str
    """What went wrong and what to change."""
    columns: NotRequired[list[str]]
    """The first few columns at fault."""
    rows: NotRequired[list[int]]
    """The first few rows at fault, numbered from 0."""
    lines: NotRequired[list[int]]
    """For a CSV or Excel file, the same rows as a spreadsheet numbers them."""
    choices: NotRequired[list[str]]
    """The values that would settle the matter, such as the names of a workbook's sheets."""


@with_config(STRICT)
class Health(TypedDict):
    """The answer to a probe that passed."""

    status: Literal["ok"]


@with_config(STRICT)
class NamedModel(TypedDict):
    """One file in the folder of models, with either its id or its problem."""

    name: str
    """The file's name without `.json`."""
    id: NotRequired[str]
    features: NotRequired[list[str]]
    problem: NotRequired[str]
    """Why the file cannot be used."""


@with_config(STRICT)
class ModelsResponse(TypedDict):
    """The models that can be scored by name."""

    models: list[NamedModel]
