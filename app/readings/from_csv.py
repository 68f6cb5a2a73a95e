"""Readings as CSV: a time column and one column for each sensor."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
from bs4.dammit import UnicodeDammit

from app.problems import Invalid
from app.readings.clock import Clock, DateOrder
from app.readings.numerals import read_numbers
from app.readings.upload import Rejections, Upload, require_few
from app.readings.values import Values
from models.sensors import Sensor
from models.structure import Structure

HEADER_LINES = 50
_TIME = re.compile(r"(date|datum)?[ _/-]?(time|timestamp|zeit)|date|datum|ts", re.IGNORECASE)
_DATE = re.compile("date|datum", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*?)\s*[(\[](.*)[)\]]")


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    cells: list[str]
    time: list[int]
    """One column, or those of the date and of the time of day."""


def _bare(cell: str) -> tuple[str, str | None]:
    """A heading such as `D1 [mm]` as its name and its unit."""
    match = _BRACKETED.fullmatch(cell[:300])
    return (match[1], match[2]) if match else (cell, None)


def _header(text: str, structure: Structure) -> _Header:
    """The first line that names a time column and a declared sensor, or else the widest."""
    candidates = []
    for line, content in enumerate(islice(io.StringIO(text, newline=""), HEADER_LINES), 1):
        for separator in ",;\t|":
            row = next(csv.reader([content], delimiter=separator, skipinitialspace=True), [])
            cells = [cell.strip() for cell in row]
            names = [_bare(cell)[0] for cell in cells]
            declared = any(map(structure.sensor_named, cells + names))
            times = [column for column, name in enumerate(names) if _TIME.fullmatch(name)]
            dates = [column for column in times if _DATE.fullmatch(names[column])]
            times = dates[:1] + [column for column in times if column not in dates][:1]
            if times and len(cells) > len(times):
                rank = declared, 0 if declared else sum(map(bool, cells)), -line
                candidates.append((rank, _Header(line, separator, cells, times)))
        if candidates and candidates[-1][0][0]:
            break
    if not candidates:
        raise Invalid(
            f"no header in the first {HEADER_LINES} lines: expected a column called time and one "
            "for each sensor, separated by commas, semicolons or tabs"
        )
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _column(heading: str, structure: Structure) -> tuple[str, Sensor | None, str | None]:
    """The name to store it under, and its sensor if the heading gives that a unit."""
    name, unit = _bare(heading)
    sensor = None if structure.sensor_named(heading) else structure.sensor_named(name)
    return (sensor.id, sensor, unit) if sensor else (heading, None, None)


def _parse(text: str, structure: Structure, order: DateOrder | None) -> Upload:
    header = _header(text, structure)
    width, rejections = len(header.cells), Rejections()
    require_few(width)
    columns = [c for c, heading in enumerate(header.cells) if heading and c not in header.time]
    lines = islice(io.StringIO(text, newline=""), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    rows = []
    for row in reader:
        line = header.line + reader.line_num
        if not any(map(str.strip, row)):
            continue
        if any(map(str.strip, row[width:])):
            reason = f"the row has {len(row)} cells but the header has {width}"
            rejections.add(line, None, reason, len(columns))
            continue
        row += [""] * (width - len(row))
        time = " ".join(row[column].strip() for column in header.time)
        rows.append((line, time, row))

    clock = Clock.for_texts(structure.timezone, order, (time for _, time, _ in rows))
    places, times = [], []
    cells: list[str] = []
    for line, time, row in rows:
        try:
            times.append(clock.read(time))
        except ValueError as error:
            if [cell.strip() for cell in row[:width]] != header.cells:
                rejections.add(line, None, str(error), len(columns))
            continue
        places.append(line)
        cells += map(row.__getitem__, columns)

    described = [_column(header.cells[column], structure) for column in columns]
    names = [name for name, _, _ in described]

    def reject(entry: int) -> None:
        row, column = divmod(entry, len(columns))
        rejections.add(places[row], names[column], f"{cells[entry][:40]!r} is not a number")

    numbers = read_numbers(cells, reject).reshape(len(places), len(columns))
    for column, (_, sensor, unit) in enumerate(described):
        if sensor and unit:
            numbers[:, column] = sensor.converted(numbers[:, column], unit)
    values = Values(
        names,
        np.repeat(np.array(times, np.int64), len(columns)),
        np.tile(np.arange(len(columns), dtype=np.uint16), len(places)),
        numbers.ravel().astype(np.float64),
    )
    return Upload.of(
        structure, values, np.repeat(np.array(places, np.intp), len(columns)), rejections
    )


def parse(body: bytes, structure: Structure, order: DateOrder | None) -> Upload:
    text = UnicodeDammit(body, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    try:
        return _parse(text, structure, order)
    except csv.Error as error:
        raise Invalid(f"the file is not CSV: {error}") from None
