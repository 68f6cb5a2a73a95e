"""What each limit is on, over newly arrived data."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from app.damage.diagnoses import Answer
from app.readings.values import Values
from models.alarms.description import ANY, Limit
from models.alarms.episodes import Trace
from models.arrays import Array
from models.damage.recording import HEALTHY, UNKNOWN
from models.errors import ModelError
from models.field.batch import Batch
from models.field.estimator import MIN_WITNESSES
from models.field.gauging import in_si
from models.periods import utilisation
from models.plate.quantities import unit_of
from models.sensors import Sensor
from models.structure import Structure

Modelled = Callable[[], Batch | None]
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


def usable(
    structure: Structure, sensor: Sensor, values: Mapping[str, Values]
) -> tuple[Array, Array]:
    """A sensor's times and readings, without loggers' marks and other impossible ones."""
    own = values.get(sensor.id) or Values.join([])
    possible = np.isfinite(in_si(structure, sensor, own.times, own.numbers)[0])
    return own.times[possible], own.numbers[possible]


def nothing_confirms(samples: Array) -> Array:
    return np.zeros(len(samples), bool)


def _others_agree(sensor: Sensor, modelled: Modelled, times: Array, samples: Array) -> Array:
    """The other gauges, without this one, account for most of what it read."""
    agreed = nothing_confirms(samples)
    if not (len(samples) and sensor.senses_load and (batch := modelled())):
        return agreed
    estimator = batch.estimator
    for k, time in enumerate(times[samples[:EXAMINED]].tolist()):
        row = int(batch.times.searchsorted(time))
        if row < len(batch) and batch.witnesses[row] > MIN_WITNESSES:
            hidden = estimator.hide_each(batch.instants.row(row), time, None)
            names = [estimator.gauges.sensors[index].id for index in hidden.indices]
            if sensor.id in names:
                at = names.index(sensor.id)
                tolerance = min(3 * hidden.stds[at], abs(hidden.signals[at]) / 2)
                agreed[k] = not hidden.dropped[at] and abs(hidden.errors[at]) <= tolerance
    return agreed


def of_readings(
    structure: Structure, limit: Limit, values: Mapping[str, Values], modelled: Modelled
) -> Trace | None:
    """None where it needs a model and there is none."""
    if sensor := structure.sensor_named(limit.sensor or ""):
        times, numbers = usable(structure, sensor, values)
        agree = partial(_others_agree, sensor, modelled, times)
        return Trace(times, numbers, np.full(len(times), sensor.si_noise / abs(sensor.gain)), agree)
    if not (batch := modelled()):
        return None
    estimator, witnesses = batch.estimator, batch.witnesses
    if limit.check:
        check = structure.checks[limit.check]
        influence = estimator.influence(check.quantity, check.points(estimator.plate))
        value, std = utilisation.history(check, influence, batch)
    else:
        own = structure.virtual_sensors[structure.virtual_named(limit.sensor or "") or ""]
        value, std = batch.estimates(estimator.influence(own.quantity, own.point, own.depth), 0)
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
