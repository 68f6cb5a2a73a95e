"""Tell a file's format from its first bytes, and read it with the reader for that format."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from app.ingest import cutting, json_rows, tables, traces
from app.ingest.clock import Clock, DateOrder
from app.ingest.upload import Upload
from app.problems import Invalid, Problem, TooLarge, Unsupported
from app.recordings.schemas import Posted
from models.structure import Structure

MAX_FILE = 4 * 2**30
MAX_JSON = 64 * 2**20
MAX_WORKBOOK = 2**30
MAX_MEMBERS = 10_000

_SIGNALS = {
    re.compile(rb"TDSm"): traces.tdms,
    re.compile(rb" {4}-1\s+\d+b?\s"): traces.uff,
    re.compile(rb"[\d \0]{6}[DRQM][ \0]|MS\x03"): traces.miniseed,
    re.compile(rb"\x93NUMPY"): traces.numpy,
}
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX)")
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{")

Parts = Iterator[Upload | Posted]


@dataclass(frozen=True)
class Hints:
    """What a file may leave unsaid."""

    date_order: DateOrder | None = None
    start: int | None = None
    sample_rate: float | None = None


def _cell(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def _workbook(file: IO[bytes], structure: Structure, hints: Hints) -> Iterator[Upload]:
    """Every sheet that holds a table."""
    from openpyxl import load_workbook

    refusals = []
    sheets = load_workbook(file, read_only=True, data_only=True).worksheets
    for sheet in sheets:
        rows = ([*map(_cell, row)] for row in sheet.iter_rows(values_only=True))
        try:
            parts = tables.from_rows(rows, structure, Clock(structure.timezone, hints.date_order))
        except Invalid as error:
            refusals.append(error)
        else:
            yield from parts
    if refusals and len(refusals) == len(sheets):
        raise refusals[0]


def _signals(file: IO[bytes], reader: traces.Reader, structure: Structure, hints: Hints) -> Parts:
    with ExitStack() as stack:
        file.seek(0)
        copy = stack.enter_context(NamedTemporaryFile())  # These libraries want a path.
        shutil.copyfileobj(file, copy)
        copy.flush()
        found = list(reader(Path(copy.name), structure, Clock(structure.timezone), stack))
        yield from cutting.from_traces(found, structure, hints.start, hints.sample_rate)


def _zipped(file: IO[bytes], structure: Structure, hints: Hints, *, nested: bool) -> Parts:
    """A workbook, NumPy's npz, or an archive of other files."""
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not (m.is_dir() or _HIDDEN.search(m.filename))]
    is_workbook = "xl/workbook.xml" in archive.namelist()
    limit = MAX_WORKBOOK if is_workbook else MAX_FILE
    if sum(member.file_size for member in members) > limit or len(members) > MAX_MEMBERS:
        raise TooLarge("the file is too large once unpacked; send it in parts")
    if is_workbook:
        yield from _workbook(file, structure, hints)
    elif all(member.filename.endswith(".npy") for member in members):
        yield from _signals(file, traces.numpy, structure, hints)
    elif nested:
        raise Invalid("an archive inside an archive is not unpacked")
    else:
        for member in members:
            with archive.open(member) as inner:
                yield from read(inner, member.filename, structure, hints, nested=True)


def _by_format(file: IO[bytes], structure: Structure, hints: Hints, *, nested: bool) -> Parts:
    start, clock = file.read(256), Clock(structure.timezone, hints.date_order)
    file.seek(0)
    if start.startswith(b"PK\x03\x04"):
        return _zipped(file, structure, hints, nested=nested)
    for mark, reader in _SIGNALS.items():
        if mark.match(start):
            return _signals(file, reader, structure, hints)
    if not _JSON.match(start):
        return tables.from_text(file, structure, clock)
    body = file.read(MAX_JSON + 1)
    if len(body) > MAX_JSON:
        raise TooLarge(f"a JSON file can have {MAX_JSON // 2**20} MiB at most; use CSV")
    return iter([json_rows.parse(body, clock)])


def read(
    file: IO[bytes], name: str, structure: Structure, hints: Hints, *, nested: bool = False
) -> Parts:
    """Errors name the file. The formats' libraries raise whatever they like at a damaged one."""
    try:
        yield from _by_format(file, structure, hints, nested=nested)
    except Problem as error:
        raise type(error)(f"{name}: {error.detail}") from None
    except ImportError as error:
        raise Unsupported(
            f"{name}: this format needs {error.name}; install spansense's files extra"
        ) from None
    except Exception as error:
        raise Invalid(f"{name}: the file is damaged or not in a known format: {error}") from error
