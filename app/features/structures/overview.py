"""Structures at a glance."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, select

from app.storage import arrivals, versions
from app.storage.alarms.store import NEEDS_ATTENTION
from app.storage.readings.queries import latest_time
from app.storage.recordings import store as recordings
from app.tables import alarms
from models.description.quantities import Quantity
from models.mechanics.geometry import Superstructure
from models.structure import Structure
from models.times import SECOND, Moment, now


class Summary(BaseModel):
    id: str
    name: str
    kind: str | None
    sensors: int

    @staticmethod
    def of(structure_id: str, structure: Structure) -> Summary:
        kind, sensors = structure.model.kind if structure.model else None, len(structure.sensors)
        return Summary(id=structure_id, name=structure.name, kind=kind, sensors=sensors)


class Overview(Summary):
    state: Literal["critical", "warning", "no alarm", "no data"]
    """The worst of the alarms that are open or not yet acknowledged."""
    alarms: int
    unchecked_seconds: float | None
    """For how long stored data have been waiting to be compared with the limits, if any are."""
    last_reading: Moment | None
    models: list[str]
    """The tasks that have a live model."""


class Traits(BaseModel):
    """What can be asked of a structure that has fields."""

    is_solid: bool
    """It has a cross-section, and its points may have a `z`."""
    main_moment: Quantity
    quantities: list[Quantity]
    on_members: list[Quantity]
    """Those that a regular grid would miss: ask for their survey."""

    @staticmethod
    def of(deck: Superstructure) -> Traits:
        return Traits(
            is_solid=deck.is_solid,
            main_moment=deck.main_moment,
            quantities=list(deck.quantities),
            on_members=[each for each in deck.quantities if deck.is_on_members(each)],
        )


class State(Overview):
    superstructure: Traits | None
    """Null if the structure has no fields."""

    @staticmethod
    def read(connection: Connection, structure_id: str, structure: Structure) -> State:
        [overview] = overviews(connection, {structure_id: structure})
        traits = Traits.of(structure.deck) if structure.has_fields else None
        return State(**dict(overview), superstructure=traits)


def overviews(connection: Connection, structures: Mapping[str, Structure]) -> list[Overview]:
    raised: dict[str, Counter[str]] = defaultdict(Counter)
    active = select(alarms.c.structure, alarms.c.level).where(NEEDS_ATTENTION)
    for name, level in connection.execute(active.where(alarms.c.structure.in_(structures))):
        raised[name][level] += 1
    waiting = arrivals.waiting_since(connection, list(structures))
    live, listed = versions.live_fingerprints(connection, list(structures)), []
    for name, structure in structures.items():
        latest = latest_time(connection, name)
        has_data = latest is not None or recordings.latest(connection, name, 1)
        unchecked = max(now() - waiting[name], 0) / SECOND if name in waiting else None
        tasks = [t for t in ("field", "damage") if live.get((name, t)) == structure.fingerprint(t)]
        overview = Overview(
            **dict(Summary.of(name, structure)),
            state=min(raised[name], default="no alarm" if has_data else "no data"),
            alarms=raised[name].total(),
            unchecked_seconds=unchecked,
            last_reading=latest,
            models=tasks,
        )
        listed.append(overview)
    return listed
