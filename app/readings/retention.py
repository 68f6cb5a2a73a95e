"""Optional retention: old readings give way to their hourly rollups."""

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app import times
from app.readings import rollups
from app.readings.values import Values
from app.tables import blocks, retired
from models.structure import Structure

BATCH = 200
_LAST_RETIRED = select(func.max(retired.c.last)).where(retired.c.structure == bindparam("id"))


def retire(connection: Connection, structure_id: str, structure: Structure) -> int:
    """Some of the blocks that have aged out; gives their number. The caller holds the lock."""
    if structure.retention_days is None:
        return 0
    limit = times.now() - round(structure.retention_days * times.DAY)
    aged = (blocks.c.structure == structure_id) & (blocks.c.first < limit) & (blocks.c.last < limit)
    rows = connection.execute(
        select(blocks).where(aged).order_by(blocks.c.first).limit(BATCH)
    ).all()
    for row in rows:
        rollup = rollups.of_values(Values.unpack(row.sensors, row.data), times.HOUR).tobytes()
        kept = {
            "structure": structure_id,
            "first": row.first,
            "last": row.last,
            "sensors": row.sensors,
        }
        connection.execute(insert(retired), kept | {"rollup": rollup})
    if rows:
        connection.execute(delete(blocks).where(aged, blocks.c.first <= rows[-1].first))
    return len(rows)


def last_retired(connection: Connection, structure_id: str) -> int:
    """Before all times if nothing has been retired."""
    last: int | None = connection.scalar(_LAST_RETIRED, {"id": structure_id})
    return times.EARLIEST - 1 if last is None else last


def horizon(connection: Connection, structure_id: str, values: Values) -> int | None:
    """The last retired time, if some of these values are no later: they could be counted twice."""
    earliest = int(values.times.min())
    if earliest > times.now() - times.DAY:  # Nothing is retired so soon.
        return None
    last = last_retired(connection, structure_id)
    return last if earliest <= last else None
