"""Logger files at the limits of what is accepted."""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pyarrow as pa
import pymseed
import pyuff
from openpyxl.xml.constants import ARC_SHARED_STRINGS, SHARED_STRINGS, SHEET_MAIN_NS
from pyarrow.parquet import write_table

from app.access.bodies import MAX_BODY
from app.features.ingest.formats.workbook import MAX_ROWS, MAX_SHARED
from tests import test_signals
from tests.sending import NOON, workbook, zipped

START, BOUNDARY = 1_700_000_000, "boundary"
RNG = np.random.default_rng(0)


def filled(head, row, tail=b""):
    """As many rows as a body can have, a second apart."""
    count = (MAX_BODY - len(head + tail)) // len(row % START)
    return head + b"".join(row % (START + k) for k in range(count)) + tail


def form(*contents, filename='; filename="file"'):
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"{filename}\r\n\r\n'.encode()
    return b"".join(head + each + b"\r\n" for each in contents) + f"--{BOUNDARY}--\r\n".encode()


def recording(samples):
    signals = RNG.normal(size=(12, samples // 12)).round(4)
    channels = {f"A{k}": signal for k, signal in enumerate(signals, 1)}
    body = {"start": NOON, "sample_rate": 100, "channels": channels}
    return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


def archive(files):
    return zipped({f"{k}.csv": f"time,E1\n{START + k},1\n" for k in range(files)})


def wordy_workbook():
    with zipfile.ZipFile(io.BytesIO(workbook(data=[["time", "E1"], [NOON, 1]]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    word = f"<si><t>😀{'a' * (MAX_SHARED // MAX_ROWS - 20)}</t></si>"  # Four bytes a letter.
    types = parts["[Content_Types].xml"].decode()
    entry = f'<Override PartName="/{ARC_SHARED_STRINGS}" ContentType="{SHARED_STRINGS}"/></Types>'
    text = f'<sst xmlns="{SHEET_MAIN_NS}">{word * (MAX_ROWS - 10)}</sst>'
    changed = {ARC_SHARED_STRINGS: text, "[Content_Types].xml": types.replace("</Types>", entry)}
    return zipped(parts | changed)


def tdms(segments, samples):
    first = test_signals.tdms([test_signals.wave("A1", RNG.normal(size=samples))])
    twice = test_signals.tdms(*[[test_signals.wave("A1", np.ones(1))]] * 2)
    return first + twice[twice.rindex(b"TDSm") :] * (segments - 1)


def uff(datasets, samples):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "large.uff"
        signal = {"x": np.arange(samples) / 100, "data": RNG.normal(size=samples), "binary": 1}
        sets = [test_signals.UFF | signal | {"id1": f"A{k + 1}"} for k in range(datasets)]
        pyuff.UFF(str(path)).write_datasets(sets)
        return path.read_bytes()


def miniseed(samples):
    traces, counts = pymseed.MS3TraceList(), RNG.integers(-3, 3, samples, np.int32)
    traces.add_data("FDSN:XX_N1__H_N_Z", counts, "i", 100, starttime_str=NOON)
    return b"".join(traces.generate(format_version=2))


def npz(size):
    np.savez_compressed(
        file := io.BytesIO(), A1=np.ones(size, np.int8), start=NOON, sample_rate=1e4
    )
    return file.getvalue()


def parquet(rows):
    stamps = pa.array((START + np.arange(rows)) * 10**6, pa.timestamp("us", "UTC"))
    table = pa.table({"time": stamps, "E1": RNG.normal(size=rows)})
    write_table(table, file := io.BytesIO(), row_group_size=rows, use_dictionary=False)
    return file.getvalue()
