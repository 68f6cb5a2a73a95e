"""Tell a file's format from its first bytes, and read it with the reader for that format."""

import logging
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO

from app.features.ingest import cutting
from app.features.ingest.formats import (
    arrays,
    delimited,
    json_rows,
    miniseed,
    parquet,
    tdms,
    uff,
    workbook,
)
from app.features.ingest.formats.layouts import NoTable
from app.features.ingest.formats.traces import Reader
from app.features.ingest.upload import Context, Upload
from app.problems import UNAVAILABLE, Invalid, Problem, TooLarge, Unsupported

# By judgement: room for a campaign's archive, against temporary space and the time it takes.
MAX_FILE = 4 * 2**30
MAX_MEMBERS = 10_000
_MAX_DIRECTORY = 8 * 2**20  # Python reads a zip's list whole. This allows 800 bytes a member.

Parts = Iterator[Upload | cutting.Cut]
"""Readers are generators, so that nothing is read or raised until `guarded` asks for a part."""
_SIGNALS = {
    rb"TDSm": tdms.read,
    rb"\s* {4}-1\s+\d+b?\s": uff.read,
    rb"[\d \0]{6}[DRQM][ \0]|MS\x03": miniseed.read,
    rb"\x93NUMPY": arrays.read,
}
_UNREAD = {
    rb'"?TOB[123]': "Campbell's binary TOB1, TOB2 or TOB3; convert it to TOA5 with CardConvert",
    rb"LabVIEW Measurement": "LabVIEW's LVM; save it as TDMS, or as CSV with a time column",
    rb"MATLAB \d": "a MAT file; save its signals as CSV (writetimetable) or as NumPy's npz",
    rb"[\x92-\x96]\x13": "catman's binary format; export it as ASCII with channel information",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as xlsx or CSV",
    rb"\x89HDF": "HDF5; save its signals as CSV, Parquet or NumPy's npz",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|BZh\d1AY|\xfd7zXZ": "packed, but not as a zip; unpack it or zip it",
}
_BESIDE = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$)|(^|/)Thumbs\.db$|\.tdms_index$")
"""What systems and programs leave beside people's files."""
_JSON = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(\[[\s\0]*)?\{")
_BDI_RUN = re.compile(r"_R\d+_(\d\d)_(\d\d)_(\d{4})_(\d\d)_(\d\d)_(\d\d)")


def _signals(file: IO[bytes], reader: Reader, context: Context) -> Parts:
    with NamedTemporaryFile() as copy, ExitStack() as stack:  # These libraries want a path.
        file.seek(0)
        shutil.copyfileobj(file, copy)
        copy.flush()
        traces = list(reader(Path(copy.name), context, stack))
        if not any(len(trace.samples) for trace in traces):
            context.tally.warn("it holds no signal")
        yield from cutting.parts(traces, context)


def guarded(parts: Parts) -> Parts:
    """The formats' libraries raise whatever they like at a damaged file."""
    try:
        yield from parts
    except (Problem, *UNAVAILABLE):
        raise
    except ImportError as error:
        raise Unsupported(
            f"this format needs {error.name}; install spansense's files extra"
        ) from None
    except Exception as error:
        logging.getLogger(__name__).debug("a file could not be read", exc_info=True)
        raise Invalid(f"the file is damaged or not in a known format: {error}") from error


def each(members: Iterable[tuple[str, Parts]], context: Context) -> Parts:
    """Read several files or sheets. One that cannot be read is listed, and the others are read."""
    for name, parts in members:
        with context.within(name):
            try:
                yield from guarded(parts)
            except NoTable as error:
                context.tally.skip(error.detail, error.values)
            except Problem as error:
                context.tally.fail(error.detail)


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, context: Context) -> Parts:
    with archive.open(member) as inner:
        yield from read(inner, member.filename, context, nested=True)


def _zipped(file: IO[bytes], context: Context, *, nested: bool) -> Parts:
    """Read a workbook, NumPy's npz, or an archive of other files."""
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY:  # type: ignore[attr-defined]
        raise TooLarge(f"an archive can hold {MAX_MEMBERS:,} files at most")
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not (m.is_dir() or _BESIDE.search(m.filename))]
    if sum(member.file_size for member in members) > MAX_FILE or len(members) > MAX_MEMBERS:
        raise TooLarge("the file is too large once unpacked; send it in parts")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise Unsupported("the zip is packed by an unusual method; pack it with Deflate")
    if "xl/workbook.xml" in archive.namelist():
        workbook.require_bounded(archive)
        return each(workbook.sheets(file, context), context)
    if "content.xml" in archive.namelist():
        raise Unsupported("it is an OpenDocument file; save it as xlsx or CSV")
    if members and all(PurePosixPath(member.filename).suffix == ".npy" for member in members):
        return _signals(file, arrays.read, context)
    if nested:
        raise Invalid("an archive inside an archive is not unpacked; send it by itself")
    return each(((m.filename, _member(archive, m, context)) for m in members), context)


def _dated_by_name(name: str, context: Context, *, nested: bool) -> Context:
    """BDI's exports count seconds from the local time in their names."""
    run = _BDI_RUN.search(name)
    if not run or context.structure.timezone is None or (context.hints.start and not nested):
        return context
    month, day, year, *clock = run.groups()
    start = context.clock().read_one(f"{year}-{month}-{day} {':'.join(clock)}")
    if context.hints.start not in (None, start):
        context.tally.warn("its times count from the time in its name, and not from start")
    return context.starting(start)


def read_text(file: IO[bytes], context: Context) -> Parts:
    start = file.read(256)
    file.seek(0)
    for mark, advice in _UNREAD.items():
        if re.match(mark, start):
            raise Unsupported(f"this format is not read: it is {advice}")
    yield from delimited.read(file, context)


def read(file: IO[bytes], name: str, context: Context, *, nested: bool = False) -> Parts:
    start, context = file.read(256), _dated_by_name(name, context, nested=nested)
    file.seek(0)
    signals = next((reader for mark, reader in _SIGNALS.items() if re.match(mark, start)), None)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        yield from _zipped(file, context, nested=nested)
    elif signals:
        yield from _signals(file, signals, context)
    elif start.startswith(b"PAR1"):
        yield from parquet.read(file, context)
    elif _JSON.match(start) or name.lower().endswith((".json", ".jsonl", ".ndjson")):
        yield from json_rows.read(file, context)
    else:
        yield from read_text(file, context)
