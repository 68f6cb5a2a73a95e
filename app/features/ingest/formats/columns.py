"""Which of a table's columns hold no readings: those that say whose a row is, or number it."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from app.features.ingest import tags
from app.problems import Invalid
from models.description import units
from models.description.labels import split_unit
from models.structure import Structure

Cells = Sequence[Sequence[str]]
_NUMBER = re.compile(r"[+−-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?")
_COUNTER = re.compile(
    r"#|id|no\.?|nr\.?|index|row|line|record|sample|scan|seq|table|unnamed: 0", re.I
)


def is_number(cell: str) -> bool:
    return len(cell) < 50 and _NUMBER.fullmatch(cell.strip()) is not None


def cell_at(row: Sequence[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def unit_likeness(row: Sequence[str], names: dict[int, str], structure: Structure) -> float:
    """Score above 0 if a row rather holds these columns' units than their types, places or data."""
    cells = {k: cell for k in names if (cell := cell_at(row, k).strip("[]()")[:40])}
    has_numbers, score = any(map(is_number, cells.values())), 0.0
    for column, cell in cells.items():
        sensor = structure.sensor_named(names[column])
        if cell.casefold() in units.UNITS:  # `strain` is also a unit.
            score += 0.5 if units.is_unit(cell) else -1
        elif units.is_raw(cell):
            score += not has_numbers
        elif units.is_unit(cell) and len(cell) == 1:  # Or north, south, or a sensor called `A`.
            score += bool(units.conversion(cell, sensor.unit)) if sensor else not has_numbers
        else:
            score += 1 if units.is_unit(cell) else -0.01
    return score


class Columns:
    """Judges the columns whose heading names no sensor, by it and by the first rows below it."""

    def __init__(self, headings: dict[int, str], below: Cells, structure: Structure) -> None:
        self._headings, self._below, self._structure = headings, below, structure
        names = {k: split_unit(heading)[0] for k, heading in headings.items()}
        values = [k for k, name in names.items() if tags.VALUE.fullmatch(name)]
        self.value = min(values, key=lambda k: names[k].casefold() == "reading", default=None)
        """The one that says `value`."""
        self.tags = {
            k: heading
            for k, heading in headings.items()
            if tags.DEVICE.fullmatch(heading) and self._mostly(k, _is_no_reading)
        }
        """By column: the key of the tag that it holds."""
        naming = self._naming()
        self.is_long = naming is not None and self.value is not None
        if naming is not None:
            kinds = (k for k, heading in headings.items() if tags.KIND.fullmatch(heading))
            self.tags |= {k: headings[k] for k in kinds if self.is_text(k)} | {naming: "sensor"}
        if (naming, self.value) != (None, None) and (unit := self._unit()) is not None:
            self.tags[unit] = "unit"

    def _cells(self, column: int) -> list[str]:
        return [cell for row in self._below if (cell := cell_at(row, column))]

    def _mostly(self, column: int, test: Callable[[str], object]) -> bool:
        cells = self._cells(column)
        return 2 * sum(map(bool, map(test, cells))) > len(cells)

    def is_text(self, column: int) -> bool:
        return not self._mostly(column, is_number)

    def is_remark(self, column: int) -> bool:
        """Tell whether a column beside the values of a long table is no further reading."""
        heading = self._headings[column]
        return self.is_text(column) or any(
            each.fullmatch(heading) for each in (tags.REMARK, tags.VALUE)
        )

    def unit_beside(self, columns: list[int]) -> dict[int, str]:
        """Find the column of a wide table that holds the unit of its only readings."""
        own = [
            k for k in columns if tags.UNIT.fullmatch(self._headings.get(k, "")) and self.is_text(k)
        ]
        if own and len(columns) > 2:
            raise Invalid(
                "its units have columns of their own; put each in its heading, as D1 [mm]"
            )
        return dict.fromkeys(own, "unit")

    def _counts_up(self, column: int) -> bool:
        cells = self._cells(column)
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
        return len(numbers) > 2 and {later - first for first, later in pairwise(numbers)} == {1}

    def numbers_rows(self, column: int) -> bool:
        heading = self._headings[column]
        is_counter = _COUNTER.fullmatch(heading) or (self.is_long and tags.VALUE.fullmatch(heading))
        return bool(is_counter) and column != self.value and self._mostly(column, str.isdecimal)

    def _naming(self) -> int | None:
        ranks = {}
        for k, heading in self._headings.items():
            rank = next((n for n, each in enumerate(tags.NAMING) if each.fullmatch(heading)), 3)
            if k == self.value or k in self.tags or (rank == 3 and self.value is None):
                continue
            is_declared, is_text = self._mostly(k, self._structure.sensor_named), self.is_text(k)
            if self.value is None:
                fits = is_text and (is_declared or rank == 0)
            elif rank < 2:
                fits = rank == 0 or is_declared or is_text
            elif rank == 2:
                fits = is_declared or not self._counts_up(k)
            else:
                fits = is_declared and is_text
            if fits:
                ranks[k] = rank > 0 and not (is_declared and is_text), not is_declared, rank
        return min(ranks, key=ranks.__getitem__, default=None)

    def _unit(self) -> int | None:
        """Go by the heading; or else take the column after the values, if it holds symbols."""
        named = (k for k, heading in self._headings.items() if tags.UNIT.fullmatch(heading))
        beside = -1 if self.value is None else self.value + 1
        is_free = beside in self._headings and beside not in self.tags
        return next(named, beside if is_free and self._mostly(beside, _is_symbol) else None)


def _is_no_reading(cell: str) -> bool:
    return cell.isdecimal() or not is_number(cell)


def _is_symbol(cell: str) -> bool:
    """A flag such as `F` or `M` is no symbol, and nor is the name of a quantity."""
    return units.is_unit(cell) and (len(cell) > 1 or cell == "m") and cell.casefold() != "strain"
