from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.access.bodies import DESCRIPTIONS
from app.access.policy import Access
from app.features.structures.overview import Overview, State, Summary, overviews
from app.problems import Conflict, Invalid, NotFound
from app.storage import structures
from app.web import Caller, Db, StructureId
from models.description.base import Point
from models.description.quantities import Quantity
from models.description.sensors import SensorEvent
from models.mechanics.geometry import CrossSection
from models.structure import MAX_EVENTS, Structure

router = APIRouter(prefix="/structures", tags=["structures"])


@router.get("")
@Access("viewer", reach="filtered")
def list_structures(database: Db, key: Caller) -> list[Overview]:
    """Each with its state."""
    with database.read() as connection:
        covered = {k: s for k, s in structures.every(connection).items() if key.covers(k)}
        return overviews(connection, covered)


@router.get("/{id}/state")
@Access("viewer")
def read_state(database: Db, structure_id: StructureId) -> State:
    with database.read() as connection:
        return State.read(connection, structure_id, structures.get(connection, structure_id))


@router.put("/{id}", responses={201: {"model": Summary}})
@Access("admin", DESCRIPTIONS)
def define_structure(
    database: Db, structure_id: StructureId, structure: Structure, response: Response
) -> Summary:
    """Create or replace. Data are kept; a change to `model` or `load` needs a new training."""
    with database.write() as connection:
        if structures.put(connection, structure_id, structure):
            response.status_code = 201
    return Summary.of(structure_id, structure)


@router.get("/{id}", response_model_exclude_unset=True)
@Access("viewer")
def read_structure(database: Db, structure_id: StructureId) -> Structure:
    """The description as it was sent, ready to be edited and sent again."""
    return structures.read(database, structure_id)


@router.get("/{id}/section")
@Access("viewer")
def read_cross_section(
    database: Db, structure_id: StructureId, u: Annotated[float, Query(allow_inf_nan=False)]
) -> CrossSection:
    """The parts of a deck at this `u`, as the service has understood its description."""
    structure = structures.read(database, structure_id)
    return structure.deck.cross_section(u, structure.monitored)


@router.get("/{id}/survey")
@Access("viewer")
def read_survey(database: Db, structure_id: StructureId, quantity: Quantity) -> list[Point]:
    """Points that cover wherever a quantity exists: along the girders, say, or at the bearings."""
    return [*map(tuple, structures.read(database, structure_id).deck.survey(quantity).tolist())]


@router.delete("/{id}", status_code=204)
@Access("admin")
def delete_structure(database: Db, structure_id: StructureId) -> None:
    """With all of its data, jobs and models."""
    with structures.writing(database, structure_id) as site:
        structures.remove(site)


@router.post("/{id}/sensors/{sensor}/history", response_model_exclude_unset=True)
@Access("admin")
def add_sensor_event(
    database: Db, structure_id: StructureId, sensor: str, event: SensorEvent
) -> list[SensorEvent]:
    """Record a replacement, a re-zeroing or a new scale from its time on. No reading is altered.

    To correct an entry, send the description with its `sensor_history` edited.
    """
    with structures.writing(database, structure_id) as site:
        if (found := site.structure.sensor_named(sensor)) is None:
            raise NotFound(f"the structure has no sensor {sensor!r}")
        if found.instrument != found.id:
            raise Invalid(f"an event is of the whole fibre, {found.instrument}")
        events = {each.time: each for each in site.structure.sensor_history.get(found.id, ())}
        if events.setdefault(event.time, event) != event:
            raise Conflict(f"sensor {found.id} already has another event at that time")
        if len(events) > MAX_EVENTS:
            raise Conflict(f"a sensor can have {MAX_EVENTS} events at most")
        ordered = [events[time] for time in sorted(events)]
        history = site.structure.sensor_history | {found.id: tuple(ordered)}
        structures.amend(site, sensor_history=history)
    return ordered
