"""Answer for one instant: readings and perhaps a load in, fields with their uncertainty out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock

import numpy as np
from cachetools import LRUCache

from models.arrays import Array
from models.errors import ModelError
from models.field import doubts
from models.field.explanations import Explanation, Gauges, KnownLoad, Shapes, UnknownLoad
from models.field.model import FieldModel, gauge_of
from models.field.temperature import PLAUSIBLE, Temperature
from models.loads import Load
from models.plate.quantities import MOMENTS, PRINCIPAL_MOMENTS, Probes, Quantity, is_moment, probes
from models.structure import Structure, sensor_probe

IMPOSSIBLE = {"deflection": 10.0, "strain": 0.1, "tilt": 0.5}
"""SI sizes that no standing structure reaches: such a reading is a logger's mark or a fault."""
POOR_FIT = 3.0
"""The noise factor from which the answer warns."""


@dataclass(frozen=True)
class Estimate:
    fields: dict[Quantity, tuple[Array, Array]]
    """Value and standard deviation at each point."""
    used: list[str]
    unused: dict[str, str]
    """Why each other sensor was left out."""
    temperature: Temperature
    warnings: list[str]


@dataclass(frozen=True)
class _Influence:
    """Some quantities at fixed points, ready for any instant."""

    shapes: Array
    """[quantity, point, shape]."""
    remainder: Array
    """[quantity, quantity, point]: covariance of the shapes left out of the sum."""


_influences: LRUCache[object, _Influence] = LRUCache(
    48 * 2**20, lambda influence: influence.shapes.nbytes + influence.remainder.nbytes + 2**16
)
"""Dashboards ask for the same points again and again. Shared by all structures, and bounded."""
_lock = Lock()


def _principal(quantity: Quantity, moments: Array) -> Array:
    """Weights [moment, point] that resolve the moments in a principal direction."""
    sign = 1 if quantity == "moment_max" else -1
    angle = np.arctan2(2 * moments[2], moments[0] - moments[1])
    cos, sin = sign * np.cos(angle), sign * np.sin(angle)
    return np.array([(1 + cos) / 2, (1 - cos) / 2, sin])


def _field(quantity: Quantity, influence: _Influence, why: Explanation) -> tuple[Array, Array]:
    coefficients = why.moments if is_moment(quantity) else why.geometry
    shapes, remainder = influence.shapes[0], influence.remainder[0, 0]
    if quantity in PRINCIPAL_MOMENTS:
        weights = _principal(quantity, influence.shapes @ coefficients.mean)
        shapes = np.einsum("qp,qps->ps", weights, influence.shapes)
        remainder = np.einsum("qp,qrp,rp->p", weights, influence.remainder, weights)
    spread = shapes.astype(np.float32) @ coefficients.root.astype(np.float32)
    variance = np.einsum("ps,ps->p", spread, spread, dtype=float) + why.remainder * abs(remainder)
    return shapes @ coefficients.mean, np.sqrt(variance)


class Estimator:
    """A trained model with the structure's sensors as they are declared today."""

    def __init__(self, model: FieldModel, structure: Structure) -> None:
        self._structure, self.plate = structure, model.network.plate
        sensors = [s for s in structure.sensors if s.senses_load and gauge_of(s) in model.gauges]
        self._indices = {sensor.id: index for index, sensor in enumerate(sensors)}
        self._calibration = {
            sensor.id: (sensor.gain, sensor.offset) for sensor in structure.sensors
        }
        gauges = Gauges(
            Probes.join([sensor_probe(self.plate, sensor) for sensor in sensors]),
            np.array([sensor.si_noise for sensor in sensors]),
            np.array([doubts.GAIN[sensor.quantity] for sensor in sensors]),
        )
        self._unknown = UnknownLoad(model, gauges)
        self._known = lru_cache(4)(lambda load, heat: KnownLoad(model, gauges, load, heat))
        self._identity = object()

    def estimate(
        self,
        points: Array,
        quantities: Sequence[Quantity],
        readings: Mapping[str, float],
        load: Load | None = None,
        depth: float | None = None,
    ) -> Estimate:
        """`readings` are by sensor id, in each sensor's own unit."""
        values, unused = self._usable(readings)
        sensors = self._structure.sensors
        thermometers = {
            s: values[s.id] for s in sensors if s.quantity == "temperature" and s.id in values
        }
        heat = Temperature.of(self.plate, thermometers)
        gauged = {
            self._indices[name]: value for name, value in values.items() if name in self._indices
        }
        shapes: Shapes
        if load is not None:
            if load.temperature_difference is not None:
                heat = replace(heat, difference=load.temperature_difference, difference_std=0)
            shapes, situation = self._known(load, heat), (load, heat)
        elif gauged:
            shapes, situation = self._unknown, None
        else:
            reasons = [f"{name}: {why}" for name, why in unused.items() if name in readings]
            raise ModelError(
                "cannot tell: the load is unknown and no deflection, strain or tilt sensor has a "
                "usable reading" + (f" ({'; '.join(reasons[:5])})" if reasons else "")
            )
        why = shapes.explain(tuple(gauged), np.array([*gauged.values()]), heat)
        place = (self._identity, situation, points.tobytes(), depth)
        fields = {
            quantity: _field(quantity, self._influence(shapes, quantity, points, depth, place), why)
            for quantity in quantities
        }
        warnings = []
        if why.noise_factor >= POOR_FIT:
            warnings.append(
                f"the readings disagree with the model by about {why.noise_factor:.0f} times their "
                "declared noise, and std is widened for it: check units, signs, zeros and the load"
            )
        return Estimate(fields, list(values), unused, heat, warnings)

    def _usable(self, readings: Mapping[str, float]) -> tuple[dict[str, float], dict[str, str]]:
        """The readings that count, in SI, and why the other sensors do not."""
        values, unused = {}, {}
        for sensor in self._structure.sensors:
            name, quantity = sensor.id, sensor.quantity
            if quantity == "acceleration":
                continue
            if name not in readings:
                unused[name] = "no fresh reading"
            elif quantity != "temperature" and name not in self._indices:
                unused[name] = "added or moved since the model was trained; train again to use it"
            else:
                gain, offset = self._calibration[name]
                value = gain * (readings[name] - offset)
                low, high = (
                    PLAUSIBLE
                    if quantity == "temperature"
                    else (-IMPOSSIBLE[quantity], IMPOSSIBLE[quantity])
                )
                if low <= value <= high:
                    values[name] = value
                else:
                    unused[name] = f"{readings[name]:g} {sensor.unit} is not physically possible"
        return values, unused

    def _influence(
        self, shapes: Shapes, quantity: Quantity, points: Array, depth: float | None, place: object
    ) -> _Influence:
        parts = MOMENTS if quantity in PRINCIPAL_MOMENTS else (quantity,)
        with _lock:
            if (cached := _influences.get((place, parts))) is not None:
                return cached
        moment = is_moment(quantity)
        pairs = [shapes.at(probes(self.plate, part, points, depth=depth), moment) for part in parts]
        inside, outside = map(np.stack, zip(*pairs, strict=True))
        influence = _Influence(inside, np.einsum("qps,rps->qrp", outside, outside))
        if _influences.getsizeof(influence) <= _influences.maxsize:
            with _lock:
                _influences[place, parts] = influence
        return influence
