"""Numbers as spreadsheets and loggers write them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from app.problems import Invalid
from models.arrays import Array

_GAPS = {"", "-", "--", "na", "n/a", "#n/a", "null", "none"}
_TYPOGRAPHY = str.maketrans(
    {"−": "-", " ": None, "\xa0": None, "\u202f": None, "'": None, "’": None}
)
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?")
    for mark, other in (",.", ".,")
}
_DECIMAL = {mark: re.compile(rf"[+-]?\d*\{mark}\d+([eE][+-]?\d+)?") for mark in ",."}


def _decimal_mark(cells: Sequence[str]) -> str:
    """The mark that most cells can only be using as their decimal one."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        for mark, other in (",.", ".,"):
            if mark not in cell:
                continue
            if not _GROUPED[mark].fullmatch(cell):
                votes[mark] += bool(_DECIMAL[mark].fullmatch(cell))
            elif other in cell or cell.count(mark) > 1:
                votes[other] += 1
            elif mark == ",":
                doubtful = cell
    if doubtful and not any(votes.values()):
        raise Invalid(
            f"the comma in {doubtful!r} may mark decimals or thousands; write the numbers with "
            "a decimal point and no grouping"
        )
    return max(votes, key=votes.__getitem__)


class Numerals:
    """Reads the numbers of one file, whose decimal mark it learns once."""

    def __init__(self) -> None:
        self._decimal: str | None = None

    def read(self, cells: Sequence[str], reject: Callable[[int], object]) -> Array:
        """A gap is NaN. So is a cell that is no number, and `reject` is called with its index."""
        if self._decimal != ",":
            with suppress(ValueError):
                return np.fromiter(map(float, cells), float, len(cells))
        cells = [cell.translate(_TYPOGRAPHY) for cell in cells]
        if self._decimal is None and any("," in cell for cell in cells):
            self._decimal = _decimal_mark(cells)
        decimal, grouping = (",", ".") if self._decimal == "," else (".", ",")
        numbers = np.full(len(cells), np.nan)
        for index, cell in enumerate(cells):
            if grouping in cell and not _GROUPED[grouping].fullmatch(cell):
                reject(index)
                continue
            try:
                numbers[index] = float(cell.replace(grouping, "").replace(decimal, "."))
            except ValueError:
                if cell.casefold() not in _GAPS:
                    reject(index)
        return numbers
