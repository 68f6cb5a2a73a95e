"""What each limit is on, over newly arrived data."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from app.damage.diagnoses import Answer
from app.readings.stretches import tabulate
from app.readings.values import Values
from models.alarms.description import ANY, Limit
from models.alarms.episodes import Trace
from models.arrays import Array
from models.calibration.history import Instants
from models.damage.recording import HEALTHY, UNKNOWN
from models.errors import ModelError
from models.field.batch import Batch
from models.field.estimator import MIN_WITNESSES, Estimator
from models.field.gauging import possible_readings
from models.field.influence import Influence
from models.periods import utilisation
from models.periods.description import Check, VirtualSensor
from models.plate.quantities import unit_of
from models.sensors import Sensor
from models.structure import Structure

Modelled = Callable[[], tuple[Estimator, Instants] | None]
EXAMINED = 10
"""Lone samples of one real gauge that are checked against the other gauges, the worst first."""


def needs_model(structure: Structure, limit: Limit) -> bool:
    return bool(limit.check or (limit.sensor and not structure.sensor_named(limit.sensor)))


def unit(structure: Structure, limit: Limit) -> str:
    if limit.sensor is None:
        return ""
    if name := structure.virtual_named(limit.sensor):
        return unit_of(structure.virtual_sensors[name].quantity)
    return next(s.unit for s in structure.sensors if s is structure.sensor_named(limit.sensor))


def watched(structure: Structure) -> list[Sensor]:
    """Every sensor, but accelerometers only where they have a limit."""
    named = (structure.sensor_named(limit.sensor or "") for limit in structure.limits.values())
    limited = {sensor.id for sensor in named if sensor}
    return [s for s in structure.sensors if s.measures != "acceleration" or s.id in limited]


@dataclass(frozen=True)
class Arrived:
    """The `watched` sensors' readings, as they were posted or computed."""

    names: list[str]
    times: Array
    readings: Array
    usable: Array
    """[sensor, time], like `readings`: false for gaps, loggers' marks and the impossible."""

    @classmethod
    def of(cls, structure: Structure, parts: Sequence[Values]) -> Self:
        sensors = watched(structure)
        names = [sensor.id for sensor in sensors]
        times, readings = tabulate(parts, names)
        low, high = possible_readings(structure, sensors, int(times.max(initial=0)))
        return cls(names, times, readings, (low <= readings) & (readings <= high))


def nothing_confirms(samples: Array) -> Array:
    return np.zeros(len(samples), bool)


def _others_agree(sensor: Sensor, modelled: Modelled, times: Array, samples: Array) -> Array:
    """The other gauges, without this one, account for most of what it read."""
    agreed = nothing_confirms(samples)
    if not (len(samples) and sensor.senses_load and (both := modelled())):
        return agreed
    estimator, instants = both
    for k, time in enumerate(times[samples[:EXAMINED]].tolist()):
        with suppress(ModelError):
            hidden = estimator.hide_each(
                instants.row(int(instants.times.searchsorted(time))), time, None
            )
            names = [estimator.gauges.sensors[index].id for index in hidden.indices]
            if sensor.id in names and (~hidden.dropped).sum() > MIN_WITNESSES:
                at = names.index(sensor.id)
                tolerance = min(3 * hidden.stds[at], abs(hidden.signals[at]) / 2)
                agreed[k] = not hidden.dropped[at] and abs(hidden.errors[at]) <= tolerance
    return agreed


def of_sensor(sensor: Sensor, arrived: Arrived, modelled: Modelled) -> Trace:
    row = arrived.names.index(sensor.id)
    times, numbers = arrived.times[arrived.usable[row]], arrived.readings[row, arrived.usable[row]]
    noise = np.full(len(times), sensor.si_noise / abs(sensor.gain))
    return Trace(times, numbers, noise, partial(_others_agree, sensor, modelled, times))


def _influence(estimator: Estimator, of: Check | VirtualSensor) -> Influence:
    if of not in estimator.watched:
        where = (
            (of.points(estimator.plate), None) if isinstance(of, Check) else (of.point, of.depth)
        )
        estimator.watched[of] = estimator.influence(of.quantity, *where).in_single_precision()
    return estimator.watched[of]


def of_field(structure: Structure, limit: Limit, batch: Batch) -> Trace:
    """For a limit that `needs_model`."""
    witnesses = batch.witnesses
    if limit.check:
        check = structure.checks[limit.check]
        value, std = utilisation.history(check, _influence(batch.estimator, check), batch)
    else:
        own = structure.virtual_sensors[structure.virtual_named(limit.sensor or "") or ""]
        value, std = batch.estimates(_influence(batch.estimator, own), 0)
    # A lone gauge's spike has already been overruled, if there were enough others to do it.
    return Trace(batch.times, value, std, lambda samples: witnesses[samples] > MIN_WITNESSES)


def _says_something(answer: Answer) -> bool:
    """Not when it could not be judged, nor when only the weather or the drawings are in doubt."""
    is_even = len(set(answer.probabilities.values())) == 1
    return answer.changed is not None and not is_even and (answer.tied or answer.state != UNKNOWN)


def of_diagnoses(limit: Limit, starts: Sequence[int], answers: Sequence[Answer]) -> Trace:
    judged = [
        (t, a.probabilities) for t, a in zip(starts, answers, strict=True) if _says_something(a)
    ]
    if limit.damage != ANY and any(limit.damage not in each for _, each in judged):
        raise ModelError(f"the damage model has no class {limit.damage!r}")
    values = [1 - p[HEALTHY] if limit.damage == ANY else p[limit.damage or ""] for _, p in judged]
    times = np.array([time for time, _ in judged], np.int64)
    return Trace(times, np.array(values), np.zeros(len(values)), nothing_confirms)
