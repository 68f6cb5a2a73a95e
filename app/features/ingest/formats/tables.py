"""Tables of readings, from text or a workbook, a bounded part at a time."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from app.features.ingest.clock import Faults
from app.features.ingest.formats import layouts
from app.features.ingest.formats.columns import is_number
from app.features.ingest.formats.layouts import BELOW, HEADER_ROWS, Group, Layout, NoTable
from app.features.ingest.numerals import Numerals
from app.features.ingest.tags import VALUE, label_of
from app.features.ingest.upload import PART_VALUES, Context, Upload, require_few
from app.problems import listed
from models.arrays import Array
from models.description.labels import Label, split_unit
from models.structure import Structure

Row = tuple[int, list[str]]
"""A row's cells follow its number in the file."""
Series = Callable[[], Sequence[Hashable]] | None
Timer = Callable[[list[Row], Series], tuple[NDArray[np.int64], Faults]]
NO_HEADER = (
    f"no header in the first {HEADER_ROWS} rows: expected a column called time and one for each "
    "sensor, separated by commas, semicolons or tabs"
)
_HEAD_RUNS = 4  # Joined in search of a header. By judgement: very long rows, against memory.
# By judgement, so many short rows of one length are the writer's habit, and fewer were cut.
_RAGGED = 3


class Broken(list[str]):
    """Holds the cells of a row that cannot be trusted."""

    def __init__(self, cells: Sequence[str], reason: str) -> None:
        super().__init__(cells)
        self.reason = reason


class Aligned(list[str]):
    """Holds the cells of a row that cannot have shifted, as in a workbook."""


def _timer(group: Group, context: Context) -> Timer:
    timing, clock = group.timing, group.timing.clock(context)

    def read(rows: list[Row], series: Series) -> tuple[NDArray[np.int64], Faults]:
        columns = [[row[column].strip() for _, row in rows] for column in timing.every]
        cells = columns[0] if len(columns) == 1 else [*map(timing.joined, *columns, strict=True)]
        found = clock.read(cells, series)
        if clock.counted:
            context.count_from_start(list(group.columns.values()))
        return found

    return read


def _is_filled(row: list[str]) -> bool:
    return bool(row and (row[0].strip() or any(map(str.strip, row))))


