"""The warnings that say where a structure is not being watched just now."""

from typing import NamedTuple

from app.features.alarms.memory import Memory
from app.problems import listed
from app.storage.alarms.schemas import Kind
from models import times
from models.alarms.watch import field_of
from models.structure import Structure

Key = tuple[Kind, str]
FAILED: Key = "unwatched", "readings"
NAMED = 20  # Sensors in a message, so that it stays readable.


class Condition(NamedTuple):
    message: str | None = None
    """Absent: it does not hold."""
    members: tuple[str, ...] = ()
    never_held: bool = False
    """Only the lateness of data made it seem to."""


def _second(time: int) -> str:
    return times.to_text(time - time % times.SECOND)


def of_gateway(structure: Structure, memory: Memory) -> Condition:
    silent_at = memory.hearing.silent_at(structure)
    if silent_at is None or times.now() < silent_at:
        return Condition()
    return Condition(f"Nothing has arrived since {_second(memory.hearing.gateway[-1][1])}")


def of_clock(memory: Memory) -> Condition:
    if not (ahead := sorted(memory.hearing.ahead)):
        return Condition()
    message = (
        f"The readings of {listed(ahead, NAMED)} are dated in the future: set the logger's clock"
    )
    return Condition(message, tuple(ahead))


def of_sensors(structure: Structure, memory: Memory) -> Condition:
    hearing = memory.hearing
    if not (silent := hearing.silent(structure)):
        were = [hearing.was_silent(structure, name) for name in hearing.silences]
        hearing.silences = {}
        return Condition(never_held=bool(were) and not any(were))
    hearing.silences = {name: (since, 0) for name, since in silent.items()} | hearing.silences
    message = f"No usable readings from {listed([*silent], NAMED)}"
    since = max(silent.values())
    strangers = sorted(name for name, (_, last) in hearing.strangers.items() if last >= since)
    if strangers and not any(hearing.last(name) > since for name in hearing.sensors):
        message += f". What arrives is called {listed(strangers, NAMED)}, and no sensor is"
    return Condition(message, tuple(silent))


def of_models(
    structure: Structure, memory: Memory, has_had_damage_model: bool
) -> dict[Key, Condition]:
    """The default limit on damage does not count until there has been a model for it."""
    limits = structure.limits_in_force.values()
    is_wanted = {
        "field": any(field_of(structure, limit) for limit in limits),
        "damage": has_had_damage_model or any(each.damage for each in structure.limits.values()),
    }
    found: dict[Key, Condition] = {}
    for task, name in (("field", "fields"), ("damage", "damage")):
        unjudged = memory.unjudged.get(task) if is_wanted[task] else None
        found["unwatched", name] = Condition(
            f"The limits on {name} are not being applied: {unjudged.why}" if unjudged else None
        )
    return found
