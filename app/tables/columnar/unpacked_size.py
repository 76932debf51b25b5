"""How large a Parquet or Arrow file is once unpacked, from its metadata alone.

polars does not tell, and pyarrow, which does, would double the size of the image.
The field numbers are those of parquet.thrift, and of Arrow's File.fbs and Message.fbs.
"""

import io
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

MAX_METADATA_BYTES = 32 << 20


class Unpacked(NamedTuple):
    """`values` also counts the items inside nested cells."""

    rows: int
    columns: int
    values: int
    size: int


def _read(file: IO[bytes], offset: int, length: int) -> bytes:
    if not 0 <= length <= MAX_METADATA_BYTES:
        raise ValueError("impossible length")
    file.seek(offset, io.SEEK_END if offset < 0 else io.SEEK_SET)
    return file.read(length)


def _integer(file: IO[bytes], offset: int, length: int) -> int:
    return int.from_bytes(_read(file, offset, length), "little", signed=True)


def measure_parquet(file: IO[bytes]) -> Unpacked:
    """Add up the column chunks that the footer lists."""
    length = _integer(file, -8, 4)
    footer = _thrift(io.BytesIO(_read(file, -8 - length, length)), 12)
    groups = footer[4]
    chunks = [chunk[3] for group in groups for chunk in group[1]]
    return Unpacked(
        rows=max(footer[3], sum(abs(group[3]) for group in groups)),
        columns=footer[2][0][5],
        values=sum(abs(chunk[5]) for chunk in chunks),
        size=sum(abs(chunk[6]) for chunk in chunks),
    )


def _varint(source: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = source.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def _thrift(source: IO[bytes], kind: int) -> Any:
    """Read one value of Thrift's compact protocol. A struct becomes a dict by field number."""
    match kind:
        case 4 | 5 | 6:  # integers, in zigzag form
            value = _varint(source)
            return (value >> 1) ^ -(value & 1)
        case 1 | 2 | 3:  # a boolean in a list, or a byte
            return source.read(1)[0]
        case 7 | 8:  # a double, or text
            return source.read(8 if kind == 7 else _varint(source))[0:]
        case 9:  # a list
            count, item = divmod(source.read(1)[0], 16)
            count = _varint(source) if count == 15 else count
            if count > MAX_METADATA_BYTES:
                raise ValueError("impossible length")
            return [_thrift(source, item) for _ in range(count)]
        case 12:  # a struct
            fields, number = {}, 0
            while header := source.read(1)[0]:
                step, kind = divmod(header, 16)
                number = number + step if step else _thrift(source, 4)
                fields[number] = kind == 1 if kind in (1, 2) else _thrift(source, kind)
            return fields
    raise ValueError("unknown type")


class _Flatbuffer(NamedTuple):
    """A table in a FlatBuffers message."""

    data: bytes
    start: int = 0

    def _at(self, layout: str, offset: int) -> int:
        return int(struct.unpack_from("<" + layout, self.data, offset)[0])

    def _field(self, number: int) -> int:
        vtable = self.start - self._at("i", self.start)
        slot = 4 + 2 * number
        offset = self._at("H", vtable + slot) if slot < self._at("H", vtable) else 0
        return offset and self.start + offset

    def root(self) -> "_Flatbuffer":
        return _Flatbuffer(self.data, self._at("I", 0))

    def scalar(self, number: int, layout: str) -> int:
        return (field := self._field(number)) and self._at(layout, field)

    def table(self, number: int) -> "_Flatbuffer":
        field = self._field(number)
        return _Flatbuffer(self.data, field and field + self._at("I", field))

    def structs(self, number: int, layout: str) -> list[tuple[int, ...]]:
        if not (vector := self.table(number).start):
            return []
        end = vector + 4 + self._at("I", vector) * struct.calcsize("<" + layout)
        return list(struct.iter_unpack("<" + layout, self.data[vector + 4 : end]))


def _message(file: IO[bytes], offset: int) -> tuple[_Flatbuffer, int]:
    """Return a message and the offset of its body."""
    length = _integer(file, offset + 4, 4)
    return _Flatbuffer(_read(file, offset + 8, length)).root(), offset + 8 + length


def _stream_offsets(file: IO[bytes]) -> Iterator[int]:
    offset = 0
    while _integer(file, offset + 4, 4):
        yield offset
        message, body = _message(file, offset)
        offset = body + message.scalar(3, "Q")


def _file_offsets(file: IO[bytes]) -> Iterator[int]:
    length = _integer(file, -10, 4)
    footer = _Flatbuffer(_read(file, -10 - length, length)).root()
    return (block[0] for number in (2, 3) for block in footer.structs(number, "QqQ"))


def measure_arrow(file: IO[bytes], is_stream: bool) -> Unpacked:
    """Add up the buffers of every batch. A compressed one starts with its unpacked length."""
    dictionary_batch, record_batch = 2, 3
    rows = columns = values = size = 0
    for offset in _stream_offsets(file) if is_stream else _file_offsets(file):
        message, body = _message(file, offset)
        kind, batch = message.scalar(1, "B"), message.table(2)
        if kind == dictionary_batch:
            batch = batch.table(1)
        elif kind == record_batch:
            rows += batch.scalar(0, "Q")
            columns = max(columns, len(batch.structs(1, "QQ")))
        else:
            continue
        values += sum(length for length, _ in batch.structs(1, "QQ"))
        compressed = bool(batch.table(3).start)
        for start, length in batch.structs(2, "QQ"):
            size += max(length, _integer(file, body + start, 8) if compressed and length else 0)
    return Unpacked(rows, columns, values, size)
