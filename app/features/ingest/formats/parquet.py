"""Parquet tables, such as the service's own export."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import numpy as np

from app.features.ingest.formats import layouts, tables, workbook
from app.features.ingest.upload import PART_VALUES, Context, Upload, require_few
from app.problems import TooLarge
from models.times import EARLIEST, LATEST

# Bytes of one column in one row group, once unpacked. By judgement: usual files, against memory.
_MAX_CHUNK = 64 * 2**20


def _plain_group(schema: Any, context: Context) -> layouts.Group | None:
    """Give the columns of a wide table with only zoned times and numbers, which need no parsing."""
    from pyarrow import types

    found = layouts.find([schema.names], context.structure)
    if not found or found[1].values != len(schema) - 1:
        return None
    [group] = found[1].groups
    time, kinds = schema.types[group.timing.columns[0]], [schema.types[k] for k in group.columns]
    is_numeric = all(types.is_floating(kind) or types.is_integer(kind) for kind in kinds)
    return group if is_numeric and types.is_timestamp(time) and time.tz else None


def _listed(column: Any) -> list[Any]:
    """Python's times end at microseconds."""
    from pyarrow import timestamp, types

    if types.is_timestamp(column.type):
        column = column.cast(timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())


def _upload(batch: Any, group: layouts.Group, first: int, context: Context) -> Upload:
    stamps = batch.column(group.timing.columns[0]).to_numpy(zero_copy_only=False)
    stamps = stamps.astype("datetime64[us]").astype(np.int64)
    table = np.column_stack([batch.column(k).to_numpy(zero_copy_only=False) for k in group.columns])
    width, rows = len(group.columns), first + np.arange(len(stamps))
    untimed = np.flatnonzero((stamps < EARLIEST) | (stamps >= LATEST)).tolist()
    faults = dict.fromkeys(untimed, "the time is missing, or not from 1900 to 2200")
    kept = context.tally.reject_rows(rows, np.full(len(rows), width), faults)
    labels, sensors = [*group.columns.values()], np.tile(np.arange(width), len(rows))
    numbers = table.astype(float).ravel()
    return Upload(labels, stamps.repeat(width), sensors, numbers, rows.repeat(width))[kept]


def read(file: IO[bytes], context: Context) -> Iterator[Upload]:
    from pyarrow.parquet import ParquetFile

    source = ParquetFile(
        file, buffer_size=2**16, pre_buffer=False, thrift_container_size_limit=100_000
    )
    schema, about = source.schema_arrow, source.metadata
    require_few(about.num_columns - 1, context.structure)
    for group in map(about.row_group, range(about.num_row_groups)):
        chunks = map(group.column, range(about.num_columns))
        if any(chunk.total_uncompressed_size > _MAX_CHUNK for chunk in chunks):
            raise TooLarge("its row groups are too large; write it with smaller ones")
    plain, first = _plain_group(schema, context), 1
    size = max((PART_VALUES if plain else PART_VALUES // 10) // max(len(schema), 1), 1)
    batches = source.iter_batches(size, use_threads=False)
    if plain is None:
        rows = (row for batch in batches for row in zip(*map(_listed, batch.columns), strict=True))
        yield from tables.read(workbook.runs(chain([schema.names], rows)), context)
        return
    for batch in batches:
        yield _upload(batch, plain, first, context)
        first += len(batch)
