"""Gather what is known of one instant: the readings that are fresh, and the load if any."""

from dataclasses import dataclass
from typing import Literal

from app.features.fields.schemas import Question
from app.problems import Invalid
from app.storage import loads
from app.storage.readings.chunks import fresh
from app.storage.readings.queries import measured_time
from app.storage.structures import Site
from models.description.loads import Load
from models.structure import Structure
from models.times import to_micros


@dataclass(frozen=True)
class Instant:
    time: int | None
    readings: dict[str, float]
    load: Load | None
    load_source: Literal["given", "stored", "unknown"]


def _given(structure: Structure, readings: dict[str, float | None]) -> dict[str, float]:
    values = {}
    for name, value in readings.items():
        if (sensor := structure.sensor_named(name)) is None:
            raise Invalid(f"readings: the structure has no sensor {name!r}")
        if sensor.fibre:
            raise Invalid(
                f"readings: give a fibre as its segments' means, such as "
                f"{structure.fibres[sensor.instrument].segments[0].id}, or post its scan"
            )
        if value is not None:
            values[sensor.id] = value
    return values


def gather(site: Site, question: Question) -> Instant:
    time = to_micros(question.time) if question.time else None
    load = question.load
    if load is None and time is not None:
        load = loads.at(site, time)
    if question.readings is not None:
        readings = _given(site.structure, question.readings)
    elif time is None and load is not None:
        readings = {}
    else:
        # A stored load belongs to its own time, so that time does not move to meet the readings.
        if time is None or load is question.load:
            time = measured_time(site, time)
            load = load or loads.at(site, time)
        readings = fresh(site, time)
    return Instant(
        time, readings, load, "given" if question.load else "stored" if load else "unknown"
    )
