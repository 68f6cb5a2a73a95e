"""What is stored but not yet looked at. It is noted with the data, so a restart loses none."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app.tables import Record, arrivals
from models import times
from models.arrays import Array
from models.structure import Structure

Kind = Literal["readings", "deletion", "review", "recordings", "change", "examination"]
"""A review is of readings that have not changed, a change is of the description or of a live
model, and an examination is of the gauges."""
UNHURRIED = 5 * times.SECOND  # By judgement.
"""Where no limit is on the readings, they are looked at in larger batches."""
SMALL = 20_000  # A second of 100 sensors at 200 Hz.
"""Values. More are not a gateway's live readings, and must not hold those up."""
LARGE = SMALL + 1
AT_ONCE = 20_000  # Under SQLite's 32,766 parameters of a statement.
_PARTS = 16
_INSERT = insert(arrivals)
_DUE = arrivals.c.due <= bindparam("now")
_WAITING = (
    select(arrivals.c.structure, func.min(arrivals.c.due).label("due"))
    .add_columns(func.min(arrivals.c.loudness).label("quietest"))
    .add_columns(func.max(arrivals.c.loudness).label("loudest"))
    .group_by(arrivals.c.structure)
    .order_by(func.min(arrivals.c.due))
)
_LIVE = _WAITING.where(_DUE, arrivals.c.size <= SMALL)
_BACKLOG = _WAITING.where(_DUE, arrivals.c.size > SMALL)
_OWN = select(arrivals).where(arrivals.c.structure.in_(bindparam("ids", expanding=True)))
_NEWEST = _OWN.order_by(arrivals.c.id.desc()).limit(AT_ONCE)
_OLDEST = _OWN.where(_DUE).order_by(arrivals.c.id).limit(AT_ONCE)
_TAKE = delete(arrivals).where(arrivals.c.id.in_(bindparam("ids", expanding=True)))


def note(
    connection: Connection,
    structure_id: str,
    kind: Kind,
    period: tuple[int, int] = (0, 0),
    size: int = 1,
    delay: int = 0,
    loudness: float | None = None,
) -> None:
    row = {
        "structure": structure_id,
        "kind": kind,
        "first": period[0],
        "last": period[1],
        "size": size,
        "due": times.now() + delay,
        "loudness": loudness,
    }
    if "arrivals" in connection.info:
        connection.info["arrivals"].append(row)
    else:
        connection.execute(_INSERT, row)


@contextmanager
def noted_together(connection: Connection) -> Iterator[None]:
    """Insert the block's arrivals in one statement at its end."""
    info = connection.info
    info["arrivals"] = []
    try:
        yield
    finally:
        rows = info.pop("arrivals")
    if rows:
        connection.execute(_INSERT, rows)


def note_readings(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    moments: Array,
    numbers: Array,
    size: int,
) -> None:
    """Note far-apart readings apart, so that a stray date does not cover all that is stored."""
    is_urgent = structure.limits or structure.checks or structure.freshness.silent
    delay = 0 if is_urgent else UNHURRIED
    loudness = float(abs(numbers).clip(max=1e100).mean()) if size <= SMALL else None
    edges = [int(moments.min()), int(moments.max())]
    if edges[1] - edges[0] > times.HOUR:
        moments = np.unique(moments)
        steps = np.diff(moments)
        usual = np.median(steps) if len(steps) > _PARTS else 0
        gaps = np.flatnonzero(steps > max(times.HOUR, 10 * usual))
        gaps = gaps[np.argsort(-steps[gaps])[: _PARTS - 1]]
        edges = sorted(edges + moments[np.append(gaps, gaps + 1)].tolist())
    for period in zip(edges[::2], edges[1::2], strict=True):
        note(connection, structure_id, "readings", period, size, delay, loudness)


def with_live_data(connection: Connection) -> Sequence[Record]:
    """Give each `structure`, when it fell `due`, and its `quietest` and `loudest` arrival."""
    return connection.execute(_LIVE, {"now": times.now()}).all()


def with_backlog(connection: Connection) -> list[str]:
    """Give the structures, from the one that has waited longest."""
    return [*connection.scalars(_BACKLOG, {"now": times.now()})]


def of(connection: Connection, among: Collection[str], *, backlog: bool) -> dict[str, list[Record]]:
    """Give them by structure: of a backlog the oldest first, and of live data the newest."""
    found, parameters = defaultdict(list), {"ids": list(among), "now": times.now()}
    for row in connection.execute(_OLDEST if backlog else _NEWEST, parameters).all():
        found[row.structure].append(row)
    return found


def waiting_since(connection: Connection, among: Collection[str] | None = None) -> dict[str, int]:
    """Tell, by structure, when the oldest of its data fell due."""
    query = select(arrivals.c.structure, func.min(arrivals.c.due))
    query = query.where(arrivals.c.kind.not_in(["examination", "change"]))
    query = query if among is None else query.where(arrivals.c.structure.in_(among))
    return dict(connection.execute(query.group_by(arrivals.c.structure)).all())


def earliest(connection: Connection, structure_id: str) -> int:
    """Give the time of the earliest reading that is waiting, or else after all times."""
    query = select(func.min(arrivals.c.first)).filter_by(structure=structure_id)
    first: int | None = connection.scalar(query.where(arrivals.c.kind.in_(["readings", "review"])))
    return times.LATEST if first is None else first


def take(connection: Connection, rows: Sequence[Record]) -> None:
    for first in range(0, len(rows), AT_ONCE):
        connection.execute(_TAKE, {"ids": [row.id for row in rows[first : first + AT_ONCE]]})
