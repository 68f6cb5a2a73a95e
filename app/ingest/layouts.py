"""Find what a table's columns mean, from its first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from app import times
from app.problems import Invalid
from models.sensors import is_unit, split_unit, with_unit
from models.structure import Structure

HEADER_ROWS = 60
NO_VALUE = (-7999, -9999, -99_999, -1_000_000)
"""What loggers write where they have no value."""
_CAMPBELL_NO_VALUE = (7999, 6999, -6999)

_TIME = re.compile(
    r"(date|datum)?[ _/-]?(time|timestamp|zeit|zeitstempel|uhrzeit)([ _]?utc)?|date|datum|ts", re.I
)
_DATE = re.compile("date|datum", re.I)
_SENSOR = re.compile(r"(sensor|channel)([ _]?(id|name))?|name|id|tag|variable|field", re.I)
_VALUE = re.compile("value|reading|wert", re.I)


@dataclass(frozen=True)
class Layout:
    first_row: int
    """The number of rows before the data."""
    header: list[str]
    time: list[int]
    """One column, or those of the date and of the time of day."""
    columns: dict[int, str]
    """The name of each column of values, with its unit if it has one."""
    is_declared: bool = True
    is_utc: bool = False
    no_value: tuple[int, ...] = NO_VALUE
    long: tuple[int, int | None] | None = None
    """With one value a row: the columns of its sensor and its unit."""
    clocks: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For catman: each column's own column of seconds, and the time that those count from."""


def _toa5(rows: Sequence[list[str]]) -> Layout:
    if len(rows) < 4 or "TIMESTAMP" not in rows[1]:
        raise Invalid("a TOA5 file needs its four header rows and a TIMESTAMP column")
    _, names, units, kinds = rows[:4]
    described = enumerate(
        zip(names, units + [""] * len(names), kinds + [""] * len(names), strict=False)
    )
    columns = {
        column: with_unit(name, unit)
        for column, (name, unit, kind) in described
        if name not in ("TIMESTAMP", "RECORD") and kind not in ("TMn", "TMx")  # times of extremes
    }
    return Layout(
        4, names, [names.index("TIMESTAMP")], columns, no_value=NO_VALUE + _CAMPBELL_NO_VALUE
    )


def _catman(rows: Sequence[list[str]]) -> Layout:
    """Three blocks with an empty row between them: the file's header, the channels', the data."""
    try:
        start = next(k for k, row in enumerate(rows) if len(row) > 1 and any(row))
        origin = next(k for k, row in enumerate(rows) if row and row[0].startswith("T0"))
        data = next(k for k in range(origin, len(rows)) if not any(rows[k])) + 1
        names, units = rows[start : start + 2]
        columns, clocks, clock = {}, {}, None
        for column, (name, unit) in enumerate(zip(names, units, strict=False)):
            if unit == "s" and re.match("zeit|time", name, re.I):
                zero = datetime.strptime(
                    rows[origin][column].partition("=")[2].strip(), "%d.%m.%Y %H:%M:%S"
                )
                clock = column, times.to_micros(zero.replace(tzinfo=UTC))
            elif name:
                assert clock is not None
                columns[column], clocks[column] = with_unit(name, unit), clock
    except (StopIteration, ValueError, IndexError, AssertionError):
        raise Invalid(
            "a catman file needs its full header, with T0, and a time channel first"
        ) from None
    return Layout(data, names, [], columns, clocks=clocks)


def _matching(pattern: re.Pattern[str], names: list[str]) -> list[int]:
    return [column for column, name in enumerate(names) if pattern.fullmatch(name)]


def _headed(rows: Sequence[list[str]], index: int, structure: Structure) -> Layout | None:
    """The layout if this row is a header."""
    cells = rows[index]
    names = [split_unit(cell)[0] for cell in cells]
    dates, clocks = _matching(_DATE, names), _matching(_TIME, names)
    time = dates[:1] + [column for column in clocks if column not in dates][:1]
    if not time or sum(map(bool, cells)) == len(time):
        return None
    is_utc = "utc" in cells[time[-1]].casefold()
    sensor, value = _matching(_SENSOR, names), _matching(_VALUE, names)
    if sensor and value:
        unit = next(
            (column for column, name in enumerate(names) if name.casefold() == "unit"), None
        )
        columns = {value[0]: split_unit(cells[value[0]])[1] or ""}
        return Layout(index + 1, cells, time, columns, is_utc=is_utc, long=(sensor[0], unit))
    columns = {column: cell for column, cell in enumerate(cells) if cell and column not in time}
    below = dict(enumerate(rows[index + 1] if index + 1 < len(rows) else []))
    has_units = any(is_unit(below.get(column, "").strip("[]()")) for column in columns)
    if has_units:
        columns = {
            k: with_unit(name, below.get(k, "").strip("[]()")) for k, name in columns.items()
        }
    declared = any(map(structure.sensor_named, cells + names))
    return Layout(index + 1 + has_units, cells, time, columns, declared, is_utc)


def find(rows: Sequence[list[str]], structure: Structure) -> Layout | None:
    """The first header that names a declared sensor, or else the widest."""
    mark = rows[0][0] if rows and rows[0] else ""
    if mark == "TOA5":
        return _toa5(rows)
    if mark.startswith("HBM_CATMAN"):
        return _catman(rows) if any(len(row) > 1 for row in rows) else None
    return best([_headed(rows, index, structure) for index in range(len(rows))])


def best(layouts: list[Layout | None]) -> Layout | None:
    def rank(layout: Layout) -> tuple[bool, int]:
        return layout.is_declared, 0 if layout.is_declared else len(layout.columns)

    return max(filter(None, layouts), key=rank, default=None)
