"""Tell a file's format from its first bytes, and read it with the reader for that format."""

import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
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
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{")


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


def _read(
    file: IO[bytes], structure: Structure, hints: Hints, *, nested: bool
) -> Iterator[Upload | Posted]:
    start, clock = file.read(256), Clock(structure.timezone, hints.date_order)
    file.seek(0)
    reader = next((reader for mark, reader in _SIGNALS.items() if mark.match(start)), None)
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(file)
        members = [
            m
            for m in archive.infolist()
            if not m.is_dir() and not re.search(r"(^|/)(\.|__MACOSX)", m.filename)
        ]
        size, is_workbook = (
            sum(member.file_size for member in members),
            "xl/workbook.xml" in archive.namelist(),
        )
        if size > (MAX_WORKBOOK if is_workbook else MAX_FILE) or len(members) > MAX_MEMBERS:
            raise TooLarge("the file is too large once unpacked; send it in parts")
        if is_workbook:
            yield from _workbook(file, structure, hints)
            return
        if not all(member.filename.endswith(".npy") for member in members):
            if nested:
                raise Invalid("an archive inside an archive is not unpacked")
            for member in members:
                with archive.open(member) as inner:
                    yield from _guarded(
                        member.filename, lambda: _read(inner, structure, hints, nested=True)
                    )
            return
        reader = traces.numpy
    if reader is not None:
        with ExitStack() as stack:
            file.seek(0)
            copy = stack.enter_context(NamedTemporaryFile())  # These libraries want a path.
            shutil.copyfileobj(file, copy)
            copy.flush()
            found = list(reader(Path(copy.name), structure, clock, stack))
            yield from cutting.from_traces(found, structure, hints.start, hints.sample_rate)
    elif _JSON.match(start):
        body = file.read(MAX_JSON + 1)
        if len(body) > MAX_JSON:
            raise TooLarge(f"a JSON file can have {MAX_JSON // 2**20} MiB at most; use CSV")
        yield json_rows.parse(body, clock)
    else:
        yield from tables.from_text(file, structure, clock)


def _guarded(name: str, read: Callable[[], Iterator[Upload | Posted]]) -> Iterator[Upload | Posted]:
    """The formats' libraries raise whatever they like at a damaged file."""
    try:
        yield from read()
    except Problem as error:
        raise type(error)(f"{name}: {error.detail}") from None
    except ImportError as error:
        raise Unsupported(
            f"{name}: this format needs {error.name}; install spansense's files extra"
        ) from None
    except Exception as error:
        raise Invalid(f"{name}: the file is damaged or not in a known format: {error}") from error


def read(
    file: IO[bytes], name: str, structure: Structure, hints: Hints
) -> Iterator[Upload | Posted]:
    return _guarded(name, lambda: _read(file, structure, hints, nested=False))
