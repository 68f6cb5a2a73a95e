"""National Instruments' TDMS, by npTDMS."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from app.features.ingest.formats import headings
from app.features.ingest.formats.headings import Timing
from app.features.ingest.formats.traces import Lazy, Trace, require_small
from app.features.ingest.upload import PART_VALUES, Context, require_few, sourced
from app.problems import TooLarge
from models.arrays import Array
from models.times import SECOND

# Segments, and descriptions of a channel in them. By judgement: npTDMS keeps them all in memory.
_MAX_ENTRIES = 400_000
_INTERLEAVED = 1 << 5  # The format's kTocInterleavedData.
_UNIT_KEYS = "unit_string", "NI_UnitDescription", "Unit", "unit", "Units"
_DESCRIBING = {"wf_start_time", "wf_start_offset", "wf_increment", "wf_xunit_string", *_UNIT_KEYS}
Changes = dict[int, dict[str, Any]]
"""The properties that a channel is given, by the index of the sample that they come with."""


def _segments(path: Path, context: Context) -> dict[str, Changes]:
    """Each segment has its own properties, of which npTDMS would give only the last."""
    from nptdms.reader import TdmsReader

    reader, found, entries, end = TdmsReader(path), defaultdict[str, Changes](dict), 0, 0
    read_segment = reader._read_segment_metadata

    def noting(*arguments: Any) -> Any:
        nonlocal entries, end
        segment, properties = read_segment(*arguments)
        is_described = segment.data_position - segment.position > 28
        entries += 1 + is_described * len(segment.ordered_objects)
        end = segment.next_segment_pos - segment.segment_incomplete
        if entries > _MAX_ENTRIES:
            raise TooLarge("it has too many segments; defragment it, or split it")
        objects = segment.ordered_objects if is_described else []
        sizes = [each.data_size for each in objects if each.has_data]
        at_once = sum(sizes) if segment.toc_mask & _INTERLEAVED else max(sizes, default=0)
        require_small(at_once, "one chunk of a TDMS file")
        for name, given in (properties or {}).items():
            if own := {key: value for key, value in given if key in _DESCRIBING}:
                before = reader.object_metadata.get(name)
                found[name].setdefault(before.num_values if before else 0, {}).update(own)
        return segment, properties

    reader._read_segment_metadata = noting
    try:
        reader.read_metadata()
    finally:
        reader.close()
    if end != path.stat().st_size:
        context.tally.warn("the file is cut short; what is there was read")
    return found


def _unit(about: dict[str, Any]) -> str:
    return str(next(filter(None, map(about.get, _UNIT_KEYS)), ""))


def _seconds(about: dict[str, Any], key: str) -> float:
    """Give a waveform's offset or increment in seconds."""
    unit = "wf_xunit_string" in about and Timing([]).noting(str(about["wf_xunit_string"])).unit
    return float(about.get(key) or 0) * (unit or SECOND) / SECOND


def _start(about: dict[str, Any]) -> int | None:
    """Give the start in UTC. LabVIEW writes its epoch, 1904, for no time."""
    stamp: Any = about.get("wf_start_time")
    is_time = hasattr(stamp, "as_datetime64")
    start = int(stamp.as_datetime64("us").astype(np.int64)) if is_time else 0
    return start + round(_seconds(about, "wf_start_offset") * SECOND) if start > 0 else None


def _runs(channel: Any, changes: Changes) -> Iterator[Trace]:
    """A new trace begins wherever a segment does not go on from the one before."""
    # What is said only after the first samples still describes them.
    about = dict(ChainMap(*(changes[index] for index in sorted(changes))))
    runs: list[tuple[int, int | None, float, str]] = []
    for index, own in sorted((Changes({0: {}}) | changes).items()):
        said, about = _start(about), about | own
        start, step, unit = _start(about), _seconds(about, "wf_increment"), _unit(about)
        if runs:
            first, began, pace, known = runs[-1]
            due = began and began + round((index - first) * pace * SECOND)
            goes_on = start == said or (due and start and abs(start - due) < 0.75 * pace * SECOND)
            if goes_on and (step, unit) == (pace, known):
                continue
            start = due if goes_on else start
        runs.append((index, start, step, unit))
    ends = [*(run[0] for run in runs[1:]), len(channel)]
    for (first, start, step, unit), end in zip(runs, ends, strict=True):
        label = sourced(channel.name, unit, f"{channel.group_name}/")
        samples = Lazy(lambda low, high: channel[low:high], first, end - first)
        yield Trace(label, start, 1 / step if step else None, samples)


