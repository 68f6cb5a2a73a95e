"""Tables as text: CSV and its dialects, Campbell's TOA5 and HBM's catman.

A line is a row, so that a stray quote spoils one row and not all up to the next quote.
"""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from app.ingest.formats import catman, layouts, tables, text
from app.ingest.formats.layouts import HEADER_ROWS, NoTable
from app.ingest.formats.tables import Broken, Row
from app.ingest.upload import Context, Upload

_SEPARATORS = ",;\t|"
_CELL_LINES = 20
"""That a quoted cell may run over."""
_RUN = 50_000
_GLUED = re.compile(r'(?<=[^,\n])(?="\d{4}-\d\d-\d\d \d\d:)')
"""Where a TOA5 record follows one that a power failure cut, on the same line."""


def _cells(line: str, separator: str) -> list[str]:
    if line == text.TOO_LONG:
        return Broken([], f"the line is longer than {text.PIECE:,} characters")
    if '"' not in line:
        return line.split(separator)
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        return Broken([], str(error))
    return Broken(cells, "a quote is opened and not closed") if cells[-1].endswith("\n") else cells


def _continued(lines: list[str], index: int, separator: str) -> tuple[list[str], int] | None:
    """The row that begins at a line, if a cell truly runs over several, and their number."""
    for count in range(2, min(_CELL_LINES, len(lines) - index) + 1):
        if '"' not in lines[index + count - 1]:
            continue
        whole = "\n".join(lines[index : index + count])
        try:
            [cells] = csv.reader([whole], delimiter=separator, skipinitialspace=True, strict=True)
        except csv.Error as error:
            if "end of data" in str(error):
                continue
            return None
        # Two stray quotes enclose a whole row's separators.
        is_one = all(cell.count(separator) < len(cells) - 1 for cell in cells if "\n" in cell)
        return ([cell.replace("\n", " ") for cell in cells], count) if is_one else None
    return None


def _rows(first: int, lines: list[str], separator: str) -> list[Row]:
    whole = "\n".join(lines)
    if '"' not in whole and text.TOO_LONG not in lines:
        return [(k, line.split(separator)) for k, line in enumerate(lines, first)]
    rows, index, is_glued = list[Row](), 0, separator == "," and _GLUED.search(whole)
    while index < len(lines):
        *cut, line = _GLUED.split(lines[index]) if is_glued else [lines[index]]
        rows += [
            (first + index, Broken([], "the row is cut short")) for each in cut if each.strip("\0 ")
        ]
        cells, count = _cells(line, separator), 1
        if isinstance(cells, Broken):
            cells, count = _continued(lines, index, separator) or (cells, 1)
        rows.append((first + index, cells))
        index += count
    return rows


def _without_cut_end(runs: Iterator[list[Row]]) -> Iterator[list[Row]]:
    """A Campbell logger ends every line, so a last one with no end may have lost digits."""
    rows = next(runs)
    for more in runs:
        yield rows
        rows = more
    (_, before), (line, last) = rows[-2:] if len(rows) > 5 else [(0, [])] * 2
    if len(last) == len(before) > 1 and len(last[-1]) < len(before[-1]):
        rows[-1] = line, Broken(last, "the file ends inside this row")
    yield rows


def _separator(head: list[str], context: Context) -> str:
    """The one that gives the likeliest header."""
    present, ranks = [*filter("".join(head).count, _SEPARATORS)], {}
    present.sort(key=lambda each: each not in head[0])
    for each in present if len(present) > 1 else ():
        if found := layouts.find([row for _, row in _rows(1, head, each)], context.structure):
            if found[0] == 0 and found[1].is_declared:
                return each
            ranks[each] = layouts.rank(found[1])
    return max(ranks, key=ranks.__getitem__, default=next(iter(present), ","))


def _numbers(line: str) -> int:
    separator = next((each for each in "\t;|" if each in line), ",")
    return sum(map(layouts.is_number, line.replace('"', "").split(separator)))


def read(file: IO[bytes], context: Context) -> Iterator[Upload]:
    pieces = text.lines(file)
    opening = next(pieces, (1, []))
    head = opening[1][:HEADER_ROWS]
    if any(line.startswith("Root Name") for line in head[:1]):
        raise NoTable("it describes an NI or BDI export's channels, and holds no readings")
    stated = catman.separator(head)
    separator = stated or _separator(head, context)
    runs = (
        _rows(first + start, lines[start : start + _RUN], separator)
        for first, lines in chain([opening], pieces)
        for start in range(0, len(lines), _RUN)
    )
    if stated:
        yield from catman.read(runs, context)
        return
    is_toa5 = any(line.lstrip('"').startswith("TOA5") for line in head[:1])
    try:
        whole = _without_cut_end(runs) if is_toa5 else runs
        yield from tables.read(whole, context, semicolons=separator == ";")
    except NoTable as error:
        if context.tally.part and not any("\0" in line for line in head):  # Not a picture, say.
            file.seek(0)
            error.values = sum(sum(map(_numbers, lines)) for _, lines in text.lines(file))
        raise
