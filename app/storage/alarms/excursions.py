"""The stored samples that decide a limit's episodes, and how new ones are spliced in among them.

They are kept in chunks, each with the state of the fold before it. So readings of any age are put
in their place, and the fold runs again from there only until it meets a state that it had before.
"""

from collections.abc import Callable, Iterator
from compression import zstd
from copy import deepcopy
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select

from app.storage.structures import Site
from app.tables import excursions
from models import times
from models.alarms.episodes import NEVER, Episode, Fold, State
from models.alarms.traces import Sample, Trace
from models.description.limits import Limit
from models.times import Period

CHUNK = 128  # Samples. By judgement: each new one rewrites its chunk.
Following = Callable[[int, int], list[Sample]]
"""At least so many samples of the trace from a time on, if it has them."""


@dataclass
class Chunk:
    first: int
    state: State
    samples: list[Sample] = field(default_factory=list)
    carried: list[Episode] = field(default_factory=list)
    """Open episodes that were found under another limit. Each comes after its `last` sample."""

    @property
    def last(self) -> int:
        return max([each.time for each in self.samples] + [each.last for each in self.carried])


_CHUNK = TypeAdapter(Chunk)


@dataclass(frozen=True)
class Splice:
    """What became of the samples from `start` to just before `end`."""

    start: int
    end: int
    chunks: list[Chunk]
    episodes: list[Episode]
    """Those that settle within it."""
    tail: Period | None
    """If it reached the end: the time of the last sample, and when a quiet one next matters."""


def _own(structure_id: str, name: str) -> ColumnElement[bool]:
    return (excursions.c.structure == structure_id) & (excursions.c.name == name)


def _chunks(connection: Connection, structure_id: str, name: str, time: int) -> Iterator[Chunk]:
    """Yield the chunks from the one that holds a time."""
    own, first = _own(structure_id, name), excursions.c.first
    begins = select(func.max(first)).where(own, first <= time).scalar_subquery()
    bound, limit = first >= func.coalesce(begins, time), 4
    while rows := connection.execute(
        select(excursions).where(own, bound).order_by(first).limit(limit)
    ).all():
        yield from (_CHUNK.validate_json(zstd.decompress(row.data)) for row in rows)
        if len(rows) < limit:
            return
        bound, limit = first > rows[-1].first, 64


def _last_near(chunks: list[Chunk], samples: list[Sample], time: int) -> int | None:
    """Give the time of the last near sample before this one."""
    episodes = [c.state.episode for c in chunks[:1]] + [e for c in chunks for e in c.carried]
    near = [s.time for s in samples if s.value is not None] + [e.last for e in episodes if e]
    return max((each for each in near if each < time), default=None)


def _quiet_after(limit: Limit, end: int, last_near: int, following: Following) -> list[Sample]:
    """Give stored samples after `end` that could clear an episode, though none needed them."""
    due, found = last_near + limit.hold_micros, following(end + 1, limit.samples)
    if found and found[-1].time < due and all(each.value is None for each in found):
        found += following(due, 1)
    near = next((k for k, each in enumerate(found) if each.value is not None), None)
    return found[:near]  # A near one is stored already, or is still to be looked at.


def splice(
    site: Site,
    name: str,
    period: Period,
    trace: Trace,
    cuts: list[int],
    following: Following | None,
) -> Splice:
    """Put the trace in place of what the period had. Nothing is written yet.

    There is no need of `following` when nothing after the period has been looked at.
    """
    (start, end), horizon = period, times.now() + times.FUTURE
    limit = site.structure.limits_in_force[name]
    stored, touched = _chunks(site.connection, site.id, name, start), []
    while (later := next(stored, None)) and later.first <= end:
        touched.append(later)
    old = [sample for chunk in touched for sample in chunk.samples]
    samples = [each for each in old if not start <= each.time <= end]
    samples += trace.samples(limit, horizon, _last_near(touched, old, start))
    carried = {episode.last: episode for chunk in touched for episode in chunk.carried}
    for time in carried:
        samples += trace.between(time + 1, end).samples(limit, horizon, time)
    if following and (last_near := _last_near(touched, samples, end + 1)) is not None:
        samples += _quiet_after(limit, end, last_near, following)

    begin = min(touched[0].first, start) if touched else start
    state = deepcopy(touched[0].state) if touched and touched[0].first <= start else State()
    fold, chunks = Fold(limit, state, cuts, horizon), list[Chunk]()
    waiting = {each.time: each for each in reversed(samples)}
    while True:
        bound = later.first if later else NEVER
        for time in sorted(each for each in waiting.keys() | carried.keys() if each < bound):
            is_full = not chunks or len(chunks[-1].samples) >= CHUNK
            first = time if chunks else begin
            chunk = Chunk(first, deepcopy(fold.state)) if is_full else chunks[-1]
            if time in waiting and fold.add(sample := waiting.pop(time)):
                chunk.samples.append(sample)
            if time in carried:
                chunk.carried.append(carried.pop(time))
                fold.carry(chunk.carried[-1])
            if is_full and (chunk.samples or chunk.carried):
                chunks.append(chunk)
        if later is None or (not waiting and fold.state == later.state):
            break
        waiting |= {each.time: each for each in later.samples}
        carried |= {episode.last: episode for episode in later.carried}
        later = next(stored, None)
    if later:
        return Splice(begin, later.first, chunks, fold.episodes, None)
    tail = chunks[-1].last if chunks else begin - 1, fold.state.wakes(limit)
    fold.finish()
    return Splice(begin, NEVER + 1, chunks, fold.episodes, tail)


def _add(connection: Connection, structure_id: str, name: str, chunks: list[Chunk]) -> None:
    rows = [
        {"structure": structure_id, "name": name, "first": chunk.first}
        | {"data": zstd.compress(_CHUNK.dump_json(chunk), 1)}
        for chunk in chunks
    ]
    if rows:
        connection.execute(insert(excursions), rows)


def save(connection: Connection, structure_id: str, name: str, spliced: Splice) -> None:
    replaced = excursions.c.first.between(spliced.start, spliced.end - 1)
    connection.execute(delete(excursions).where(_own(structure_id, name), replaced))
    _add(connection, structure_id, name, spliced.chunks)


def restart(connection: Connection, structure_id: str, name: str, carried: list[Episode]) -> None:
    """Forget the samples, which were judged by a limit that no longer holds."""
    connection.execute(delete(excursions).where(_own(structure_id, name)))
    first = min((episode.last for episode in carried), default=0)
    _add(connection, structure_id, name, [Chunk(first, State(), [], carried)] if carried else [])


def retire(connection: Connection, structure_id: str, time: int) -> None:
    """Forget the chunks that end by a time. The next one's state stands for them."""
    later = excursions.alias()
    is_followed = exists().where(
        later.c.structure == structure_id,
        later.c.name == excursions.c.name,
        later.c.first.between(excursions.c.first + 1, time),
    )
    own = excursions.c.structure == structure_id
    connection.execute(delete(excursions).where(own, excursions.c.first < time, is_followed))
