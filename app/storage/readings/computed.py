"""Sensors that are a linear formula of others. They are worked out when they are read."""

from collections.abc import Sequence

import numpy as np

from app.storage.readings import chunks
from app.storage.readings.values import Values
from app.storage.structures import Site
from models.arrays import Array
from models.description.labels import COMPUTED, Label
from models.description.sensors import Sensor
from models.description.units import FREEZING, symbol
from models.inference.conversion import over_time
from models.structure import Structure
from models.times import SECOND


def labels(sensors: Sequence[Sensor]) -> list[str]:
    """Label them for their rollups."""
    return [Label(sensor.id, sensor.unit, COMPUTED).stored for sensor in sensors]


def _calibrated(structure: Structure, sensor: Sensor, times: Array, readings: Array) -> Array:
    """Give `scale · (reading − zero)` as these stood at each time, in the sensor's own unit."""
    (gains, offsets), _ = over_time(structure, sensor, times)
    freezing = FREEZING.get(symbol(sensor.unit), 0)
    return np.asarray(gains / sensor.unit_size * (readings - offsets) + freezing)


def _one(site: Site, sensor: Sensor, values: Values) -> Values:
    if sensor.formula is None:  # It sums up a fibre, and came with the readings.
        own = values.of([sensor.id])
        return Values([sensor.id], own.times, np.zeros_like(own.sensors), own.numbers)
    formula, structure = sensor.formula, site.structure
    terms = [(s, k) for name, k in formula.terms.items() if (s := structure.sensor_named(name))]
    terms.sort(key=lambda term: term[0].quantity == "temperature")
    times = values.of([terms[0][0].id]).times
    total = np.full(len(times), formula.constant, float)
    for term, factor in terms if len(times) else ():
        usual = structure.freshness.temperature if term.quantity == "temperature" else 0
        reach = {term.id: round(SECOND * (usual if formula.within is None else formula.within))}
        own, (first, last) = values.of([term.id]), values.times[[0, -1]].tolist()
        before, after = chunks.beyond(site, first, last, reach, reach)
        known, readings = chunks.extended(
            own.times, own.numbers, before.get(term.id), after.get(term.id)
        )
        numbers = _calibrated(structure, term, known, readings)
        total += factor * chunks.nearest_known(known, numbers, times, reach[term.id])
    computed = Values([sensor.id], times, np.zeros(len(times), np.uint16), total)
    return computed[np.isfinite(total)]


def evaluate(site: Site, sensors: Sequence[Sensor], parts: Sequence[Values]) -> Values:
    """Work them out from consecutive parts of the readings. A missing term leaves a gap."""
    values = Values.join(parts if sensors else [])
    each = [_one(site, sensor, values) for sensor in sensors]
    return Values.join(each).in_order()
