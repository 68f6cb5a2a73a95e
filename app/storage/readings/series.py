"""Downsampled readings over any period. From an hour up they come from the blocks' rollups."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import chain

import numpy as np
from sqlalchemy import case, null, select

from app.storage.readings import chunks, computed, queries, rollups
from app.storage.readings.blocks import TOUCHED
from app.storage.readings.values import Values, require_indexable
from app.storage.structures import Site
from app.tables import blocks, retired
from models.arrays import Array
from models.description.sensors import Sensor
from models.times import HOUR, SECOND, Period

_SECONDS = (0.001, 0.01, 0.1, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800)
INTERVALS = [round(s * SECOND) for s in _SECONDS] + [h * HOUR for h in (1, 2, 3, 6, 12, 24)]


def interval_for(least: float) -> int:
    """Give the next round interval, µs."""
    days = -(-int(least) // INTERVALS[-1])
    return next((each for each in INTERVALS if each >= least), days * INTERVALS[-1])


def _records(
    site: Site, start: int, end: int, interval: int, is_wanted: Callable[[str], bool]
) -> Iterator[tuple[list[str], bytes]]:
    rollup = blocks.c.rollup if interval >= HOUR else null()
    query = select(blocks.c.sensors, rollup, case((rollup.is_(None), blocks.c.data)))
    query = query.where(TOUCHED).execution_options(yield_per=200)
    parameters = {"id": site.id, "start": start, "end": end}
    for names, summary, data in site.connection.execute(query, parameters):
        if summary is None:
            values, wanted = Values.unpack(names, data), np.array([*map(is_wanted, names)])
            summary = rollups.of_values(values[wanted[values.sensors]], interval).tobytes()
        yield names, summary
    old = select(retired.c.sensors, retired.c.rollup).filter_by(structure=site.id)
    yield from site.connection.execute(old.where(retired.c.last >= start, retired.c.first <= end))


def _computed_records(
    site: Site, sensors: list[Sensor], period: Period, interval: int
) -> Iterator[tuple[list[str], bytes]]:
    """These have no rollups, as their formulas may change, so the terms' readings are read."""
    if not sensors:
        return
    for chunk in chunks.cut(chunks.outline(site.connection, site.id, *period), *period):
        values = computed.evaluate(site, sensors, list(queries.period(site, *chunk)))
        yield computed.labels(sensors), rollups.of_values(values, interval).tobytes()


def downsample(
    site: Site, start: int, end: int, interval: int, sensors: Collection[str] | None = None
) -> tuple[list[str], Array]:
    """Give sensor names and rollup records, for the whole intervals that the period touches.

    With no `sensors` it is all that are stored, but for the points of fibres.
    """
    start, end = start - start % interval, end - end % interval + interval - 1
    by_names = defaultdict(list)
    points = {name for each in site.structure.fibres.values() for name in each.points}

    @cache
    def is_wanted(label: str) -> bool:
        name = site.structure.id_of(label)
        return name not in points if sensors is None else name in sensors

    asked = [sensor for sensor in site.structure.derived if sensor.id in (sensors or ())]
    for names, records in chain(
        _records(site, start, end, interval, is_wanted),
        _computed_records(site, asked, (start, end), interval),
    ):
        by_names[tuple(names)].append(records)
    places: dict[str, int] = {}
    parts = [np.empty(0, rollups.RECORD)]
    for stored, pieces in by_names.items():
        part = np.frombuffer(b"".join(pieces), rollups.RECORD)
        part = part[(start <= part["time"]) & (part["time"] <= end)]
        part = part[np.array([*map(is_wanted, stored)])[part["sensor"]]]
        ids, factors, shifts = zip(*map(site.structure.resolve, stored), strict=True)
        factor, shift = np.array([factors, shifts])[:, part["sensor"]]
        part["sum"] = part["sum"] * factor + shift * part["count"]
        part["min"], part["max"] = part["min"] * factor + shift, part["max"] * factor + shift
        lookup = [
            places.setdefault(name, len(places)) if is_wanted(label) else 0
            for label, name in zip(stored, ids, strict=True)
        ]
        require_indexable(places)
        part["sensor"] = np.array(lookup)[part["sensor"]]
        parts.append(part)
    return list(places), rollups.merged(np.concatenate(parts), interval)
