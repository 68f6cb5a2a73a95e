"""Find what a table's columns mean, from its header and the rows below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from app.features.ingest.dates import Zone
from app.features.ingest.formats import headings
from app.features.ingest.formats.columns import Cells, Columns, cell_at, is_number, unit_likeness
from app.features.ingest.formats.headings import Timing
from app.features.ingest.upload import require_few
from app.problems import Invalid
from app.spreadsheets import unescaped
from app.storage.readings.marks import CAMPBELL_NO_VALUE, NO_VALUE
from models.description.labels import Label
from models.structure import Structure

HEADER_ROWS = 200  # Searched for a header. By judgement: a long title, against the search's time.
BELOW = 12  # Rows looked at under a header. By judgement: its units, and a few rows of data.
_TITLE_ZONE = re.compile(r"(?:time ?zone|zeitzone|utc offset|times (?:are|in))\b(.+)", re.I)
_DATE = re.compile(r"\d+[./-]\d+[./-]\d+")
_HALF_DAY = re.compile(r"am[ /]?pm", re.I)
_HOURS = re.compile(r"hours?|stunde|minutes?", re.I)
_FRACTION = re.compile(r"ms|msec|milli(second)?s?", re.I)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.{0,15}")


class NoTable(Invalid):
    values = 0
    """The numbers that it holds all the same."""


@dataclass(frozen=True)
class Group:
    """Columns of values that share their times."""

    timing: Timing
    columns: dict[int, Label]


@dataclass(frozen=True)
class Layout:
    rows: int
    """The header takes so many, with its units."""
    header: list[str]
    groups: list[Group]
    tags: dict[int, str] = field(default_factory=dict)
    """In a long table: the columns that say whose each row is."""
    is_declared: bool = True
    is_toa5: bool = False
    unread: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(k for k, heading in enumerate(self.header) if heading) + 1

    @property
    def time_column(self) -> int:
        return self.groups[0].timing.columns[0]

    @property
    def marks(self) -> tuple[int, ...]:
        return NO_VALUE + CAMPBELL_NO_VALUE * self.is_toa5

    @property
    def values(self) -> int:
        """Count the values in a row."""
        return sum(len(group.columns) for group in self.groups)


def _toa5(rows: Cells, structure: Structure) -> Layout:
    filled = [k for k, row in enumerate(rows[:BELOW]) if any(map(str.strip, row))][:4]
    names = [cell.strip() for cell in rows[filled[1]]] if len(filled) == 4 else []
    require_few(len(names) - 2, structure)
    time = next((k for k, name in enumerate(names) if name.upper() == "TIMESTAMP"), None)
    if time is None:
        raise Invalid("a TOA5 file needs its four header rows and a TIMESTAMP column")
    stated, kinds = rows[filled[2]], rows[filled[3]]
    columns = {
        k: Label(name, cell_at(stated, k))
        for k, name in enumerate(names)
        if k != time
        and name.upper() not in ("RECORD", "")
        and cell_at(kinds, k) not in ("TMn", "TMx")  # The times of extremes.
    }
    return Layout(filled[-1] + 1, names, [Group(Timing([time]), columns)], is_toa5=True)


def _units_row(
    below: Cells, timing: Timing, names: dict[int, str], structure: Structure
) -> tuple[int, list[str]]:
    """Count the rows above the data that belong to the header; give the likeliest to hold units."""
    best, found = 0.0, (0, list[str]())
    for index, row in enumerate(below[:4]):
        time = cell_at(row, timing.columns[0])
        if re.search(r"\d{4}|^\d", time) or headings.of(time) or _title_zone(row):
            break
        score = unit_likeness(row, names, structure) + (timing.noting(time[:40]) != timing) / 2
        if score > 0 and score >= best:
            cells = ["" if is_number(cell) else cell.strip("[]() ") for cell in row]
            best, found = score, (index + 1, cells)
    return found


def _completed(timing: Timing, free: dict[int, str], below: Cells) -> Timing:
    """A column of bare dates is completed by one of clock times, whatever that is called."""
    days = [row for row in below if _DATE.fullmatch(cell_at(row, timing.columns[0]))]
    for column, heading in free.items():
        is_bare = len(timing.columns) == 1 and len(days) > sum(map(any, below)) / 2
        clocks = sum(bool(_TIME_OF_DAY.fullmatch(cell_at(row, column))) for row in days)
        if (is_bare and clocks > len(days) / 2) or _HALF_DAY.fullmatch(heading):
            timing = replace(timing, columns=[*timing.columns, column])
        elif _FRACTION.fullmatch(heading) or (is_bare and _HOURS.fullmatch(heading)):
            raise Invalid(f"the column {heading!r} is a part of the time; join them in one column")
    return timing


def _headed(rows: Cells, structure: Structure) -> Layout | None:
    """Give the layout if the first row is a header."""
    if rows[0] and rows[0][0].strip() == "TOA5":
        return _toa5(rows, structure)
    # A data frame's index has no heading.
    is_indexed = not cell_at(rows[0], 0) and any(_DATE.match(cell_at(row, 0)) for row in rows[1:2])
    if not (is_indexed or headings.WORDS.search("\n".join(rows[0]))):
        return None
    cells = [unescaped(cell.strip()) for cell in rows[0]]
    free = ["" if structure.match(Label(cell)) else cell for cell in cells]
    timings = headings.timings(free) or [Timing([0])] * (is_indexed and free != cells)
    timed = {column for timing in timings for column in timing.every}
    if not timings or not any(cell for k, cell in enumerate(cells) if k not in timed):
        return None
    return _described(cells, timings, rows[1:BELOW], structure)


def _described(
    cells: list[str], timings: list[Timing], below: Cells, structure: Structure
) -> Layout:
    require_few(len(cells) - 3, structure)
    timed = {column for timing in timings for column in timing.every}
    others = [k for k, cell in enumerate(cells) if cell and k not in timed]
    free = [k for k in others if not structure.match(Label(cells[k]))]
    taken, stated = _units_row(below, timings[0], {k: cells[k] for k in others}, structure)
    timings = [_completed(timings[0], {k: cells[k] for k in free}, below[taken:]), *timings[1:]]
    roles = Columns({k: cells[k] for k in free}, below[taken:], structure)
    idle = {*roles.tags, *timings[0].columns}
    idle |= {k for k in free if headings.is_time(cells[k]) or roles.numbers_rows(k)}
    spare = [k for k in free if k != roles.value and k not in idle]
    unread = [k for k in spare if roles.is_long and roles.is_remark(k)]
    idle.update(unread)
    columns = [k for k in others if k not in idle]
    tagged = roles.tags | roles.unit_beside(columns)
    columns = [k for k in columns if k not in tagged]
    groups = [Group(t.noting(cell_at(stated, t.columns[-1])), {}) for t in timings]
    is_time_first = not columns or min(timed) < columns[0]
    for column in columns:
        starts = [group for group in groups if (group.timing.columns[0] < column) == is_time_first]
        group = (starts or groups)[-is_time_first]
        group.columns[column] = Label(cells[column], cell_at(stated, column))
    is_declared, left = len(free) < len(others) or roles.is_long, [cells[k] for k in unread]
    return Layout(1 + taken, cells, groups, tagged, is_declared, unread=left)


def rank(layout: Layout) -> tuple[bool, int]:
    """A header that names a declared sensor is the likeliest, and then the widest."""
    return layout.is_declared, 0 if layout.is_declared else layout.values


def _time_heading(layout: Layout) -> str:
    return layout.header[layout.time_column].casefold()


def _in_zone(layout: Layout, zone: Zone) -> Layout:
    """Apply a zone wherever the headings name none."""
    groups = [replace(each, timing=replace(each.timing, usual=zone)) for each in layout.groups]
    return replace(layout, groups=groups)


def _title_zone(row: Sequence[str]) -> Zone:
    match = _TITLE_ZONE.search(" ".join(row[:3])[:100])
    return match and Timing([]).noting(match[1]).zone


def find(rows: Cells, structure: Structure) -> tuple[int, Layout] | None:
    """Find the table's first header, and the index of its row."""
    found = []
    for index in range(len(rows)):
        if layout := _headed(rows[index : index + BELOW], structure):
            found.append((index, layout))
            if layout.is_declared:
                break
    if not found:
        return None
    best = max((layout for _, layout in found), key=rank)
    index, layout = next(
        (k, each)
        for k, each in found
        if each is best
        or (_time_heading(each) == _time_heading(best) and not _has_data(each.header, set()))
    )
    if index and layout.rows == 1 and not (layout.is_toa5 or layout.tags):  # Units above the names.
        timings = [group.timing for group in layout.groups]
        above = _described(layout.header, timings, [rows[index - 1]], structure)
        is_alike = len(rows[index - 1]) == len(layout.header) and above.values == layout.values
        layout = replace(layout, groups=above.groups) if above.rows > 1 and is_alike else layout
    return index, _in_zone(layout, next(filter(None, map(_title_zone, rows[:index])), None))


