"""Optional retention: old readings give way to their hourly rollups."""

from dataclasses import replace

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app.storage import arrivals
from app.storage.alarms import limits
from app.storage.readings import computed, rollups
from app.storage.readings.values import Values
from app.tables import blocks, retired
from models import times
from models.arrays import Array
from models.structure import Structure

BATCH = 200
_LAST_RETIRED = select(func.max(retired.c.last)).where(retired.c.structure == bindparam("id"))


def retire(connection: Connection, structure_id: str, structure: Structure) -> int:
    """Some of the blocks that have aged out; gives their number. The caller holds the lock."""
    if structure.retention_days is None:
        return 0
    limit = times.now() - round(structure.retention_days * times.DAY)
    limit = min(limit, arrivals.earliest(connection, structure_id))  # Not before it is looked at.
    aged = (blocks.c.structure == structure_id) & (blocks.c.first < limit) & (blocks.c.last < limit)
    rows = connection.execute(
        select(blocks).where(aged).order_by(blocks.c.first).limit(BATCH)
    ).all()
    for row in rows:
        values = Values.unpack(row.sensors, row.data)
        where = connection, structure_id, structure
        made = computed.evaluate(*where, structure.computed, [values.resolved(structure)])
        values = Values.join([values, replace(made, names=computed.labels(structure.computed))])
        kept = {"structure": structure_id, "first": row.first, "last": row.last}
        rollup = {
            "sensors": values.names,
            "rollup": rollups.of_values(values, times.HOUR).tobytes(),
        }
        connection.execute(insert(retired), kept | rollup)
    if rows:
        connection.execute(delete(blocks).where(aged, blocks.c.first <= rows[-1].first))
        limits.retire(connection, structure_id, rows[-1].last)
    return len(rows)


def last_retired(connection: Connection, structure_id: str) -> int:
    """Before all times if nothing has been retired."""
    last: int | None = connection.scalar(_LAST_RETIRED, {"id": structure_id})
    return times.EARLIEST - 1 if last is None else last


def horizon(connection: Connection, structure_id: str, stamps: Array) -> int | None:
    """The last retired time, if some of these are no later: they could be counted twice."""
    earliest = int(stamps.min())
    if earliest > times.now() - times.DAY:  # Nothing is retired so soon.
        return None
    last = last_retired(connection, structure_id)
    return last if earliest <= last else None
