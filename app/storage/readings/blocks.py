"""Write readings as compressed blocks. A structure's blocks never overlap in time.

A new value joins the block whose period holds its time, which is how a resent one is recognised,
or else starts a block. Runs of small blocks, as single rows leave them, are merged as they grow.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import batched, pairwise

import numpy as np
from sqlalchemy import (
    Connection,
    Executable,
    bindparam,
    delete,
    event,
    func,
    insert,
    select,
    union_all,
)

from app.storage.readings.rollups import hourly
from app.storage.readings.values import Values
from app.storage.structures import Site
from app.tables import Record, blocks
from models.times import LATEST

BLOCK_SIZE = 16_384  # Values. By judgement: compression against the cost of a late value.
MERGE_RUN = 16  # By judgement: fewer are merged more often, and more are slower to read.
MOST_REWRITTEN = 32
"""Blocks in one transaction, so that filling in a long history holds up no other writer."""
_AT_ONCE = 16  # Structures in one look-up. By judgement: each number of them is another statement.

OF_STRUCTURE = blocks.c.structure == bindparam("id")
_BETWEEN = OF_STRUCTURE & blocks.c.first.between(bindparam("start"), bindparam("end"))
_PERIODS = select(blocks.c.first, blocks.c.last, blocks.c.size)
_LATEST = _PERIODS.order_by(blocks.c.first.desc()).limit(MERGE_RUN + 8)
_BEFORE = _LATEST.where(OF_STRUCTURE, blocks.c.first <= bindparam("start"))
_WITHIN = _PERIODS.where(_BETWEEN).order_by(blocks.c.first).limit(MOST_REWRITTEN)
_CONTENTS = select(blocks.c.sensors, blocks.c.data).where(_BETWEEN).order_by(blocks.c.first)
_INSERT = insert(blocks)
_DELETE = delete(blocks).where(_BETWEEN)


@dataclass
class Outcome:
    stored: int = 0
    duplicates: int = 0
    conflicts: list[tuple[int, float]] = field(default_factory=list)
    """Entries that differ from a value already there, and that value."""
    until: int = LATEST
    """Entries from this time on have not been dealt with."""


def contents(connection: Connection, structure_id: str, start: int, end: int) -> list[Values]:
    """Give the blocks that begin from `start` to `end`."""
    rows = connection.execute(_CONTENTS, {"id": structure_id, "start": start, "end": end})
    return [Values.unpack(*row) for row in rows]


_BEGINS = (
    select(blocks.c.first)
    .where(OF_STRUCTURE, blocks.c.first <= bindparam("start"))
    .order_by(blocks.c.first.desc())
    .limit(1)
    .correlate(None)
    .scalar_subquery()
)
TOUCHED = (
    OF_STRUCTURE
    & blocks.c.first.between(func.coalesce(_BEGINS, bindparam("start")), bindparam("end"))
    & (blocks.c.last >= bindparam("start"))
)
"""The blocks of `id` that have a part of `start` to `end`, by the index on where they begin."""


def _replace(
    connection: Connection, structure_id: str, old: Sequence[Record], values: Values
) -> None:
    if old:
        replaced = {"id": structure_id, "start": old[0].first, "end": old[-1].first}
        connection.execute(_DELETE, replaced)
    for part in map(Values.compact, values.split(BLOCK_SIZE)):
        period = {"first": int(part.times[0]), "last": int(part.times[-1]), "size": len(part)}
        row = {
            "structure": structure_id,
            "sensors": part.names,
            "rollup": hourly(part),
            "data": part.pack(),
        }
        if "blocks" in connection.info:
            connection.info["blocks"].append(row | period)
        else:
            connection.execute(_INSERT, row | period)


@cache
def _tails(count: int) -> Executable:
    """The last blocks of the structures `id0`, `id1` and so on, each found by the index."""
    own = _LATEST.add_columns(blocks.c.structure)
    each = (own.where(blocks.c.structure == bindparam(f"id{k}")) for k in range(count))
    return union_all(*(query.subquery().select() for query in each)).order_by("first")


@contextmanager
def added_together(connection: Connection, among: Collection[str]) -> Iterator[None]:
    """Let these locked structures share the look-up and the insert that each `add` needs.

    New blocks wait only until the connection's next statement, so no query misses them.
    """
    tails: dict[str, list[Record]] = {name: [] for name in among}
    for ids in batched(among, _AT_ONCE, strict=False):
        for row in connection.execute(_tails(len(ids)), {f"id{k}": v for k, v in enumerate(ids)}):
            tails[row.structure].append(row)
    info = connection.info

    def flush(*_: object) -> None:
        if rows := info["blocks"]:
            info["blocks"] = []
            connection.execute(_INSERT, rows)

    info |= {"blocks": [], "tails": tails}
    event.listen(connection, "before_execute", flush)
    try:
        yield
        flush()
    finally:
        event.remove(connection, "before_execute", flush)
        del info["blocks"], info["tails"]


def _near(site: Site, first: int, last: int) -> tuple[list[Record], int]:
    """Give the blocks just before a period and in it, and the time until which those are all."""
    tail: list[Record] | None = site.connection.info.get("tails", {}).pop(site.id, None)
    if tail is not None and all(block.first <= first for block in tail[-1:]):
        return tail, LATEST
    before = site.connection.execute(_BEFORE, {"id": site.id, "start": first}).all()
    period = {"id": site.id, "start": first + 1, "end": last}
    within = site.connection.execute(_WITHIN, period).all() if last > first else []
    return [*before[::-1], *within], within[-1].first if len(within) == MOST_REWRITTEN else LATEST


def _small_run(before: Sequence[Record], size: int) -> Sequence[Record]:
    """Give the blocks to merge with a new one that follows them, once there are enough.

    A block joins only newer ones that are about its size together, so each value is rewritten
    a few times at most.
    """
    count = 0
    for block in reversed(before):
        if block.size > max(2 * size, BLOCK_SIZE // 64) or size + block.size > BLOCK_SIZE:
            break
        size, count = size + block.size, count + 1
    return before[-count:] if count >= MERGE_RUN - 1 else []


def add(site: Site, values: Values) -> Outcome:
    """Store what is new, under its labels, as far as `until`. The caller holds the lock."""
    outcome = Outcome()
    if not len(values):
        return outcome
    site.lacking.clear()
    near, outcome.until = _near(site, int(values.times.min()), int(values.times.max()))
    # Even slots are the gaps between blocks, odd slots the blocks.
    edges = [edge for block in near for edge in (block.first, block.last + 1)]
    slots = np.searchsorted(edges, values.times, side="right")
    by_slot = np.argsort(slots, kind="stable")[: np.count_nonzero(values.times < outcome.until)]
    ordered = slots[by_slot]
    cuts = [0, *((ordered[1:] != ordered[:-1]).nonzero()[0] + 1).tolist(), len(ordered)]
    for start, end in pairwise(cuts):
        entries = by_slot[start:end]
        index, in_block = divmod(slots[entries[0]], 2)
        old = near[index : index + 1] if in_block else []
        if not in_block and len(cuts) == 2:
            old = list(_small_run(near[:index], len(entries)))
        stored = contents(site.connection, site.id, old[0].first, old[-1].first) if old else []
        merged, known = Values.join([*stored, values[entries]]), sum(map(len, stored))
        resolved = merged.resolved(site.structure)
        (order, originals), numbers = resolved.order(), resolved.numbers
        # Two stored names may since have become one sensor; neither of them is given up.
        repeated = (order != originals) & (order >= known)
        if repeats := int(np.count_nonzero(repeated)):
            given, there = numbers[order[repeated]], numbers[originals[repeated]]
            differs = abs(given - there) > 1e-12 * abs(there)  # Beyond a unit's rounding.
            outcome.duplicates += repeats - int(differs.sum())
            clashing = entries[order[repeated][differs] - known]
            outcome.conflicts += zip(clashing.tolist(), there[differs].tolist(), strict=True)
        if new := len(entries) - repeats:
            outcome.stored += new
            _replace(site.connection, site.id, old, merged[order[~repeated]])
    return outcome


def remove(connection: Connection, structure_id: str, start: int, end: int) -> int:
    """Delete the values from `start` to `end` and count them. The caller holds the lock."""
    removed, period = 0, {"id": structure_id, "start": start, "end": end}
    for block in connection.execute(_PERIODS.where(TOUCHED), period).all():
        kept = Values.join([])
        if block.first < start or block.last > end:
            [kept] = contents(connection, structure_id, block.first, block.first)
            kept = kept[(kept.times < start) | (kept.times > end)]
        _replace(connection, structure_id, [block], kept)
        removed += block.size - len(kept)
    return removed
