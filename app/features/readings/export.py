"""Whole periods as CSV or Parquet, a column for each sensor, in bounded memory."""

import io
from collections.abc import Iterator

from app.features.readings.selection import Selection
from app.spreadsheets import csv_header, csv_rows
from models.arrays import Array

PART_CELLS = 500_000  # Written at once. By judgement: overhead against memory.


def _tables(selection: Selection) -> Iterator[tuple[Array, Array]]:
    """Yield times, and values [sensor, time]."""
    for values in selection.values():
        cells = (len(values.instants()) - 1) * len(selection.columns)
        for part in values.split(max(len(values) * PART_CELLS // max(cells, 1), 1)):
            times, table = part.table(selection.columns)
            yield times.astype("datetime64[us]"), table


def as_csv(selection: Selection) -> Iterator[bytes]:
    yield csv_header(["time", *selection.columns])
    for stamps, table in _tables(selection):
        texts = stamps.astype("S26").tolist()
        yield b"\n".join(map(b"Z,".join, zip(texts, csv_rows(table), strict=True))) + b"\n"


def as_parquet(selection: Selection) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    columns = ((name, pa.float64()) for name in selection.columns)
    schema, sink = pa.schema([("time", pa.timestamp("us", "UTC")), *columns]), io.BytesIO()

    def drained() -> bytes:
        data = sink.getvalue()
        sink.seek(0)
        sink.truncate()
        return data

    with ParquetWriter(sink, schema, compression="zstd", use_dictionary=False) as writer:
        batches: list[pa.RecordBatch] = []
        for stamps, table in _tables(selection):
            arrays = [pa.array(column, from_pandas=True) for column in table]
            batches.append(pa.record_batch([pa.array(stamps, schema.types[0]), *arrays], schema))
            if sum(map(len, batches)) * len(table) >= PART_CELLS:
                writer.write_table(pa.Table.from_batches(batches))
                batches.clear()
                yield drained()
        writer.write_table(pa.Table.from_batches(batches, schema))
    yield drained()


FORMATS = {"csv": (as_csv, "text/csv"), "parquet": (as_parquet, "application/vnd.apache.parquet")}
