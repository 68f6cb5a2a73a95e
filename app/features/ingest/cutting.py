"""Cut a file's signals into recordings, for diagnosis, and into readings, for all else."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.features.ingest.formats.traces import Trace
from app.features.ingest.upload import PART_VALUES, Context, Upload
from app.storage.readings.marks import blank_marks
from app.storage.recordings.schemas import Posted
from models.arrays import Array
from models.description import units
from models.description.labels import Label
from models.structure import Structure
from models.times import EARLIEST, LATEST, SECOND, Period

DURATION = 60  # Seconds, if the description gives none. By judgement: resolution against delay.
MAX_VALUES = 4_000_000  # In a recording. By judgement: 32 MB of floats are held at once.
MIN_RATE = 0.01  # Hz. The least that a posted recording may have.
Placed = list[tuple[int, Trace]]
"""Traces of one rate, each with the index of its first sample among all of theirs."""


@dataclass(frozen=True)
class Cut:
    posted: Posted
    values: int
    counted: set[str]
    """The number of the file's values that it holds and that are not also readings, and whose."""


def duration_of(structure: Structure) -> float:
    return (structure.damage and structure.damage.duration) or DURATION


def _stamps(trace: Trace, low: int, high: int) -> Array:
    """Give the times of the samples from `low` to `high`."""
    if trace.sample_rate is None:
        return np.asarray(trace.times[low:high])
    since = np.round(np.arange(low, high) / trace.sample_rate * SECOND).astype(np.int64)
    return (trace.start or 0) + since


def _timed(traces: list[Trace], context: Context) -> Iterator[Trace]:
    """Let `start` and `sample_rate` stand in for what the file does not say."""
    for trace in traces:
        if trace.times is not None:
            yield trace
            continue
        start = trace.start or context.hints.start
        rate = trace.sample_rate or context.hints.sample_rate
        if start is None or rate is None:
            missing = "start, or set the structure's timezone" if start is None else "sample_rate"
            reason = f"the file does not say when it was sampled: give {missing}"
        elif 0 < rate <= 1e6 and EARLIEST < start < LATEST - len(trace.samples) / rate * SECOND:
            if trace.sample_rate is None:
                context.tally.used.add("sample_rate")
            if trace.start is None:
                context.count_from_start([trace.label])
            rate = float(f"{rate:.9g}") if rate > 1 else rate
            yield replace(trace, start=start, sample_rate=rate)
            continue
        else:
            reason = "its sample rate or start is impossible"
        context.tally.reject(0, trace.label.name, reason, len(trace.samples))


def _named(traces: list[Trace], context: Context) -> Iterator[Trace]:
    periods: dict[Label, Period] = {}
    for trace in traces:
        [last] = _stamps(trace, len(trace.samples) - 1, len(trace.samples)).tolist()
        ends = trace.start or 0, last, *periods.get(trace.label, ())
        periods[trace.label] = min(ends), max(ends)
    assigned = context.assign(periods)
    for trace in traces:
        if isinstance(own := assigned[trace.label], str):
            context.tally.reject(0, trace.label.name, own, len(trace.samples))
        else:
            yield replace(trace, label=own)


def _uses(trace: Trace, structure: Structure) -> tuple[bool, bool]:
    """Tell whether it is stored in recordings, and whether as readings."""
    sensor = structure.sensor_named(structure.id_of(trace.label.stored))
    if (trace.sample_rate or 0) < MIN_RATE:
        return False, True
    if sensor:
        is_acceleration = sensor.measures == "acceleration"
        return is_acceleration or sensor in structure.channels, not is_acceleration
    if units.is_raw(trace.label.unit):  # It may yet be declared as either.
        quantities = {each.measures for each in structure.sensors}
        return "acceleration" in quantities or not quantities, bool(quantities)
    is_acceleration = units.symbol(trace.label.unit) in units.UNITS["acceleration"]
    return is_acceleration, not is_acceleration


def _unbroken(traces: list[Trace]) -> Iterator[Placed]:
    """Yield the stretches in which there is always a sample of one of these traces of one rate."""
    placed: Placed = []
    origin = end = 0
    for trace in sorted(traces, key=lambda trace: trace.start or 0):
        first = round(((trace.start or 0) - origin) * (trace.sample_rate or 0) / SECOND)
        if placed and first > end:
            yield placed
            placed = []
        if not placed:
            origin, first, end = trace.start or 0, 0, 0
        placed.append((first, trace))
        end = max(end, first + len(trace.samples))
    yield from [placed] if placed else []


