"""Whole periods as CSV or Parquet, a column for each sensor, in bounded memory."""

import csv
import io
import json
from collections.abc import Iterator

import numpy as np
import orjson
from sqlalchemy import Text, cast, select

from app.database import Database
from app.readings import queries
from app.readings.blocks import OF_STRUCTURE, reaching
from app.readings.values import Values
from app.tables import blocks
from models.arrays import Array
from models.structure import Structure

PART_CELLS = 500_000


class Export:
    def __init__(
        self, database: Database, structure_id: str, structure: Structure, start: int, end: int
    ) -> None:
        self._database, self._id, self._structure, self._period = (
            database,
            structure_id,
            structure,
            (start, end),
        )
        query = select(cast(blocks.c.sensors, Text)).where(
            OF_STRUCTURE, reaching(start), blocks.c.first <= end
        )
        with database.read() as connection:
            lists = connection.scalars(query.distinct(), {"id": structure_id})
            stored = {structure.id_of(name) for each in lists for name in json.loads(each)}
        declared = [sensor.id for sensor in structure.sensors if sensor.id in stored]
        self.names = declared + sorted(stored - set(declared))

    def _tables(self) -> Iterator[tuple[Array, Array]]:
        """Times, and values [time, sensor]. No transaction stays open while the client reads."""
        (start, end), size = self._period, max(PART_CELLS // max(len(self.names), 1), 1)
        while True:
            with self._database.read() as connection:
                values = queries.page(
                    connection, self._id, self._structure, start, end, size, PART_CELLS
                )[0]
            if not len(values):
                return
            header = Values(
                self.names, *(np.empty(0, kind) for kind in (np.int64, np.uint16, float))
            )
            values = Values.join([header, values])
            values = values[values.sensors < len(self.names)]
            stamps, rows = np.unique(values.times, return_inverse=True)
            table = np.full((len(stamps), len(self.names)), np.nan)
            table[rows, values.sensors] = values.numbers
            yield stamps.astype("datetime64[us]"), table
            start = int(stamps[-1]) + 1

    def csv(self) -> Iterator[bytes]:
        header = io.StringIO()
        # A spreadsheet would run a name that begins like a formula.
        csv.writer(header, lineterminator="\n").writerow(
            ["time", *("'" * (n[0] in "=+-@") + n for n in self.names)]
        )
        yield header.getvalue().encode()
        for stamps, table in self._tables():
            rows = (
                orjson.dumps(table, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
                .replace(b"null", b"")
                .split(b"],[")
            )
            texts = np.datetime_as_string(stamps, timezone="UTC").astype(bytes).tolist()
            yield b"".join(b"%b,%b\n" % pair for pair in zip(texts, rows, strict=True))

    def parquet(self) -> Iterator[bytes]:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        schema = pa.schema(
            [("time", pa.timestamp("us", "UTC")), *((name, pa.float64()) for name in self.names)]
        )
        sink = io.BytesIO()

        def drained() -> bytes:
            data = sink.getvalue()
            sink.seek(0)
            sink.truncate()
            return data

        with ParquetWriter(sink, schema, compression="zstd") as writer:
            for stamps, table in self._tables():
                columns = [pa.array(column, from_pandas=True) for column in table.T]
                writer.write_table(
                    pa.table([pa.array(stamps, schema.types[0]), *columns], schema=schema)
                )
                yield drained()
        yield drained()
