"""The request for a model as SQL, and its answer."""

from typing import Literal

from pydantic import Field, with_config
from typing_extensions import TypedDict

from app.schemas.base import STRICT, Options
from app.schemas.model import IncomingModel

Dialect = Literal[
    "sqlite", "postgres", "duckdb", "mysql", "bigquery", "snowflake", "databricks", "trino"
]


class SqlRequest(Options):
    """A model document, and the database table that it is to score."""

    model: IncomingModel
    table: str = Field(min_length=1, max_length=1000, examples=["applicants"])
    """The table's name exactly as the database spells it. It is quoted whole, dots included."""
    table_schema: str | None = Field(None, min_length=1, max_length=1000, examples=["lending"])
    """The schema or data set that holds the table, if it is not the default one."""
    dialect: Dialect
    """The database that will run the query."""


@with_config(STRICT)
class SqlResponse(TypedDict):
    """The model as a query."""

    model_id: str
    sql: str
    """A SELECT of the table's columns and `probability`: NULL where the service would refuse."""