def _windows(
    placed: Placed, size: int
) -> Iterator[tuple[int, list[tuple[Trace, int, int, Array]]]]:
    """Yield where each begins, and each trace's samples in it, after their places in both."""
    members = defaultdict(list)
    for first, trace in placed:
        for window in range(first // size, -(-(first + len(trace.samples)) // size)):
            members[window * size].append((first, trace))
    for low in sorted(members):
        parts = []
        for first, trace in members[low]:
            index = max(low - first, 0)
            samples = np.array(trace.samples[index : low + size - first], float)
            blank_marks(samples, may_be_counts=units.is_raw(trace.label.unit))
            parts.append((trace, max(first - low, 0), index, samples))
        yield low, parts


def _readings(placed: Placed, context: Context) -> Iterator[Upload]:
    labels = {label: k for k, label in enumerate(dict.fromkeys(t.label for _, t in placed))}
    for _, parts in _windows(placed, max(PART_VALUES // len(labels), 1)):
        columns = []
        for trace, _, index, samples in parts:
            rows = index + np.arange(len(samples))
            stamps = _stamps(trace, index, index + len(samples))
            columns.append((stamps, np.full(len(rows), labels[trace.label]), samples, rows + 1))
        stamps, sensors, numbers, rows = map(np.concatenate, zip(*columns, strict=True))
        upload = Upload(list(labels), stamps, sensors, numbers, rows, marks=())
        is_timed = (upload.times > 0) & (upload.times < LATEST)
        for row in upload.rows[~is_timed][:1]:
            context.tally.reject(row, None, "its time is impossible", int((~is_timed).sum()))
        yield upload[is_timed]


def _recordings(placed: Placed, context: Context) -> Iterator[Cut]:
    structure, tally, leader = context.structure, context.tally, placed[0][1]
    assert leader.start is not None
    assert leader.sample_rate is not None
    total, rate = max(first + len(t.samples) for first, t in placed), leader.sample_rate
    size = round(duration_of(structure) * rate)
    most = MAX_VALUES // len({trace.label for _, trace in placed})
    size = max(min(total if total < 1.5 * size else size, most), 1)
    for low, parts in _windows(placed, size):
        labels, channels, values, counted = dict[str, Label](), dict[str, Array](), 0, set[str]()
        for trace, place, index, samples in parts:
            sensor = structure.id_of(trace.label.stored)
            label = labels.setdefault(sensor, trace.label)
            if label.stored not in channels:
                channels[label.stored] = np.full(min(size, total - low), np.nan)
            there = channels[label.stored][place : place + len(samples)]
            is_given = np.isfinite(samples)
            is_new = is_given & np.isnan(there) & (label.unit == trace.label.unit)
            repeated = int((is_given & (there == samples)).sum())
            there[is_new] = samples[is_new]
            if _uses(trace, structure)[1]:
                continue  # It is counted as readings.
            values += int(is_new.sum())
            counted.add(sensor)
            tally.gaps += int((~is_given).sum())
            tally.duplicates += repeated
            tally.heard(sensor, bool(is_given.any()))
            if clashes := int(is_given.sum() - is_new.sum()) - repeated:
                reason = "the file has other values for that time"
                tally.reject(index + 1, label.name, reason, clashes)
        if any(np.isfinite(samples).any() for samples in channels.values()):
            start = leader.start + round(low / rate * SECOND)
            yield Cut(Posted(start, rate, channels, {}, None), values, counted)


def parts(traces: list[Trace], context: Context) -> Iterator[Upload | Cut]:
    """Readings come first, so that the recordings find their temperatures."""
    timed = list(_timed([trace for trace in traces if len(trace.samples)], context))
    recorded, read = (defaultdict[float | None, list[Trace]](list) for _ in range(2))
    for trace in _named(timed, context):
        for is_used, group in zip(_uses(trace, context.structure), (recorded, read), strict=True):
            if is_used:
                group[trace.sample_rate].append(trace)
    for groups, cut in ((read, _readings), (recorded, _recordings)):
        for alike in groups.values():
            for placed in _unbroken(alike):
                yield from cut(placed, context)
