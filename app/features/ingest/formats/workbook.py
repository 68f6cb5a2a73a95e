"""Excel workbooks: every sheet is a table."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import IO, Any

from app.features.ingest.formats import tables
from app.features.ingest.formats.columns import is_number
from app.features.ingest.formats.layouts import NoTable
from app.features.ingest.formats.tables import Aligned, Row
from app.features.ingest.numerals import Typed
from app.features.ingest.upload import PART_VALUES, Context, Upload
from app.problems import TooLarge

MAX_WORKBOOK = 2**30  # Bytes, unpacked. By judgement: openpyxl is slow, and CSV has no such limit.
MAX_ROWS = 2**20  # Excel's own limit. It holds for the workbook's different texts too.
# Bytes of XML in a row and of shared text, and elements elsewhere: openpyxl holds these whole.
# By judgement, for memory, which benchmarks/worst_bodies.py measures.
_MAX_ROW = 2**20
MAX_SHARED = 40 * 2**20
_MAX_ELEMENTS = 200_000
_ROW_OR_TEXT = re.compile(rb"<(?:\w+:)?(?:row|si)\b")


def require_bounded(archive: zipfile.ZipFile) -> None:
    elements = 0
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK:
        raise TooLarge("the workbook is too large once unpacked; save it as CSV")
    for member in archive.infolist():
        rows, name = 0, member.filename
        is_bounded = "sharedStrings" not in name or member.file_size <= MAX_SHARED
        if name.endswith((".xml", ".rels")) and "calcChain" not in name:
            with archive.open(member) as part:
                while is_bounded and (piece := part.read(_MAX_ROW)):
                    rows += (count := len(_ROW_OR_TEXT.findall(piece)))
                    elements += 0 if count else piece.count(b"<") + len(piece) // 100
                    is_bounded = rows <= MAX_ROWS and elements <= _MAX_ELEMENTS
        if not is_bounded:
            raise TooLarge(f"the workbook's {name} is too large; save it as CSV")


def cell_text(value: object) -> str:
    if type(value) in (int, float):
        return Typed(value)
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        value = value.date()
    if isinstance(value, timedelta) and timedelta() <= value <= timedelta(1):
        return "24:00" if value.days else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)


def runs(rows: Iterable[Iterable[Any]]) -> Iterator[list[Row]]:
    run, size = list[Row](), 0
    for line, values in enumerate(rows, 1):
        run.append((line, cells := Aligned(map(cell_text, values))))
        if (size := size + 1 + len(cells) + sum(map(len, cells)) // 100) >= PART_VALUES:
            yield run
            run, size = [], 0
    yield run


def sheets(file: IO[bytes], context: Context) -> Iterator[tuple[str, Iterator[Upload]]]:
    from openpyxl import load_workbook

    for sheet in load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets:
        sheet.reset_dimensions()  # Programs that add rows often leave the stated size as it was.
        yield f"sheet {sheet.title}", _read(sheet, context)


def _read(sheet: Any, context: Context) -> Iterator[Upload]:
    try:
        yield from tables.read(runs(sheet.values), context)
    except NoTable as error:
        error.values = sum(sum(map(is_number, row)) for run in runs(sheet.values) for _, row in run)
        raise
