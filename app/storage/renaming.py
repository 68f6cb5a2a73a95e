"""A sensor that gets another id keeps its past."""

from models.description.sensors import Sensor
from models.structure import Structure


def _instrument(sensor: Sensor) -> tuple[object, ...]:
    """Give what identifies it: its kind and place, or its channel if it has no place."""
    place = (sensor.fibre or sensor.channel) if sensor.x is None else (sensor.x, sensor.y)
    return sensor.quantity, place, sensor.direction, sensor.face, sensor.depth, sensor.mounting


def _predecessor(sensor: Sensor, structure: Structure, stored: Structure) -> Sensor | None:
    """Give the same instrument under one of this sensor's names, or else whichever had its id."""
    namesakes = [*filter(None, map(stored.sensor_named, sensor.names))]
    for each in namesakes:
        heir = structure.sensor_named(each.id)
        if heir is None or (heir is sensor and each.id != sensor.id):
            is_placed = None not in (each.x, sensor.x)
            is_moved = is_placed and (each.x, each.y) != (sensor.x, sensor.y)
            if each.quantity == sensor.quantity and not is_moved:
                return each
        elif _instrument(each) == _instrument(sensor) and (
            heir is sensor or _instrument(heir) != _instrument(each)
        ):
            return each
    return next((each for each in namesakes if each.id == sensor.id), None)


def _with_former_ids(structure: Structure, stored: Structure) -> tuple[Sensor, ...]:
    sensors = []
    for sensor in structure.sensors:
        is_stated = "formerly" in sensor.model_fields_set
        is_new = is_stated and not sensor.formerly
        before = None if is_new else _predecessor(sensor, structure, stored)
        ids = (*(sensor if is_stated else before).formerly, before.id) if before else ()
        formerly = tuple(dict.fromkeys(name for name in ids if name != sensor.id))
        is_changed = before and (formerly or is_stated)
        sensors.append(sensor.model_copy(update={"formerly": formerly}) if is_changed else sensor)
    return tuple(sensors)


def inherited(structure: Structure, stored: Structure) -> dict[str, object]:
    """Give the parts of a new description that change with the ids of the one that it replaces."""
    sensors = _with_former_ids(structure, stored)
    ids = {name: sensor.id for sensor in sensors for name in sensor.formerly}
    is_stated = "sensor_history" in structure.model_fields_set
    history = (structure if is_stated else stored).sensor_history
    parts: dict[str, object] = {"sensors": sensors} if sensors != structure.sensors else {}
    if history.keys() & ids:
        parts["sensor_history"] = {ids.get(name, name): each for name, each in history.items()}
    return parts
