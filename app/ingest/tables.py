"""Tables of readings, in text or in a workbook, read a bounded part at a time."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import chain, islice
from typing import IO

import numpy as np
from bs4.dammit import UnicodeDammit

from app import times
from app.ingest import layouts
from app.ingest.clock import Clock
from app.ingest.layouts import HEADER_ROWS, Layout
from app.ingest.numerals import Numerals
from app.ingest.upload import Rejections, Upload, require_few
from app.problems import Invalid
from app.readings.values import Values
from models.sensors import with_unit
from models.structure import Structure

PART_CELLS = 250_000
MAX_LINE = 2**20
_NO_HEADER = (
    f"no header in the first {HEADER_ROWS} rows: expected a column called time and one for each "
    "sensor, separated by commas, semicolons or tabs"
)

Numbered = tuple[int, list[str]]


def _timed(
    rows: list[Numbered], layout: Layout, clock: Clock, rejections: Rejections
) -> tuple[list[Numbered], list[int]]:
    texts = [" ".join([row[column].strip() for column in layout.time]) for _, row in rows]
    clock.learn_order(texts)
    kept, stamps = [], []
    for (line, row), text in zip(rows, texts, strict=True):
        try:
            stamps.append(clock.read(text))
            kept.append((line, row))
        except ValueError as error:
            if [cell.strip() for cell in row[: len(layout.header)]] != layout.header:
                rejections.add(line, None, str(error), len(layout.columns))
    return kept, stamps


def _part(numbered: list[Numbered], layout: Layout, clock: Clock, numerals: Numerals) -> Upload:
    width, columns, rejections, rows = len(layout.header), list(layout.columns), Rejections(), []
    for line, row in numbered:
        if len(row) > width and any(map(str.strip, row[width:])):
            rejections.add(
                line, None, f"the row has {len(row)} cells but the header has {width}", len(columns)
            )
        elif any(map(str.strip, row)):
            rows.append((line, row + [""] * (width - len(row))))
    if layout.clocks:
        sources, origins = np.array([*layout.clocks.values()]).T
        seconds = numerals.read([row[k] for _, row in rows for k in sources], bool).reshape(
            -1, len(columns)
        )
        is_timed = (seconds >= 0) & (seconds < 1e9)
        stamps = origins + np.round(np.where(is_timed, seconds, 0) * times.SECOND).astype(np.int64)
    else:
        rows, each = _timed(rows, layout, clock, rejections)
        stamps, is_timed = np.repeat(np.array(each, np.int64), len(columns)), np.ones(1, bool)
    names, sensors = [*layout.columns.values()], np.tile(np.arange(len(columns)), len(rows))
    if layout.long:
        (sensor, unit), [common] = layout.long, names
        given = [
            with_unit(row[sensor].strip(), common if unit is None else row[unit].strip())
            for _, row in rows
        ]
        unique, sensors = np.unique(given, return_inverse=True)
        names = unique.tolist()
        require_few(len(names))
    cells, lines = (
        [row[column] for _, row in rows for column in columns],
        [line for line, _ in rows],
    )

    def reject(entry: int) -> None:
        reason = f"{cells[entry][:40]!r} is not a number"
        rejections.add(lines[entry // len(columns)], names[sensors[entry]], reason)

    numbers = numerals.read(cells, reject)
    numbers[np.isin(numbers, layout.no_value) | ~is_timed.ravel()] = np.nan
    values = Values(names, stamps.ravel(), sensors.astype(np.uint16), numbers)
    return Upload.of(values, np.repeat(np.array(lines, np.intp), len(columns)), rejections)


def _parts(rows: Iterable[Numbered], layout: Layout, clock: Clock) -> Iterator[Upload]:
    require_few(len(layout.header))
    if layout.is_utc:
        clock.zone = UTC
    data, numerals = islice(rows, layout.first_row, None), Numerals()
    while layout.columns and (part := list(islice(data, PART_CELLS // len(layout.header)))):
        yield _part(part, layout, clock, numerals)


def from_rows(rows: Iterator[list[str]], structure: Structure, clock: Clock) -> Iterator[Upload]:
    head = [[cell.strip() for cell in row] for row in islice(rows, HEADER_ROWS)]
    if (layout := layouts.find(head, structure)) is None:
        raise Invalid(_NO_HEADER)
    return _parts(enumerate(chain(head, rows), 1), layout, clock)


def from_text(file: IO[bytes], structure: Structure, clock: Clock) -> Iterator[Upload]:
    # Cut at a line's end, so as not to cut a character.
    start = file.read(2**16) + file.readline(MAX_LINE)
    encoding = UnicodeDammit(start, user_encodings=["utf-8-sig", "cp1252"]).original_encoding
    file.seek(0)
    text = io.TextIOWrapper(file, encoding or "utf-8", "replace", newline="")
    lines = iter(lambda: text.readline(MAX_LINE), "")
    head = [line.lstrip("\ufeff") for line in islice(lines, HEADER_ROWS)]

    def reader(source: Iterable[str], separator: str) -> Iterator[list[str]]:
        return csv.reader(source, delimiter=separator, skipinitialspace=True)

    try:
        is_catman = bool(head) and head[0].startswith("HBM_CATMAN")
        separators = [
            chr(int(line[10:])) for line in head if is_catman and line.startswith("SEPARATOR:")
        ]
        found = {
            separator: layouts.find(
                [[cell.strip() for cell in next(reader([line], separator), [])] for line in head],
                structure,
            )
            for separator in separators or ",;\t|"
        }
        if (layout := layouts.best([*found.values()])) is None:
            raise Invalid(_NO_HEADER)
        separator = next(each for each in found if found[each] is layout)
        # The header's lines are skipped unread: a title may hold a lone quote.
        body = chain(["\n"] * layout.first_row, head[layout.first_row :], lines)
        yield from _parts(enumerate(reader(body, separator), 1), layout, clock)
    except (csv.Error, ValueError) as error:
        raise Invalid(f"the file is not a readable table: {error}") from None
    finally:
        text.detach()
