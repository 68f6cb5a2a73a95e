"""Cut long signals into recordings: those of a file, and streams that arrive as readings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection

from app.ingest.traces import Trace
from app.ingest.upload import Rejections, Upload
from app.problems import Invalid
from app.readings import queries
from app.readings.values import Values
from app.recordings import store as recordings
from app.recordings.schemas import Posted
from app.times import EARLIEST, LATEST, SECOND
from models.arrays import Array
from models.structure import Structure

DURATION = 60
"""Of a recording, s, where the description gives none."""
MAX_VALUES = 4_000_000
COMPLETE = 0.98
"""The share of a stream's samples that a recording needs. The rest are interpolated."""
MIN_SAMPLES = 64


def _duration(structure: Structure) -> float:
    return (structure.damage and structure.damage.duration) or DURATION


def _is_slow(trace: Trace, structure: Structure) -> bool:
    """Declared, and not one of the sensors that recordings are judged by."""
    sensor = structure.sensor_named(structure.id_of(trace.name))
    return (
        sensor is not None
        and sensor.quantity != "acceleration"
        and sensor not in structure.channels
    )


def from_traces(
    traces: list[Trace], structure: Structure, start: int | None, sample_rate: float | None
) -> Iterator[Posted | Upload]:
    """`start` and `sample_rate` stand in for what the file does not say."""
    by_rate = defaultdict(list)
    for trace in traces:
        begins, rate = trace.start or start, trace.sample_rate or sample_rate
        if begins is None or rate is None:
            missing = "start, or set the structure's timezone" if begins is None else "sample_rate"
            raise Invalid(f"the file does not say enough about {trace.name!r}: give {missing}")
        if not (
            0.01 <= rate <= 1e6 and EARLIEST < begins < LATEST - len(trace.samples) / rate * SECOND
        ):
            raise Invalid(f"{trace.name!r} has an impossible sample rate or start")
        by_rate[float(f"{rate:.9g}")].append((begins, trace))
    for rate, group in by_rate.items():
        origin = min(begins for begins, _ in group)
        placed = [(round((begins - origin) * rate / SECOND), trace) for begins, trace in group]
        total = max(first + len(trace.samples) for first, trace in placed)
        size = round(_duration(structure) * rate)
        size = max(
            min(
                total if total < 1.5 * size else size, MAX_VALUES // len({t.name for _, t in group})
            ),
            1,
        )
        covered = {
            k
            for first, t in placed
            for k in range(first // size, -(-(first + len(t.samples)) // size))
        }
        for low in (size * window for window in sorted(covered)):
            length, begins = min(size, total - low), origin + round(low / rate * SECOND)
            channels: dict[str, Array] = {}
            for first, trace in placed:
                part = trace.samples[max(low - first, 0) : max(low + length - first, 0)]
                if len(part):
                    signal = channels.setdefault(trace.name, np.full(length, np.nan))
                    signal[max(first - low, 0) :][: len(part)] = part
            stamps = begins + np.round(np.arange(length) / rate * SECOND).astype(np.int64)
            for name in {trace.name for _, trace in group if _is_slow(trace, structure)} & set(
                channels
            ):
                values = Values([name], stamps, np.zeros(length, np.uint16), channels.pop(name))
                yield Upload.of(values, low + 1 + np.arange(length), Rejections())
            if channels:
                yield Posted(begins, rate, channels, {}, None)


def _from_window(values: Values, ids: list[str], duration: float) -> Posted | None:
    """On an even grid, with the channels that are nearly complete, if most are."""
    own = {
        name: values[values.sensors == values.names.index(name)]
        for name in ids
        if name in values.names
    }
    stamps = max((each.times for each in own.values()), key=len, default=np.empty(0))
    if len(stamps) < MIN_SAMPLES or not (step := np.median(np.diff(stamps))):
        return None
    # Loggers round their times, so count the steps and do not trust any single one.
    steps = int(np.round(np.diff(stamps) / step).sum())
    rate = float(f"{steps * SECOND / (stamps[-1] - stamps[0]):.5g}")
    grid = np.linspace(0, stamps[-1] - stamps[0], steps + 1) if steps < MAX_VALUES else np.empty(0)
    channels = {
        name: np.interp(grid, each.times - stamps[0], each.numbers)
        for name, each in own.items()
        if len(each) >= COMPLETE * duration * rate - 1
    }
    return (
        Posted(int(stamps[0]), rate, channels, {}, None) if 2 * len(channels) > len(ids) else None
    )


def from_stream(
    connection: Connection, structure_id: str, structure: Structure, arrived: Values
) -> Iterator[tuple[str, Posted]]:
    """Recordings, with their ids, for the windows of time that these values complete."""
    ids = [sensor.id for sensor in structure.channels if sensor.quantity == "acceleration"]
    stamps = np.unique(arrived.times[np.isin(arrived.names, ids)[arrived.sensors]])
    if not len(stamps):
        return
    length, step = (
        round(_duration(structure) * SECOND),
        int(np.median(np.diff(stamps))) if len(stamps) > 1 else 0,
    )
    latest = next(queries.headers(connection, structure_id, LATEST, later=False)).last
    windows = np.union1d(np.floor_divide(stamps, length), [(stamps[0] - SECOND) // length])
    for start in (windows * length).tolist() if step < length / MIN_SAMPLES else ():
        name = f"{start + 2**62:024x}"
        had = recordings.channels_of(connection, structure_id, name)
        if latest + 1.5 * step >= start + length and len(had) < len(ids):
            parts = queries.period(connection, structure_id, structure, start, start + length - 1)
            posted = _from_window(Values.join(list(parts)), ids, length / SECOND)
            if posted is not None and len(posted.channels) > len(had):
                yield name, posted