def _stamps(clock: Any, start: int) -> tuple[Callable[[int, int], Array], float | None]:
    """Read a channel of timestamps, or of seconds since `start`; give its rate too, if even."""
    stated = (headings.of(clock.name) or Timing([])).noting(_unit(clock.properties)[:40])
    unit = stated.unit or SECOND

    def stamps(low: int, high: int) -> Array:
        part = clock[low:high]
        if part.dtype.kind == "M":
            return np.asarray(part.astype("datetime64[us]").astype(np.int64))
        micros = np.nan_to_num(part.astype(float) * unit, nan=1e18).clip(-1e18, 1e18).round()
        return np.asarray(micros.astype(np.int64) + start)

    first, count = int(stamps(0, 1)[0]), len(clock)
    step = (int(stamps(count - 1, count)[0]) - first) / max(count - 1, 1)
    for low in range(0, count, PART_VALUES):
        part = stamps(low, min(low + PART_VALUES, count))
        drift = part - first - step * (low + np.arange(len(part)))
        if not 0 < step <= SECOND or abs(drift).max() > 2:
            return stamps, None
    return stamps, float(f"{SECOND / step:.6g}")


def _timed(trace: Trace, stamps: Callable[[int, int], Array], rate: float | None) -> Trace:
    times = Lazy(stamps, trace.samples.first, len(trace.samples))
    start = int(times[:1][0]) if len(times) else None
    return replace(trace, start=start, sample_rate=rate, times=None if rate else times)


def _clock_of(channel: Any, channels: list[Any]) -> Any:
    """Find the group's times for it: of the same length, named after it, or just before."""
    place = next(k for k, each in enumerate(channels) if each is channel)

    def closeness(index: int) -> tuple[object, ...]:
        each = channels[index]
        named = channel.name in re.split(r"[\s_()\[\]]+", each.name)
        is_whole, is_dated = len(each) == len(channel), each.dtype.kind == "M"
        return is_whole, is_dated, named, index < place, -abs(index - place)

    clocks = [k for k, each in enumerate(channels) if _is_clock(each) and len(each) >= len(channel)]
    return channels[max(clocks, key=closeness)] if clocks else None


def _is_clock(channel: Any) -> bool:
    kind = channel.dtype.kind
    return kind == "M" or (kind in "fiu" and headings.is_time(channel.name))


def read(path: Path, context: Context, open_files: ExitStack) -> Iterator[Trace]:
    from nptdms import TdmsFile

    changes, stamps = _segments(path, context), cache(_stamps)
    file = open_files.enter_context(TdmsFile.open(path))
    is_cut = file.file_status.incomplete_final_segment
    require_few(sum(map(len, file.groups())), context.structure)
    for group in file.groups():
        channels = [each for each in group.channels() if len(each)]
        for channel in filterfalse(_is_clock, channels):
            if channel.dtype.kind not in "fiub":
                context.tally.reject(0, channel.name, "it holds no real numbers", len(channel))
                continue
            runs, clock = list(_runs(channel, changes[channel.path])), _clock_of(channel, channels)
            fits = clock is not None and (len(clock) == len(channel) or is_cut)
            is_waveform = runs[0].start and runs[0].sample_rate
            if not fits or (is_waveform and clock.dtype.kind != "M"):
                yield from runs
                continue
            is_counted = clock.dtype.kind != "M" and np.mean(clock[:100] >= 1e8) < 0.5
            start = (runs[0].start or context.hints.start) if is_counted else 0
            if start and not runs[0].start:
                context.count_from_start([runs[0].label])
            for run in runs:
                yield run if start is None else _timed(run, *stamps(clock, start))
