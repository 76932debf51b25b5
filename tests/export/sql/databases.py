"""The databases that the exported query is tested in, each behind the same two calls."""

import math
import os
import sqlite3
import tempfile
from dataclasses import dataclass
from typing import Any

import pytest

# The column types that the tests ask for, in the order of each database's `types`.
KINDS = ("text", "boolean", "integer", "double", "single", "decimal")


@dataclass
class Database:
    """A connection of Python's database API, and how this database spells things."""

    dialect: str
    connection: Any
    types: tuple[str, ...]
    mark: str = "?"
    name_quote: str = '"'
    stores_nan: bool = True

    def quote(self, name):
        mark = self.name_quote
        return mark + name.replace(mark, 2 * mark) + mark

    def load(self, table, data, kinds):
        """Replace a table with `data`, whose columns have the types named in `kinds`."""
        types = dict(zip(KINDS, self.types, strict=True))
        columns = ", ".join(f"{self.quote(name)} {types[kinds[name]]}" for name in data)
        self.query(f"DROP TABLE IF EXISTS {self.quote(table)}")
        self.query(f"CREATE TABLE {self.quote(table)} ({columns})")
        rows = list(zip(*data.values(), strict=True))
        marks = ", ".join([f"({', '.join([self.mark] * len(data))})"] * len(rows))
        cells = [self._storable(cell) for row in rows for cell in row]
        self.query(f"INSERT INTO {self.quote(table)} VALUES {marks}", cells)

    def _storable(self, cell):
        return None if not self.stores_nan and cell in (math.nan, math.inf, -math.inf) else cell

    def query(self, sql, *parameters):
        """The names of the result's columns, and its rows."""
        cursor = self.connection.cursor()
        cursor.execute(sql, *parameters)
        if not cursor.description:
            return [], []
        return [entry[0] for entry in cursor.description], cursor.fetchall()

    def close(self):
        self.connection.close()


class Spark:
    """Databricks runs Spark SQL. Tables are Parquet files, as they would be there."""

    dialect = "databricks"

    def __init__(self):
        from pyspark.sql import SparkSession

        self._folder = tempfile.TemporaryDirectory()
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": self._folder.name,
        }
        self._session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

    def load(self, table, data, kinds):
        import polars as pl

        dtypes = (pl.String, pl.Boolean, pl.Int64, pl.Float64, pl.Float32, pl.Decimal(20, 4))
        types = dict(zip(KINDS, dtypes, strict=True))
        schema = {name: types[kinds[name]] for name in data}
        path = f"{tempfile.mkdtemp(dir=self._folder.name)}/table.parquet"
        pl.DataFrame(data, schema, strict=False).write_parquet(path)
        self._session.read.parquet(path).createOrReplaceTempView(f"`{table}`")

    def query(self, sql):
        result = self._session.sql(sql)
        return result.columns, [tuple(row) for row in result.collect()]

    def close(self):
        self._session.stop()
        self._folder.cleanup()


def _sqlite():
    types = ("TEXT", "BOOLEAN", "INTEGER", "REAL", "REAL", "NUMERIC")
    return Database("sqlite", sqlite3.connect(":memory:"), types)


def _duckdb():
    import duckdb

    types = ("VARCHAR", "BOOLEAN", "BIGINT", "DOUBLE", "REAL", "DECIMAL(20, 4)")
    return Database("duckdb", duckdb.connect(config={"threads": 1}), types)


def _postgres():
    if not (address := os.environ.get("TEST_POSTGRES_DSN")):
        pytest.skip("set TEST_POSTGRES_DSN to test against PostgreSQL")
    import psycopg

    connection = psycopg.connect(address, autocommit=True)
    connection.execute("SET search_path = pg_temp")  # Tables then vanish with the connection.
    types = ("TEXT", "BOOLEAN", "BIGINT", "DOUBLE PRECISION", "REAL", "NUMERIC(20, 4)")
    return Database("postgres", connection, types, mark="%s")


def connect_mysql(socket):
    import pymysql

    connection = pymysql.connect(unix_socket=socket, user="root", autocommit=True)
    connection.query("CREATE DATABASE IF NOT EXISTS test")
    connection.select_db("test")
    types = ("TEXT", "BOOLEAN", "BIGINT", "DOUBLE", "FLOAT", "DECIMAL(20, 4)")
    return Database("mysql", connection, types, mark="%s", name_quote="`", stores_nan=False)


def connect_trino(port):
    import trino

    connection = trino.dbapi.connect(
        "127.0.0.1", int(port), user="test", catalog="memory", schema="default"
    )
    types = ("VARCHAR", "BOOLEAN", "BIGINT", "DOUBLE", "REAL", "DECIMAL(20, 4)")
    return Database("trino", connection, types)


USUAL = ["sqlite", "duckdb", "postgres"]
CONNECT = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mysql": lambda: connect_mysql(os.environ["TEST_MYSQL_SOCKET"]),
    "spark": Spark,
    "trino": lambda: connect_trino(os.environ["TEST_TRINO_PORT"]),
}
