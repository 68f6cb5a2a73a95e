"""Find what a table's columns mean, from its header and the rows below it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from app.ingest import tags
from app.ingest.dates import Zone
from app.ingest.formats import headings
from app.ingest.formats.headings import Timing
from app.ingest.upload import MAX_NAMES, require_few
from app.problems import Invalid
from app.readings.export import unescaped
from app.readings.marks import CAMPBELL_NO_VALUE, NO_VALUE
from models import units
from models.labels import Label, split_unit
from models.structure import Structure

HEADER_ROWS = 200
BELOW = 12
"""Rows under a header that are looked at."""
_COUNTER = re.compile(r"#|id|no\.?|nr\.?|index|row|line|record|sample|scan|seq|unnamed: 0", re.I)
_NUMBER = re.compile(r"[+−-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?")
_TITLE_ZONE = re.compile(r"\W*(?:time ?zone|zeitzone)\W*?[:=\s]\s*(.+)", re.I)
Cells = Sequence[Sequence[str]]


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
    """That the header takes, with its units."""
    header: list[str]
    groups: list[Group]
    tags: dict[int, str] = field(default_factory=dict)
    """In a long table: the columns that say whose each row is."""
    is_declared: bool = True
    is_toa5: bool = False
    unread: list[str] = field(default_factory=list)

    @property
    def marks(self) -> tuple[int, ...]:
        return NO_VALUE + CAMPBELL_NO_VALUE * self.is_toa5

    @property
    def values(self) -> int:
        """In a row."""
        return sum(len(group.columns) for group in self.groups)


def is_number(cell: str) -> bool:
    return len(cell) < 50 and _NUMBER.fullmatch(cell.strip()) is not None


def _cell(row: Sequence[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def _toa5(rows: Cells) -> Layout:
    filled = [k for k, row in enumerate(rows[:BELOW]) if any(map(str.strip, row))][:4]
    names = [cell.strip() for cell in rows[filled[1]]] if len(filled) == 4 else []
    require_few(len(names) - 2)
    time = next((k for k, name in enumerate(names) if name.upper() == "TIMESTAMP"), None)
    if time is None:
        raise Invalid("a TOA5 file needs its four header rows and a TIMESTAMP column")
    stated, kinds = rows[filled[2]], rows[filled[3]]
    columns = {
        k: Label(name, _cell(stated, k))
        for k, name in enumerate(names)
        if k != time
        and name.upper() not in ("RECORD", "")
        and _cell(kinds, k) not in ("TMn", "TMx")  # The times of extremes.
    }
    return Layout(filled[-1] + 1, names, [Group(Timing([time]), columns)], is_toa5=True)


def _units_row(below: Cells, timing: Timing, columns: list[int]) -> tuple[int, Sequence[str]]:
    """How many rows above the data still belong to the header, and the one of units if any."""
    for index, row in enumerate(below[:4]):
        cells = [_cell(row, column).strip("[]()") for column in columns]
        if re.search(r"\d{4}|^\d", _cell(row, timing.columns[0])) or any(map(is_number, cells)):
            break
        if any(cell and (units.is_unit(cell) or units.is_raw(cell[:40])) for cell in cells):
            return index + 1, row
    return 0, ()


def _tag_columns(
    names: dict[int, str], below: Cells, structure: Structure
) -> tuple[dict[int, str], int | None]:
    """The columns that tell rows apart, and the one column of values if that is all there is."""

    def share(column: int, test: Callable[[str], object]) -> float:
        cells = [cell for row in below if (cell := _cell(row, column))]
        return sum(map(bool, map(test, cells))) / max(len(cells), 1)

    def counts_rows(column: int) -> bool:
        cells = [_cell(row, column) for row in below if any(row)]
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
        return len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))

    value = next((k for k, name in names.items() if tags.VALUE.fullmatch(name)), None)
    found = {k: name for k, name in names.items() if tags.DEVICE.fullmatch(name)}
    ranks = {
        k: next((rank for rank, each in enumerate(tags.NAMING) if each.fullmatch(name)), 3)
        for k, name in names.items()
        if k != value and not tags.UNIT.fullmatch(name)
    }
    declared = {k: share(k, structure.sensor_named) > 0.3 and not counts_rows(k) for k in ranks}
    naming = [
        k
        for k, rank in ranks.items()
        if rank == 0
        or (value is not None and (rank == 1 or (rank == 2 and not counts_rows(k))))
        or ((value is not None or rank < 3) and declared[k] and share(k, is_number) < 0.5)
    ]
    if naming:
        found[min(naming, key=lambda k: (not declared[k], ranks[k]))] = "sensor"
    for k, name in names.items() if naming or value is not None else ():
        if k not in found and (tags.UNIT.fullmatch(name) or share(k, units.is_unit) > 0.5):
            found[k] = "unit"
            break
    return found, value if naming else None


def _headed(rows: Cells, structure: Structure) -> Layout | None:
    """The layout if the first row is a header."""
    if rows[0] and rows[0][0].strip() == "TOA5":
        return _toa5(rows)
    if not headings.WORDS.search("\n".join(rows[0][: MAX_NAMES + 10])):
        return None
    cells = [unescaped(cell.strip()) for cell in rows[0][: MAX_NAMES + 10]]
    own = [structure.match(Label(cell)) is not None for cell in cells]
    timings = headings.timings(["" if is_own else c for c, is_own in zip(cells, own, strict=True)])
    timed = {column for timing in timings for column in timing.columns}
    if not timings or sum(map(bool, cells)) == len(timed):
        return None
    return _described(cells, timings, rows[1:BELOW], structure)


def _described(
    cells: list[str], timings: list[Timing], below: Cells, structure: Structure
) -> Layout:
    require_few(len(cells) - 3)
    timed = {column for timing in timings for column in timing.columns}
    others = [k for k, cell in enumerate(cells) if cell and k not in timed]
    declared = {k for k in others if structure.match(Label(cells[k]))}
    taken, stated = _units_row(below, timings[0], others)
    free = {k: split_unit(cells[k])[0] for k in others if k not in declared}
    tagged, value = _tag_columns(free, below[taken:], structure)
    idle = {k for k in free if headings.is_time(cells[k]) or _COUNTER.fullmatch(cells[k])}
    unread = [k for k in others if value not in (None, k) and k not in {*tagged, *idle}]
    columns = [k for k in others if k not in {*tagged, *idle, *unread}]
    groups = [Group(t.noting(_cell(stated, t.columns[-1])), {}) for t in timings]
    is_time_first = not columns or min(timed) < columns[0]
    for column in columns:
        starts = [group for group in groups if (group.timing.columns[0] < column) == is_time_first]
        group = (starts or groups)[-is_time_first]
        group.columns[column] = Label(cells[column], _cell(stated, column).strip("[]()"))
    is_declared = bool(declared) or value is not None
    return Layout(1 + taken, cells, groups, tagged, is_declared, unread=[cells[k] for k in unread])


def rank(layout: Layout) -> tuple[bool, int]:
    """A header that names a declared sensor is the likeliest, and then the widest."""
    return layout.is_declared, 0 if layout.is_declared else layout.values


def _time_heading(layout: Layout) -> str:
    return layout.header[layout.groups[0].timing.columns[0]].casefold()


def _in_zone(layout: Layout, zone: Zone) -> Layout:
    """Where its headings name none."""
    groups = [
        replace(group, timing=replace(group.timing, zone=group.timing.zone or zone))
        for group in layout.groups
    ]
    return replace(layout, groups=groups)


def find(rows: Cells, structure: Structure) -> tuple[int, Layout] | None:
    """The table's first header, and the index of its row."""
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
    for match in filter(None, (_TITLE_ZONE.match(" ".join(row[:3])[:100]) for row in rows[:index])):
        layout = _in_zone(layout, Timing([]).noting(match[1]).zone)
    return index, layout


def _has_data(cells: Sequence[str], known: set[str]) -> bool:
    return any(
        cell not in known and re.match(r"\s*[+−-]?\.?\d[\d.,:/ TZ+-]*$", cell) for cell in cells
    )


def following(rows: Cells, layout: Layout, structure: Structure) -> Layout | None:
    """The layout from here on, if the first of these rows is another header."""
    cells, known = [cell.strip() for cell in rows[0]], set(layout.header) - {""}
    if cells[0] == "TOA5":
        return _toa5(rows)
    if _has_data(cells, known):
        return None
    if (new := _headed(rows, structure)) is None:
        # Its time heading is misspelt, but the rows below are surely not in the old order.
        timings = [group.timing for group in layout.groups]
        is_header = len(known.intersection(cells)) >= min(layout.values, 2)
        return _described(cells, timings, rows[1:BELOW], structure) if is_header else None
    is_related = new.is_declared or known.intersection(cells)
    zone = layout.groups[0].timing.zone if _time_heading(new) == _time_heading(layout) else None
    return _in_zone(new, zone) if is_related else None
