"""From readings to the traces of the limits on them."""

import numpy as np

from models.alarms.traces import BORNE_OUT, OVERRULED, Trace, severity
from models.arrays import Array
from models.assessment import utilisation
from models.description.checks import Check, VirtualSensor
from models.description.limits import Limit
from models.description.sensors import Sensor
from models.inference.batch import MIN_OTHERS, Batch
from models.inference.estimator import Estimator
from models.inference.influence import Influence
from models.inference.model import FieldModel
from models.inference.unknown_load import UnknownLoad
from models.structure import Structure


def field_of(structure: Structure, limit: Limit) -> Check | VirtualSensor | None:
    """Give what a limit is on, if that needs the field model."""
    if limit.check:
        return structure.checks[limit.check]
    name = structure.virtual_named(limit.sensor) if limit.sensor else None
    return structure.virtual_sensors[name] if name else None


def of_sensor(sensor: Sensor, times: Array, readings: Array) -> Trace:
    noise = np.full(len(times), sensor.si_noise / abs(sensor.gain))
    places = None if sensor.x is None else np.broadcast_to(sensor.point[:, :2], (len(times), 2))
    return Trace(times, readings, noise, np.zeros(len(times), int), places)


def beyond(limit: Limit, trace: Trace) -> Array:
    """Give the samples that are past the limit's first threshold."""
    first = next(iter(limit.thresholds.values()))
    return np.flatnonzero(severity(limit, trace.values) > severity(limit, first))


def _influence(estimator: Estimator, of: Check | VirtualSensor) -> tuple[Array, Influence]:
    """Give the points of a check or a virtual sensor, and the influence at them."""
    if isinstance(of, Check):
        points, depth = estimator.deck.checked(of), None
    else:
        points, depth = of.point, of.depth
    return points[:, :2], estimator.influence(of.quantity, points, depth)


class Watch:
    """A field model, reduced to what a structure's limits need of it."""

    def __init__(self, model: FieldModel, structure: Structure) -> None:
        self.load_model, estimator = UnknownLoad(model, structure), Estimator(model, structure)
        watched = {field_of(structure, limit) for limit in structure.limits_in_force.values()}
        self._influences = {of: _influence(estimator, of) for of in watched if of}

    @property
    def size(self) -> int:
        """The memory that it holds, in bytes."""
        held = sum(points.nbytes + each.nbytes for points, each in self._influences.values())
        return 2**17 + self.load_model.update_bytes + held

    def trace(self, of: Check | VirtualSensor, batch: Batch) -> Trace:
        points, influence = self._influences[of]
        if isinstance(of, Check):
            value, std, worst = utilisation.history(of, influence, batch)
            points = points[worst]
        else:
            value, std = batch.estimates(influence, 0)
            points = np.broadcast_to(points, (len(batch), 2))
        # A lone gauge's spike has already been overruled, if there were enough others to do it.
        return Trace(batch.times, value, std, BORNE_OUT * (batch.gauges_used > MIN_OTHERS), points)

    def cross_check(self, sensor: Sensor, trace: Trace, samples: Array, batch: Batch) -> None:
        """Fill in the `support` of these samples of a real gauge.

        The others bear one out if, without it, they account for most of what it read.
        """
        gauges = self.load_model.gauges.sensors
        if sensor not in gauges:
            return
        gauge = gauges.index(sensor)
        _, among, at = np.intersect1d(trace.times[samples], batch.times, True, True)
        errors, stds, signals = batch.residuals_of(gauge, at)
        agree = abs(errors) <= np.minimum(3 * stds, abs(signals) / 2)
        is_sure = agree & (batch.gauges_used[at] > MIN_OTHERS)
        trace.support[samples[among]] = np.where(
            batch.rejected[gauge, at], OVERRULED, BORNE_OUT * is_sure
        )
