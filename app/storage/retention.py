"""Optional retention: old readings give way to their hourly rollups."""

from dataclasses import replace

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app.storage import arrivals
from app.storage.alarms import limits
from app.storage.readings import computed, fibres, rollups
from app.storage.readings.values import Values
from app.storage.structures import Site
from app.tables import blocks, retired
from models import times
from models.arrays import Array

BATCH = 200  # Blocks in one transaction, so that no writer waits long.
_LAST_RETIRED = select(func.max(retired.c.last)).where(retired.c.structure == bindparam("id"))


def retire(site: Site) -> int:
    """Retire some of the blocks that have aged out, and count them. The caller holds the lock."""
    if site.structure.retention_days is None:
        return 0
    limit = times.now() - round(site.structure.retention_days * times.DAY)
    limit = min(limit, arrivals.earliest(site.connection, site.id))  # Not before it is looked at.
    aged = (blocks.c.structure == site.id) & (blocks.c.first < limit) & (blocks.c.last < limit)
    query = select(blocks).where(aged).order_by(blocks.c.first).limit(BATCH)
    rows, derived = site.connection.execute(query).all(), site.structure.derived
    for row in rows:
        values = Values.unpack(row.sensors, row.data)
        resolved = fibres.summarised(site.structure, values.resolved(site.structure))
        made = computed.evaluate(site, derived, [resolved])
        values = Values.join([values, replace(made, names=computed.labels(derived))])
        kept = {"structure": site.id, "first": row.first, "last": row.last}
        rollup = rollups.of_values(values, times.HOUR).tobytes()
        site.connection.execute(insert(retired), kept | {"sensors": values.names, "rollup": rollup})
    if rows:
        site.connection.execute(delete(blocks).where(aged, blocks.c.first <= rows[-1].first))
        limits.retire(site, rows[-1].last)
    return len(rows)


def last_retired(connection: Connection, structure_id: str) -> int:
    """It is before all times if nothing has been retired."""
    last: int | None = connection.scalar(_LAST_RETIRED, {"id": structure_id})
    return times.EARLIEST - 1 if last is None else last


def horizon(connection: Connection, structure_id: str, stamps: Array) -> int | None:
    """Give the last retired time, if some of these are no later and could be counted twice."""
    earliest = int(stamps.min())
    if earliest > times.now() - times.DAY:  # Nothing is retired so soon.
        return None
    last = last_retired(connection, structure_id)
    return last if earliest <= last else None
