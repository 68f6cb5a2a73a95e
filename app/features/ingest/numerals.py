"""Numbers as spreadsheets and loggers write them.

Each cell is read by itself wherever it can be. Only one like `1.234` or `1,234` needs the others
to tell decimals from thousands. No single cell settles that against the rest, and where they do
not agree the cell is rejected.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress

import numpy as np

from app.features.ingest.clock import Faults
from app.features.ingest.upload import DecimalMark
from models.arrays import Array

_GAPS = {"", "-", "--", "---", "na", "n/a", "#n/a", "#nv", "null", "none"}
_OTHER = {".": ",", ",": "."}
_SAMPLE = 20_000  # Characters. By judgement, enough to show a table full of decimal commas.
_THOUSANDS = r"[+-]?[1-9]\d{0,2}"
_DOUBTFUL = re.compile(rf"{_THOUSANDS}([.,])\d{{3}}")
_DOUBTFUL_COMMAS = re.compile(r"(?<![\d,])[1-9]\d{0,2},\d{3}(?![\deE])")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d*(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(rf"{_THOUSANDS}([.,'’\s])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)([.,])\d*)?")


class Typed(str):
    """Its file holds this cell as a number, so that its point is surely a decimal one."""

    __slots__ = ()


def _float(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return np.nan if text.strip().casefold() in _GAPS else None


def _floats(cells: Sequence[str], is_plain: bool) -> tuple[Array, list[int]]:
    """Give what Python reads as it stands, and the indices of the rest."""
    with suppress(ValueError):
        if is_plain:
            return np.fromiter(map(float, cells), float, len(cells)), []
    numbers = [_float(cell) if cell else np.nan for cell in cells]
    return np.array(numbers, float), [k for k, number in enumerate(numbers) if number is None]


def _classified(cell: str) -> tuple[str, float | None]:
    """Give what it shows of a mark (`sure.`, `doubt,`, `groups.`), and its value as decimals."""
    text = cell.strip().replace("−", "-")
    if isinstance(cell, Typed):
        return "", _float(text)
    if match := _DOUBTFUL.fullmatch(text):
        return f"doubt{match[1]}", float(text.replace(",", "."))
    if match := _DECIMAL.fullmatch(text):
        return f"sure{match[1]}", _float(text.replace(",", "."))
    if match := _GROUPED.fullmatch(text):
        kind = f"groups{match[1]}" if match[1] in _OTHER else f"sure{match[2]}"
        return kind, float(text.replace(match[1], "").replace(",", "."))
    return "whole" if text.lstrip("+-").isdigit() else "", _float(text)


class Numerals:
    """Reads the numbers of one table, part after part."""

    def __init__(
        self, decimal: DecimalMark | None, *, semicolons: bool = False, ungrouped: bool = False
    ) -> None:
        """`ungrouped` is for a format that never groups thousands."""
        self._ungrouped = ungrouped
        self._given = decimal and {"point": ".", "comma": ","}[decimal]
        self._semicolons, self._has_commas = semicolons, decimal == "comma"
        self._columns: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self._all = Counter[str]()

    def _marks_decimals(self, mark: str, column: Counter[str]) -> bool | None:
        """Tell whether a column's doubtful cells have decimals or thousands; None if unclear."""
        if self._given or self._ungrouped:
            return self._ungrouped or mark == self._given
        sure, doubt, groups, other = f"sure{mark}", f"doubt{mark}", f"groups{mark}", _OTHER[mark]

        def own(counts: Counter[str]) -> int:
            return counts[sure] + counts[doubt]

        def against(counts: Counter[str]) -> int:
            return counts[f"sure{other}"] + counts[groups]

        if column[groups] > column[sure] and against(column) > max(column[doubt] / 4, 1):
            return False
        if column[sure] > max(against(column), 1):
            return True
        is_whole = column["whole"] and not (self._all[sure] or column[f"doubt{other}"])
        if is_whole and any(each[f"sure{other}"] > 1 for each in self._columns.values()):
            return False
        # One table has one decimal mark, so a column full of the other one casts doubt on this.
        for each in self._columns.values():
            if against(each) + each[f"doubt{other}"] > max(own(each), 1):
                return None
        if against(self._all) >= own(self._all) or (mark == "," and column["whole"] > 1):
            return None
        is_borne_out = self._all[sure] > 1 or self._all[doubt] <= 3 * self._all[sure]
        # Spreadsheets separate with semicolons because their decimal mark is the comma.
        return mark == "." or is_borne_out or (self._semicolons and own(self._all) > 1) or None

    def _by_cell(
        self, cells: Sequence[str], columns: Sequence[Hashable]
    ) -> tuple[Array, list[int], Faults]:
        kinds, numbers = zip(*map(_classified, cells), strict=True)
        for (column, kind), count in Counter(zip(columns, kinds, strict=True)).items():
            self._columns[column][kind] += count
            self._all[kind] += count
        found, faults, verdicts = np.array(numbers, float), Faults(), {}
        for index, (kind, column) in enumerate(zip(kinds, columns, strict=True)):
            if kind.startswith("doubt"):
                if (kind, column) not in verdicts:
                    verdicts[kind, column] = self._marks_decimals(kind[-1], self._columns[column])
                if verdicts[kind, column] is None:
                    faults[index] = (
                        f"the mark in {cells[index]!r} may be for decimals or thousands; "
                        "add decimal=point or decimal=comma"
                    )
                elif not verdicts[kind, column]:
                    found[index] = float(_classified(cells[index].replace(kind[-1], ""))[1] or 0)
        return found, [k for k, number in enumerate(numbers) if number is None], faults

    def read(
        self, cells: Sequence[str], columns: Array, names: Sequence[Hashable]
    ) -> tuple[Array, Faults]:
        """Cell `k` is of `names[columns[k]]`. A gap is NaN."""
        text, faults = " ".join(cells), Faults()
        sample = text[:_SAMPLE]
        commas = sample.count(",")
        self._has_commas |= "," in text
        if not self._has_commas:
            numbers, odd = _floats(cells, "_" not in text)
            self._all["sure."] += text.count(".")
        elif (
            "." not in text
            and self._given != "."
            and (sure := commas - len(_DOUBTFUL_COMMAS.findall(sample))) > max(commas / 2, 1)
        ):
            numbers, odd = _floats([cell.replace(",", ".") for cell in cells], "_" not in text)
            self._columns[None]["sure,"] += sure
            self._all["sure,"] += sure
        else:
            numbers, odd, faults = self._by_cell(cells, [names[k] for k in columns.tolist()])
        for index in odd:
            if (number := _classified(cells[index])[1]) is None:
                faults[index] = f"{cells[index][:40]!r} is not a number"
            else:
                numbers[index] = number
        return numbers, faults