def _has_data(cells: Sequence[str], known: set[str]) -> bool:
    return any(
        cell not in known and re.match(r"\s*([+−-]?\.?\d[\d.,:/ TZ+-]*|N[Aa]N)$", cell)
        for cell in cells
    )


def _numbers_channels(cells: Sequence[str], below: Cells) -> bool:
    """Tell whether these are whole numbers, above readings that are not."""
    numbers = [cell for cell in cells if is_number(cell)]
    readings = [cell.strip() for row in below[:3] for cell in row if is_number(cell)]
    is_whole = bool(numbers) and all(map(str.isdecimal, numbers))
    return is_whole and not all(map(str.isdecimal, readings))


def _continuing(new: Layout, old: Layout) -> Layout:
    """A header that is repeated without its row of units, or its zone, still has them."""
    stated = {label.name: label for group in old.groups for label in group.columns.values()}
    groups = [
        Group(group.timing, {k: stated.get(own.name, own) for k, own in group.columns.items()})
        for group in new.groups
    ]
    timing = old.groups[0].timing
    zone = timing.zone if _time_heading(new) == _time_heading(old) else None
    return _in_zone(replace(new, groups=groups) if new.rows == 1 else new, zone or timing.usual)


def following(rows: Cells, layout: Layout, structure: Structure) -> Layout | None:
    """Give the layout from here on, if the first row is another header or names a zone."""
    cells, known = [cell.strip() for cell in rows[0]], set(layout.header) - {""}
    if cells[0] == "TOA5":
        return _toa5(rows, structure)
    if zone := _title_zone(cells):
        return replace(_in_zone(layout, zone), rows=1)
    if _has_data(cells, known) and not _numbers_channels(cells, rows[1:]):
        return None
    if (new := _headed(rows, structure)) is None:
        # Its time heading is misspelt, but the rows below are surely not in the old order.
        if len(known.intersection(cells)) < max(min(layout.values, 2), 1):
            return None
        new = _described(cells, [group.timing for group in layout.groups], rows[1:], structure)
    has_rows = any(len(row) == len(cells) and _has_data(row, set()) for row in rows[1:5])
    is_header = new.is_declared or known.intersection(cells) or has_rows
    return _continuing(new, layout) if is_header else None
