"""What is remembered of a structure from one evaluation to the next, and the row that keeps it."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, func, insert, select, update

from app.features.alarms.hearing import Hearing
from app.storage.structures import Site
from app.tables import Record, promotions, structures, watches
from models import times
from models.alarms import activity
from models.alarms.activity import Spans
from models.cache import digest
from models.description.limits import Limit
from models.times import Period

MOST_UNJUDGED = 100  # Periods. It bounds the row; more are joined, and none is lost.
_PROMOTED = select(func.max(promotions.c.time)).where(promotions.c.structure == structures.c.id)
_STANDINGS = (
    select(structures.c.id, structures.c.description, _PROMOTED.scalar_subquery().label("promoted"))
    .add_columns(watches.c.memory, watches.c.revision)
    .outerjoin_from(structures, watches)
    .where(structures.c.id.in_(bindparam("ids", expanding=True)))
)
_OWN = update(watches).where(watches.c.structure == bindparam("id"))
_UNCHANGED = _OWN.where(watches.c.revision == bindparam("seen"))


_of_text = lru_cache(4096)(digest)


def rule_of(limit: Limit) -> tuple[str, str]:
    """Hash what it is on, and all of it."""
    subject = limit.sensor, limit.check, limit.damage, limit.direction
    return digest(*subject), digest(limit.model_dump_json(exclude_defaults=True))


class Unjudged(BaseModel):
    """Data that needed a model when none could answer."""

    why: str = ""
    periods: Spans = []

    def add(self, why: str, period: Period) -> None:
        self.why, lull = why, times.HOUR
        while len(periods := activity.united([*self.periods, period], lull)) > MOST_UNJUDGED:
            lull *= 2
        self.periods = periods


class Memory(BaseModel):
    stamp: str = ""
    """Of the description and the live models that the rest is for."""
    rules: dict[str, tuple[str, str]] = {}
    """The `rule_of` each limit."""
    tails: dict[str, Period] = {}
    """Of each limit that has excursions, as a `Splice` gives it."""
    hearing: Hearing = Hearing()
    unjudged: dict[str, Unjudged] = {}
    """By task."""
    limited_since: int | None = None
    """The latest data that had come when the first limit on readings was set."""
    faults: dict[str, tuple[int, bool]] = {}
    """When each was found, and whether earlier readings have come since."""
    examined: int = times.EARLIEST
    """The time of the readings at the last examination."""
    examination: int | None = None
    """When the next is due, by our clock."""


def standings(connection: Connection, among: Collection[str]) -> Sequence[Record]:
    """Give each structure's `id`, `description`, when `promoted`, `memory` and `revision`."""
    return connection.execute(_STANDINGS, {"ids": list(among)}).all()


def stamp(standing: Record) -> str:
    return digest(_of_text(standing.description), standing.promoted)


def is_current(connection: Connection, standing: Record) -> bool:
    """Tell whether the memory is as it was read. It stays so until the transaction ends."""
    query = select(watches.c.revision).filter_by(structure=standing.id).with_for_update()
    return bool(connection.scalar(query) == standing.revision)


def save(connection: Connection, standing: Record, memory: Memory, silent_at: int | None) -> bool:
    """Store it unless it changed since it was read. The first time, the caller holds the lock."""
    row = {"memory": memory.model_dump_json(), "silent_at": silent_at}
    if standing.revision is None:
        connection.execute(insert(watches), row | {"structure": standing.id, "revision": 0})
        return True
    row |= {"id": standing.id, "seen": standing.revision, "revision": standing.revision + 1}
    return connection.execute(_UNCHANGED, row).rowcount == 1


def outdate(site: Site) -> None:
    """Make an evaluation that is under way start again."""
    site.connection.execute(_OWN.values(revision=watches.c.revision + 1), {"id": site.id})
