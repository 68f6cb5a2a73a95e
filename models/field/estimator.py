"""Answer for one instant: readings and perhaps a load in, fields with their uncertainty out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock

import numpy as np
from cachetools import LRUCache

from models.arrays import Array
from models.errors import ModelError
from models.field.explanations import Explanation, KnownLoad, Shapes, UnknownLoad
from models.field.gauging import Gauges, Sample
from models.field.model import FieldModel
from models.field.temperature import Temperature
from models.loads import Load
from models.plate.profile import modulus
from models.plate.quantities import MOMENTS, PRINCIPAL_MOMENTS, Quantity, is_moment, probes
from models.structure import Structure

MIN_WITNESSES = 5
"""A sensor is overruled only by at least this many others."""
MOST_FAULTY = 0.15
"""The share of sensors that may be overruled at once. Beyond it the readings just fit badly."""
POOR_FIT = 3.0
"""The noise factor from which the answer warns."""


@dataclass(frozen=True)
class Estimate:
    fields: dict[Quantity, tuple[Array, Array]]
    """Value and standard deviation at each point."""
    used: list[str]
    unused: dict[str, str]
    """Why each other sensor was left out."""
    suspects: list[str]
    """The unused sensors that disagreed with the others."""
    temperature: Temperature
    warnings: list[str]


@dataclass(frozen=True)
class Hidden:
    """Each gauge against what the others imply, in its own unit."""

    indices: list[int]
    errors: Array
    stds: Array
    signals: Array
    dropped: Array
    load_scale: float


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
        self._structure, self._profile = structure, model.network.profile
        self.plate = model.network.plate
        self.gauges = gauges = Gauges(model, structure)
        self._unknown = UnknownLoad(model, gauges)
        self._known = lru_cache(4)(lambda load, heat: KnownLoad(model, gauges, load, heat))
        self._identity = object()

    def _situation(
        self, readings: Mapping[str, float], time: int | None, load: Load | None
    ) -> tuple[Shapes, Sample]:
        sample = self.gauges.sample(readings, time)
        if load is not None:
            if load.temperature_difference is not None:
                heat = replace(
                    sample.heat, difference=load.temperature_difference, difference_std=0
                )
                sample = replace(sample, heat=heat)
            return self._known(load, sample.heat), sample
        if not sample.indices:
            reasons = [f"{name}: {why}" for name, why in sample.unused.items() if name in readings]
            raise ModelError(
                "cannot tell: the load is unknown and no deflection, strain or tilt sensor has a "
                "usable reading" + (f" ({'; '.join(reasons[:5])})" if reasons else "")
            )
        return self._unknown, sample

    @staticmethod
    def _screened(shapes: Shapes, sample: Sample) -> tuple[Sample, dict[int, tuple[float, float]]]:
        """Without the gauges that the others overrule; and the error of each, with its std."""
        faults: dict[int, tuple[float, float]] = {}
        most = max(MOST_FAULTY * len(sample.indices), 1)
        while len(sample.indices) > MIN_WITNESSES and len(faults) + 1 <= most:
            check = shapes.cross_check(sample)
            worst = int(check.log_fault_odds.argmax())
            if check.log_fault_odds[worst] <= 0:
                break
            faults[sample.indices[worst]] = check.errors[worst], check.stds[worst]
            sample = sample.without(worst)
        return sample, faults

    def estimate(
        self,
        points: Array,
        quantities: Sequence[Quantity],
        readings: Mapping[str, float],
        load: Load | None = None,
        depth: float | None = None,
        time: int | None = None,
    ) -> Estimate:
        """`readings` are by sensor id, in each sensor's own unit. No `time` means now."""
        shapes, sample = self._situation(readings, time, load)
        sample, faults = self._screened(shapes, sample)
        why, sensors = shapes.explain(sample), self.gauges.sensors
        place = (self._identity, load and (load, sample.heat), points.tobytes(), depth)
        fields = {
            quantity: _field(quantity, self._influence(shapes, quantity, points, depth, place), why)
            for quantity in quantities
        }
        suspects = {
            sensors[k].id: f"it is {error / sensors[k].gain:+.3g} {sensors[k].unit} "
            "from what the other sensors imply"
            for k, (error, _) in faults.items()
        }
        warnings = []
        if why.noise_factor >= POOR_FIT:
            warnings.append(
                f"the readings fit no load: they disagree by about {why.noise_factor:.0f} times "
                "their noise, and std is widened for it; check units, signs, zeros and the load"
            )
        if sample.uncorrected:
            warnings.append(
                f"std is widened because {', '.join(sample.uncorrected)} cannot be corrected for "
                "temperature: no thermometer reported, or the sensor changed since the training"
            )
        used = [sensors[k].id for k in sample.indices] + sample.thermometers
        return Estimate(
            fields, used, sample.unused | suspects, list(suspects), sample.heat, warnings
        )

    def hide_each(self, readings: Mapping[str, float], time: int, load: Load | None) -> Hidden:
        shapes, whole = self._situation(readings, time, load)
        if len(whole.indices) < 2:
            raise ModelError("one sensor has no others to be checked against")
        sample, faults = self._screened(shapes, whole)
        check = shapes.cross_check(sample)
        results = (
            dict(zip(sample.indices, zip(check.errors, check.stds, strict=True), strict=True))
            | faults
        )
        errors, stds = np.transpose([results[k] for k in whole.indices])
        thermal = shapes.readings[whole.indices, 0] * whole.heat.difference
        calibrations = self._structure.calibrations(time)
        units = np.array([calibrations[self.gauges.sensors[k].id].gain for k in whole.indices])
        return Hidden(
            list(whole.indices),
            errors / units,
            stds / abs(units),
            (whole.values - errors - thermal) / units,
            np.isin(whole.indices, list(faults)),
            np.nan if load else shapes.explain(sample).remainder ** 0.5,
        )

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
        if moment:
            factor = modulus(self.plate, self._profile, self.plate.to_uy(points)[0])[:, None]
            inside, outside = inside * factor, outside * factor
        influence = _Influence(inside, np.einsum("qps,rps->qrp", outside, outside))
        if _influences.getsizeof(influence) <= _influences.maxsize:
            with _lock:
                _influences[place, parts] = influence
        return influence