class Table:
    """Reads the rows under one header."""

    def __init__(
        self, layout: Layout, context: Context, numerals: Numerals, timers: Sequence[Timer] = ()
    ) -> None:
        self.layout, self._context, self._numerals = layout, context, numerals
        self._timers = timers or [_timer(group, context) for group in layout.groups]
        self._width = layout.width
        # An unnamed first column is a data frame's index.
        self._unnamed = [k for k in range(1, self._width) if not layout.header[k]]
        self._shortened = Counter[int]()
        if layout.unread:
            context.tally.warn(f"these columns were not read: {listed(layout.unread)}")

    def _whole(self, rows: list[Row]) -> list[Row]:
        """Keep the rows whose cells are surely under their headings, with a cell for every one."""
        width, kept = self._width, []
        rows = [each for each in rows if type(each[1]) is Broken or _is_filled(each[1])]
        if all(len(row) == width and type(row) is not Broken for _, row in rows):
            return rows
        self._shortened.update(len(row) for _, row in rows if len(row) < width)
        for line, row in rows:
            count = self._shortened[len(row)]
            is_usual = not self.layout.is_toa5 and (count >= _RAGGED or 2 * count >= len(rows))
            if isinstance(row, Broken):
                reason = row.reason
            elif isinstance(row, Aligned):
                if strays := sum(map(is_number, row[width:])):
                    self._context.tally.reject(line, None, "a number has no heading", strays)
                kept.append((line, (row + [""] * width)[:width]))
                continue
            elif any(map(str.strip, row[width:])) or (len(row) < width and not is_usual):
                reason = f"the row has {len(row)} cells but the header has {width}"
            else:
                kept.append((line, row + [""] * (width - len(row))))
                continue
            self._context.tally.reject(line, None, reason, self.layout.values)
        return kept

    def _labels(self, group: Group, rows: list[Row]) -> tuple[list[Label], Array]:
        """Give the labels, and the index of each cell's as [row, column]."""
        own, tags = list(group.columns.values()), self.layout.tags
        if not tags:
            return own, np.tile(np.arange(len(own)), (len(rows), 1))
        keys, kinds = itemgetter(*tags, *tags), dict[tuple[str, ...], int]()
        whose = [kinds.setdefault(keys(row), len(kinds)) for _, row in rows]
        require_few(len(kinds) * len(own), self._context.structure)
        labels = []
        for cells in kinds:
            pairs = zip(tags.values(), map(str.strip, cells), strict=False)
            given = tuple((key, cell) for key, cell in pairs if cell or key == "sensor")
            for column in own:
                # The unit is that of the values, and not of whatever stands beside them.
                has_unit = len(own) == 1 or VALUE.fullmatch(split_unit(column.name)[0])
                tagged = given if has_unit else tuple(tag for tag in given if tag[0] != "unit")
                label = label_of(column.name, tagged, self._context.structure)
                labels.append(label._replace(unit=label.unit or column.unit))
        return labels, np.add.outer(np.array(whose) * len(own), np.arange(len(own)))

    def _upload(self, group: Group, timer: Timer, rows: list[Row]) -> Upload:
        tally, columns = self._context.tally, list(group.columns)
        labels, sensors = self._labels(group, rows)
        series = (lambda: [labels[k] for k in sensors[:, 0]]) if self.layout.tags else None
        stamps, faults = timer(rows, series)
        lines = np.array([line for line, _ in rows])
        kept = tally.reject_rows(lines, np.full(len(rows), len(columns)), faults)
        if len(columns) == 1:
            cells = [row[columns[0]] for _, row in rows]
        else:
            cells = list(chain.from_iterable(map(itemgetter(*columns), map(itemgetter(1), rows))))
        indices, lines = sensors.ravel(), lines.repeat(len(columns))
        numbers, faults = self._numerals.read(cells, indices, labels)
        for entry, reason in faults.items():
            if kept[entry]:
                tally.reject(int(lines[entry]), labels[indices[entry]].name, reason)
                kept[entry] = False
        stamps = stamps.repeat(len(columns))
        return Upload(labels, stamps, indices, numbers, lines, self.layout.marks)[kept]

    def read(self, every: list[Row]) -> Iterator[Upload]:
        size, groups = max(PART_VALUES // self._width, 1), self.layout.groups
        for start in range(0, len(every), size):
            rows = self._whole(every[start : start + size])
            for column in self._unnamed:
                for line in (line for line, row in rows if row[column].strip()):
                    self._context.tally.reject(line, None, f"column {column + 1} has no heading")
            for group, timer in zip(groups, self._timers, strict=True):
                own = [*group.timing.columns, *group.columns]
                # A group that was sampled more slowly ends earlier.
                filled = [r for r in rows if any(r[1][k] for k in own)] if len(groups) > 1 else rows
                if filled and group.columns:
                    yield self._upload(group, timer, filled)


def head_of(runs: Iterator[list[Row]], rows: list[Row], count: int) -> list[Row]:
    """Add further runs to `rows` until there are so many."""
    for more in islice(runs, _HEAD_RUNS) if len(rows) < count else ():
        rows += more
        if len(rows) >= count:
            break
    return rows


def _unglued(row: list[str], width: int) -> tuple[list[str], list[str]]:
    """Split a file's last row from the next one's header, where they were joined on one line."""
    both = row[width - 1]
    heading = both.lstrip("0123456789.,+-")
    return [*row[: width - 1], both.removesuffix(heading)], [heading, *row[width:]]


def _next_header(
    rows: list[Row], start: int, end: int, layout: Layout, structure: Structure
) -> tuple[int, Layout | None]:
    """Find the first from `start` to `end`, and its index. One glued to a row is set free."""
    column, width, names = layout.time_column, layout.width, set(layout.header) - {""}
    for index in range(start, end):
        line, row = rows[index]
        cell, is_glued = row[column] if column < len(row) else "", len(row) > width and row[-1]
        if is_glued or ((not cell[:1].isdigit() or cell in names) and any(row)):
            below = [cells for _, cells in rows[index + 1 : index + BELOW]]
            if found := layouts.following([row, *below], layout, structure):
                return index, found
            last, header = _unglued(row, width) if is_glued else (row, [])
            if header and (found := layouts.following([header, *below], layout, structure)):
                rows[index : index + 1] = (line, last), (line, header)
                return index + 1, found
    return end, None


def read(
    runs: Iterator[list[Row]], context: Context, *, semicolons: bool = False
) -> Iterator[Upload]:
    """A header may be followed by others, as where files were joined."""
    rows, structure = head_of(runs, [], HEADER_ROWS), context.structure
    if (found := layouts.find([row for _, row in rows[:HEADER_ROWS]], structure)) is None:
        raise NoTable(NO_HEADER)
    index, layout = found
    context.tally.used.add("decimal")
    numerals = Numerals(context.hints.decimal, semicolons=semicolons, ungrouped=layout.is_toa5)
    column, table = layout.time_column, Table(layout, context, numerals)
    for line, row in rows[:index]:
        if len(row) == len(layout.header) and re.match(r"\d.*\d:\d\d|\d{9}", row[column]):
            context.tally.reject(line, None, "the row stands above the header", layout.values)
    rows = rows[index + layout.rows :]
    for more in chain(runs, [None]):  # A header near the end of a run needs the rows below it.
        spared, place, pending = 0 if more is None else BELOW, 0, []
        while place < len(rows) - spared:
            index, header = _next_header(rows, place, len(rows) - spared, table.layout, structure)
            pending += rows[place:index]
            place = index + (header.rows if header else 0)
            if header and replace(header, rows=table.layout.rows) != table.layout:
                yield from table.read(pending)
                table, pending = Table(header, context, numerals), []
        yield from table.read(pending)
        rows = rows[place:] + (more or [])
