"""A table from Parquet or Arrow. Only the columns in use are unpacked."""

import base64
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from app import budget, spool
from app.tables.columnar.cells import as_column, to_polars
from app.tables.columns import Column
from app.tables.damage import reading
from app.tables.rules import Rules
from app.tables.table import Contents, Table

# With the system's allocator, numpy can use the memory that pyarrow has freed.
pa.set_memory_pool(pa.system_memory_pool())


def read_parquet(file: IO[bytes], rules: Rules) -> Table:
    """Read a Parquet file."""
    with reading("Parquet"):
        parquet = pq.ParquetFile(file, pre_buffer=False, arrow_extensions_enabled=True)
        schema, metadata = parquet.schema_arrow, parquet.metadata
        rules.limits.check_shape(metadata.num_rows, len(schema))
        # Only the schema that Arrow's writers add says that numbers are the codes of categories.
        if written := (metadata.metadata or {}).get(b"ARROW:schema"):
            declared = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
            schema = declared if declared.names == schema.names else schema

    def read(position: int) -> pa.ChunkedArray:
        name = schema.names[position]
        # A name with a dot in it would also select a field of another column.
        return parquet.read([name], use_threads=False)[name]

    return _table("Parquet", schema, metadata.num_rows, read, rules)


def read_arrow(file: IO[bytes], rules: Rules) -> Table:
    """Read an Arrow IPC file, which is also called Feather."""
    return _read_ipc(file, pa.ipc.open_file, rules)


def read_arrow_stream(file: IO[bytes], rules: Rules) -> Table:
    """Read an Arrow IPC stream."""
    return _read_ipc(file, pa.ipc.open_stream, rules)


def _read_ipc(
    file: IO[bytes], open_ipc: Callable[..., pa.RecordBatchReader], rules: Rules
) -> Table:
    with reading("Arrow"):
        content = pa.py_buffer(file.getvalue() if isinstance(file, BytesIO) else spool.mapped(file))
        schema = open_ipc(content).schema

        def read(position: int) -> pa.ChunkedArray:
            options = pa.ipc.IpcReadOptions(included_fields=[position], use_threads=False)
            # A column would keep the memory of its whole batch alive, so it is copied out.
            pieces = [
                pa.concat_arrays(batch.columns)
                for batch in _batches(open_ipc(content, options=options))
            ]
            return pa.chunked_array(pieces, schema.field(position).type)

        # The rows are counted in a column, and one of fixed width is sure to be small.
        fixed = (at for at, field in enumerate(schema) if pa.types.is_primitive(field.type))
        row_count = len(read(next(fixed, 0))) if len(schema) else 0
    return _table("Arrow", schema, row_count, read, rules)


def _batches(reader: pa.RecordBatchReader) -> Iterable[pa.RecordBatch]:
    if isinstance(reader, pa.RecordBatchFileReader):
        return map(reader.get_batch, range(reader.num_record_batches))
    return (batch for batch in reader)


def _table(
    kind: str,
    schema: pa.Schema,
    row_count: int,
    read: Callable[[int], pa.ChunkedArray],
    rules: Rules,
) -> Table:
    names = schema.names
    rules.limits.check_shape(row_count, len(names))
    budget.claim("read", row_count, 1)

    def sent(position: int) -> pl.Series:
        with reading(kind):
            cells = read(position)
            if len(cells) != row_count:
                raise ValueError("the metadata and the data disagree")
            cells.validate(full=True)
            return to_polars(names[position], cells)

    def load(position: int, rules: Rules) -> Column:
        is_coded = pa.types.is_dictionary(schema.field(position).type)
        with reading(kind):
            return as_column(names[position], sent(position), is_coded, rules)

    return Table(Contents(names, row_count, load, sent), rules)
