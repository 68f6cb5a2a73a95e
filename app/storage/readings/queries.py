"""Read stored readings: a period, or what was measured nearest to a time."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat

import numpy as np
from sqlalchemy import JSON, Connection, Text, bindparam, cast, select, type_coerce

from app.numbered import unpacked
from app.problems import Conflict
from app.storage.readings import fibres
from app.storage.readings.blocks import OF_STRUCTURE, TOUCHED, contents
from app.storage.readings.values import Values
from app.storage.structures import Site
from app.tables import Record, blocks
from models.description.labels import Label
from models.description.units import is_raw
from models.times import EARLIEST, FUTURE, LATEST, SECOND, Period, now, to_text

_PACKED = type_coerce(blocks.c.sensors, JSON).label("sensors")
_HEADERS = select(blocks.c.first, blocks.c.last, blocks.c.size, _PACKED)
_HEADERS = _HEADERS.where(OF_STRUCTURE).limit(bindparam("limit"))
_EARLIER = _HEADERS.where(blocks.c.first <= bindparam("time")).order_by(blocks.c.first.desc())
_LATER = _HEADERS.where(blocks.c.first > bindparam("time")).order_by(blocks.c.first)
_LABELS = select(cast(blocks.c.sensors, Text)).where(TOUCHED).distinct()
_DATA = (
    select(blocks.c.last, blocks.c.sensors, blocks.c.data)
    .where(TOUCHED)
    .order_by(blocks.c.first)
    .limit(bindparam("limit"))
)


def posted(site: Site, start: int, end: int) -> Iterator[Values]:
    """Give values from `start` to `end`, in order, a block at a time."""
    for batch in chain([4], repeat(32)):
        parameters = {"id": site.id, "start": start, "end": end, "limit": batch}
        rows = site.connection.execute(_DATA, parameters).all()
        for row in rows:
            values = Values.unpack(row.sensors, row.data).resolved(site.structure)
            yield values[slice(*values.times.searchsorted([start, end + 1]))]
        if len(rows) < batch:
            return
        start = rows[-1].last + 1


def period(site: Site, start: int, end: int) -> Iterator[Values]:
    """Give those that were `posted`, with the segments and extremes of fibres."""
    return (fibres.summarised(site.structure, each) for each in posted(site, start, end))


def labels(connection: Connection, structure_id: str, start: int, end: int) -> set[str]:
    """Give the labels, as they are stored, of the blocks that a period touches."""
    lists = connection.scalars(_LABELS, {"id": structure_id, "start": start, "end": end})
    return {name for each in lists for name in unpacked(json.loads(each))}


def with_units[T](site: Site, values: Mapping[str, T], start: int, end: int) -> dict[str, T]:
    """Give values by sensor id, labelled with their unit where the period's readings stated one.

    What is made from readings then keeps its size if the sensor's unit is corrected, as they do.
    """
    stored = labels(site.connection, site.id, start, end) if values else ()
    stated = {site.structure.id_of(each) for each in stored if not is_raw(Label.parse(each).unit)}
    units = {sensor.id: sensor.unit for sensor in site.structure.sensors if sensor.id in stated}
    return {Label(name, units.get(name, "")).stored: value for name, value in values.items()}


def page(values: Iterable[Values], rows: int, size: int) -> tuple[Values, int | None]:
    """Give at most `rows` instants and about `size` values, and the time of the next, if any."""
    parts, found, total = [], 0, 0
    for part in values:
        parts.append(part)
        found, total = found + len(part.instants()) - 1, total + len(part)
        if found > rows or total > size:
            joined = Values.join(parts)
            starts = joined.instants()
            cut = starts[min(rows, found - 1, int(starts.searchsorted(size)))]
            return joined[:cut], int(joined.times[cut])
    return Values.join(parts), None


def headers(connection: Connection, structure_id: str, time: int, later: bool) -> Iterator[Record]:
    """Give blocks outward from a time, without their data, and with their labels packed."""
    limit = 4
    while True:
        parameters = {"id": structure_id, "time": time, "limit": limit}
        rows = connection.execute(_LATER if later else _EARLIER, parameters).all()
        yield from rows
        if len(rows) < limit:
            return
        time, limit = rows[-1].first - (not later), min(4 * limit, 1024)


def _joined(first: int, passed: Period | None, known: Period | None) -> Period:
    """Join a block that lacks some sensors to those just `passed`, and to any `known` beyond it."""
    ends = [first, *(passed or ()), *(known if known and known[0] <= first <= known[1] else ())]
    return min(ends), max(ends)


def nearest(
    site: Site,
    time: int,
    reach: Mapping[str, int],
    *,
    any_one: bool = False,
    since: int = EARLIEST,
    until: int = LATEST,
) -> dict[str, tuple[int, float]]:
    """Give each sensor's time and value nearest to `time`, if it is within that sensor's `reach`.

    With `any_one`, the search stops as soon as the nearest of them all is certain.
    """
    found, reach, known = {}, dict(reach), site.lacking.copy()
    for later in (False, True) if reach else ():
        outward, passed = headers(site.connection, site.id, time, later), None
        while block := next(outward, None):
            distance = max(block.first - time, time - block.last, 0)
            wanted = {name for name, limit in reach.items() if limit >= distance}
            if not wanted or block.first > until or block.last < since:
                break
            if not fibres.may_hold(site.structure, block.sensors, wanted):
                search = frozenset(wanted), later
                site.lacking[search] = passed = _joined(block.first, passed, known.get(search))
                if (beyond := passed[later]) != block.first:
                    outward = headers(site.connection, site.id, beyond - (not later), later)
                continue
            passed = None
            [values] = contents(site.connection, site.id, block.first, block.first)
            is_within = (since <= values.times) & (values.times <= until)
            values = fibres.summarised(site.structure, values[is_within].resolved(site.structure))
            names, gaps = values.names, abs(values.times - time)
            by_gap = gaps.argsort(kind="stable")
            for entry in by_gap[np.unique(values.sensors[by_gap], return_index=True)[1]]:
                name, gap = names[values.sensors[entry]], int(gaps[entry])
                if gap <= reach.get(name, -1):
                    found[name] = int(values.times[entry]), float(values.numbers[entry])
                    reach |= dict.fromkeys(reach if any_one else [name], gap - 1)
    return found


def nearest_instant(site: Site, time: int, until: int = LATEST) -> int | None:
    """Tell when a deflection, strain or tilt was measured nearest to `time`."""
    anywhere = {sensor.id: 2**62 for sensor in site.structure.gauges}
    found = nearest(site, time, anywhere, any_one=True, until=until)
    return min((at for at, _ in found.values()), key=lambda at: abs(at - time), default=None)


def latest_time(connection: Connection, structure_id: str) -> int | None:
    """Give the time of the last reading, but for those from a clock that has jumped ahead."""
    parameters = {"id": structure_id, "time": now() + FUTURE, "limit": 1}
    row = connection.execute(_EARLIER, parameters).first()
    return None if row is None else int(row.last if row.last <= now() + FUTURE else row.first)


def measured_time(site: Site, asked: int | None) -> int:
    if asked is None:
        # A logger whose clock has jumped ahead must not stay the latest.
        limit = now() + FUTURE
        time = nearest_instant(site, limit, until=limit)
        time = time or nearest_instant(site, LATEST)
    else:
        time = nearest_instant(site, asked)
    if time is None:
        raise Conflict(
            "cannot tell: no deflection, strain or tilt reading is stored; "
            "post readings, or give readings or a load in the request"
        )
    if asked is not None and abs(time - asked) > site.structure.freshness.request * SECOND:
        raise Conflict(
            f"cannot tell: nothing was measured within {site.structure.freshness.request:g} s of "
            f"{to_text(asked)}; the nearest readings are from {to_text(time)}"
        )
    return time
