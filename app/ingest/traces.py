"""Evenly sampled signals in TDMS, UFF 58, miniSEED and NumPy files, each by its own library."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from app import times
from app.ingest.clock import Clock
from app.problems import Invalid, TooLarge
from models.sensors import with_unit
from models.structure import Structure

MAX_WHOLE = 100 * 2**20
"""Bytes of a file whose library reads all of it at once."""


@dataclass(frozen=True)
class Trace:
    name: str
    start: int | None
    sample_rate: float | None
    samples: Any
    """Can be sliced, and may still be on disk."""


Reader = Callable[[Path, Structure, Clock, ExitStack], Iterator[Trace]]
"""The stack keeps files open for as long as the traces are read."""


def _require_small(size: int, kind: str) -> None:
    if size > MAX_WHOLE:
        raise TooLarge(f"a {kind} file can hold {MAX_WHOLE // 2**20} MiB at most; split it")


def _declared(structure: Structure, *names: str) -> str:
    """The first of a signal's names that is a sensor's, or else the first."""
    return next(filter(structure.sensor_named, names), names[0])


def tdms(path: Path, structure: Structure, _: Clock, open_files: ExitStack) -> Iterator[Trace]:
    from nptdms import TdmsFile

    for group in open_files.enter_context(TdmsFile.open(path)).groups():
        for channel in group.channels():
            about = channel.properties
            if channel.dtype.kind not in "fiu":
                continue
            start, step = about.get("wf_start_time"), about.get("wf_increment")
            if start is not None:  # In UTC. LabVIEW writes its epoch, 1904, for no time.
                start = int(start.astype("datetime64[us]").astype(np.int64))
                start = (
                    start + round(about.get("wf_start_offset", 0) * times.SECOND)
                    if start > 0
                    else None
                )
            name = _declared(structure, channel.name, f"{group.name}/{channel.name}")
            yield Trace(
                with_unit(name, about.get("unit_string")),
                start,
                1 / step if step else None,
                channel,
            )


def uff(path: Path, structure: Structure, clock: Clock, _: ExitStack) -> Iterator[Trace]:
    import pyuff

    _require_small(path.stat().st_size, "UFF")
    file = pyuff.UFF(str(path))
    for index in np.flatnonzero(file.get_set_types() == 58):
        signal, start = file.read_sets(int(index)), None
        if (
            signal["func_type"] not in (0, 1)
            or not signal["abscissa_spacing"]
            or signal["data"].dtype.kind == "c"
        ):
            raise Invalid(f"UFF set {index + 1} is not an evenly sampled time response")
        with suppress(ValueError):
            local = datetime.strptime(signal["id3"], "%d-%b-%y %H:%M:%S")
            start = clock.read(local.isoformat()) + round(signal["abscissa_min"] * times.SECOND)
        names = (
            signal["id1"].partition(" : ")[0],
            signal["id1"],
            signal["ordinate_axis_lab"],
            signal["rsp_ent_name"],
        )
        name = with_unit(_declared(structure, *names), signal["ordinate_axis_units_lab"])
        yield Trace(name, start, 1 / signal["abscissa_inc"], signal["data"])


def miniseed(path: Path, structure: Structure, _: Clock, __: ExitStack) -> Iterator[Trace]:
    import pymseed

    _require_small(2 * path.stat().st_size, "miniSEED")  # It is compressed.
    for source in pymseed.MS3TraceList.from_file(str(path), unpack_data=True):
        codes = pymseed.sourceid2nslc(source.sourceid)
        name = _declared(structure, ".".join(codes), source.sourceid, codes[-1])
        for segment in source:
            if segment.sampletype != "t":
                yield Trace(
                    name, segment.starttime // 1000, segment.samprate, segment.np_datasamples.copy()
                )


def numpy(path: Path, structure: Structure, clock: Clock, open_files: ExitStack) -> Iterator[Trace]:
    """An array for each sensor by name, or one table [sample, channel] in the order declared."""
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        arrays = {"": loaded}
    else:
        open_files.enter_context(loaded)
        _require_small(sum(member.file_size for member in loaded.zip.infolist()), "npz")
        arrays = dict(loaded)
    start = clock.read(arrays.pop("start").item()) if "start" in arrays else None
    rate = float(arrays.pop("sample_rate")) if "sample_rate" in arrays else None
    for name, array in arrays.items():
        ids = [sensor.id for sensor in structure.channels]
        is_table = array.ndim == 2 and array.shape[1] == len(ids)
        if array.dtype.kind not in "fiu" or not (is_table or (array.ndim == 1 and name)):
            raise Invalid(
                f"the array {name} of shape {array.shape} is neither one sensor's samples nor a "
                f"table of samples with a column for each of the {len(ids)} channels"
            )
        for sensor, samples in zip(ids, array.T, strict=True) if is_table else [(name, array)]:
            yield Trace(sensor, start, rate, samples)
