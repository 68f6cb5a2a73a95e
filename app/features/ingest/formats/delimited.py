"""Tables as text: CSV and its dialects, Campbell's TOA5 and HBM's catman.

A line is a row, so that a stray quote spoils one row and not all up to the next quote.
"""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from statistics import mode
from typing import IO

from app.features.ingest.formats import catman, layouts, tables, text
from app.features.ingest.formats.columns import is_number
from app.features.ingest.formats.layouts import HEADER_ROWS, NoTable
from app.features.ingest.formats.tables import Broken, Row
from app.features.ingest.upload import Context, Upload, most_names

_SEPARATORS = ",;\t|"
_CELL_LINES = 20  # That a quoted cell may run over. By judgement: each stray quote tries so many.
_RUN = 50_000  # Lines that are split at once. By judgement: overhead against memory.
_SPARE = 10  # Cells beyond the sensors'. Room, by judgement, for times and tags.
_RECORD = re.compile(r'"(?<=.")(?:\d{4}-\d\d-\d\d \d\d:|TOA5")')


def _cells(line: str, separator: str, most: int) -> list[str]:
    if line == text.TOO_LONG:
        return Broken([], f"the line is longer than {text.PIECE:,} characters")
    if '"' not in line:
        return line.split(separator, most)
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        return Broken([], str(error))
    is_open, cells = cells[-1].endswith("\n"), cells[:most]
    return Broken(cells, "a quote is opened and not closed") if is_open else cells


def _continued(
    lines: list[str], index: int, separator: str, most: int
) -> tuple[list[str], int] | None:
    """Give the row that begins at a line, if a cell truly runs over several, and their number."""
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
        return ([cell.replace("\n", " ") for cell in cells[:most]], count) if is_one else None
    return None


def _after_cut(line: str, commas: int) -> int:
    """Find where a TOA5 record or header follows, on its line, one that a power failure cut."""
    for found in _RECORD.finditer(line):
        start = found.start()
        if line[start - 1] != "," or found[0] == '"TOA5"' or line.count(",", start) == commas:
            return start
    return 0


def _rows(
    first: int, lines: list[str], separator: str, most: int, *, is_toa5: bool = False
) -> list[Row]:
    """Split lines into about `most` cells at most. Of several empty lines, keep the first."""
    numbered = [k for k, line in enumerate(lines) if line or not k or lines[k - 1]]
    if '"' not in "".join(lines) and text.TOO_LONG not in lines:
        return [(first + k, lines[k].split(separator, most)) for k in numbered]
    rows, taken = list[Row](), 0
    commas = mode([line.count(",") for line in lines[-50:] if line] or [0]) if is_toa5 else 0
    for index in numbered:
        if index < taken:
            continue
        line = lines[index]
        if is_toa5 and (start := _after_cut(line, commas)):
            if line[:start].strip("\0 "):
                rows.append((first + index, Broken([], "the row is cut short")))
            line = line[start:]
        cells, count = _cells(line, separator, most), 1
        if isinstance(cells, Broken):
            cells, count = _continued(lines, index, separator, most) or (cells, 1)
        rows.append((first + index, cells))
        taken = index + count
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


def _separator(head: list[str], most: int, context: Context) -> str:
    """Choose the one that gives the likeliest header."""
    present, ranks = [*filter("".join(head).count, _SEPARATORS)], {}
    present.sort(key=lambda each: each not in head[0])
    for each in present if len(present) > 1 else ():
        rows = [row for _, row in _rows(1, head, each, most)]
        if found := layouts.find(rows, context.structure):
            if found[0] == 0 and found[1].is_declared:
                return each
            ranks[each] = layouts.rank(found[1])
    return max(ranks, key=ranks.__getitem__, default=next(iter(present), ","))


def _numbers(line: str) -> int:
    separator = next((each for each in "\t;|" if each in line), ",")
    return sum(map(is_number, line.replace('"', "").split(separator)))


def read(file: IO[bytes], context: Context) -> Iterator[Upload]:
    pieces = text.lines(file)
    opening = next(pieces, (1, []))
    head = opening[1][:HEADER_ROWS]
    if any(line.startswith("Root Name") for line in head[:1]):
        raise NoTable("it describes an NI or BDI export's channels, and holds no readings")
    stated, most = catman.separator(head), most_names(context.structure) + _SPARE
    separator = stated or _separator(head, most, context)
    is_toa5 = any(line.lstrip('"').startswith("TOA5") for line in head[:1])
    runs = (
        _rows(first + start, lines[start : start + _RUN], separator, most, is_toa5=is_toa5)
        for first, lines in chain([opening], pieces)
        for start in range(0, len(lines), _RUN)
    )
    if stated:
        yield from catman.read(runs, context)
        return
    try:
        whole = _without_cut_end(runs) if is_toa5 else runs
        yield from tables.read(whole, context, semicolons=separator == ";")
    except NoTable as error:
        if context.tally.part and not any("\0" in line for line in head):  # Not a picture, say.
            file.seek(0)
            error.values = sum(sum(map(_numbers, lines)) for _, lines in text.lines(file))
        raise
