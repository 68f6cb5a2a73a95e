"""From raw readings to what the structure did: units, zeros, weather, and what to leave out.

value = (reading in SI − zero(t) − warming·(T − T_ref) − gradient·ΔT) / learnt gain
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from models.arrays import Array
from models.description.sensors import Calibration
from models.inference.conversion import in_force, in_si, over_time, possible
from models.inference.instants import Instants
from models.inference.model import FieldModel, SensorCalibration, gauge_of
from models.inference.temperature import (
    MEASURED_MEAN,
    UNKNOWN_DIFFERENCE,
    UNKNOWN_MEAN,
    Temperature,
)
from models.inference.thermometers import Thermometers, unmeasured
from models.structure import Structure

# By judgement: larger errors forgive a poor gauge, and widen the band of a good one.
GAIN_ERROR = {"deflection": 0.01, "tilt": 0.015, "strain": 0.02}
"""Of a sensor in proportion to its signal: calibration, position and local material."""
UNKNOWN_WEATHER = 8.0
"""K. A gauge that cannot be corrected for temperature is taken to be this far out."""
WARM = 3  # K from the reference. By judgement: the expansion is then as large as a lorry's strain.
MAY_EXPAND = (
    "the strains may be the deck's free expansion and not load, as the gauges' response to "
    "temperature is not learnt yet; store some days of readings and train again"
)


@dataclass(frozen=True)
class _Corrections:
    """What holds between two changes of calibration."""

    declared: Array
    """[(gain, offset), input, 1]."""
    knots: Array
    """[knot]: the times between which every gauge's zero is linear."""
    response: Array
    """[gauge, cause]: the false signal of warmth, of the gradient, and at each knot."""
    learnt_gain: Array
    """[gauge, 1]."""
    noise: Array
    uncorrected: Array
    """Each [gauge, `Temperature.knowledge`]."""
    expansion: Array
    """[gauge]: what a deck's strain gauge may show of 1 K of warmth, until that is learnt."""

    def mistaken(self, values: Array, warmer: Array) -> Array:
        """Give the readings' share [instant] that may be expansion, if they look more like it."""
        share, gauges = np.zeros(len(warmer)), np.flatnonzero(self.expansion)
        if len(gauges) and (warm := abs(warmer) >= WARM).any():
            read = values[gauges][:, warm]
            free = np.outer(self.expansion[gauges], warmer[warm]) * np.isfinite(read)
            both, own, total = np.nansum([free * read, free**2, read**2], axis=1)
            share[warm] = np.where(both > own / 2, np.sqrt(own / total.clip(1e-30)).clip(max=1), 0)
        return share

    def apply(self, times: Array, values: Array, warmer: Array, difference: Array) -> None:
        place = np.interp(times, self.knots, np.arange(len(self.knots)))
        near = np.arange(int(place[0]), int(np.ceil(place[-1])) + 1)
        hats = (1 - abs(place - near[:, None])).clip(0)
        values -= self.response[:, [0, 1, *(2 + near)]] @ np.vstack([warmer, difference, hats])
        values /= self.learnt_gain


@dataclass(frozen=True)
class Observations:
    """The usable readings of some instants, in SI."""

    values: Array
    """[gauge, instant]. NaN where there is none."""
    heat: Temperature
    thermometers: Array
    """[thermometer, instant]: whether it was used."""
    regimes: Array
    """[instant]. One regime has the same calibrations, and as much knowledge of the weather."""
    noise: Array
    """[gauge, regime]."""
    uncorrected: Array
    """[gauge, regime]: its learnt zero and temperature response could not be applied."""
    profile: Array
    """[warm shape, instant], K. Its effect has been taken out of the values."""
    unmeasured: Array
    """[thermal level, instant], K: one std of what the thermometers cannot show of it."""
    mistaken: Array
    """[instant]: the share of the strains that may be free expansion, and not load."""

    def __getitem__(self, instants: Array) -> Observations:
        parts = self.values[:, instants], self.heat[instants], self.thermometers[:, instants]
        warmth = self.profile[:, instants], self.unmeasured[:, instants], self.mistaken[instants]
        return Observations(*parts, self.regimes[instants], self.noise, self.uncorrected, *warmth)

    def stated(self, difference: float | None) -> Observations:
        """Take the gradient as known to be this, if there is one."""
        if difference is None:
            return self
        zeros = np.zeros(len(self.regimes))
        heat = replace(self.heat, difference=zeros + difference, difference_std=zeros)
        return replace(self, heat=heat, unmeasured=0 * self.unmeasured)


class Gauges:
    """The sensors that a model can use, as they are declared today."""

    def __init__(self, model: FieldModel, structure: Structure) -> None:
        self._structure, self._gradient_error = structure, model.gradient_error
        self.untrained = {
            sensor.id: "added, moved or renamed since the training; train again to use it"
            for sensor in structure.gauges
            if gauge_of(sensor) != model.gauges.get(sensor.id)
        }
        self.sensors = [sensor for sensor in structure.gauges if sensor.id not in self.untrained]
        self.warmth = np.empty((len(self.sensors), 0))
        """[gauge, shape] of the model's `warmth`."""
        if structure.deck.warm_shapes:
            self.warmth = model.coarse.read(self.sensors, model.warmth)
        self._learnt = [model.learnt.get(s.id, []) for s in self.sensors]
        self._thermometers = Thermometers(structure)
        self._inputs = self.sensors + structure.thermometers
        self.inputs = [sensor.id for sensor in self._inputs]
        """The gauges, then the thermometers."""
        self._possible = possible(self._inputs)
        changes = (c.since for s in self._inputs for c in structure.calibrations_of(s)[1:])
        self._starts = np.unique(np.array([-(2**62), *changes], np.int64))
        self._corrections = lru_cache(16)(self._corrections_since)
        self.gain_error = np.array(
            [
                periods[-1].gain_error if periods else GAIN_ERROR[sensor.quantity]
                for sensor, periods in zip(self.sensors, self._learnt, strict=True)
            ]
        )

    def learnt(self, index: int, calibration: Calibration) -> SensorCalibration | None:
        """What was learnt holds only for the calibration that it was learnt under."""
        return next((each for each in self._learnt[index] if each.declared == calibration), None)

    def out_of_date(self, time: int) -> dict[str, str]:
        """Give the gauges that the model knows less of than it could, and why."""
        calibrations = self._structure.calibrations(time)
        return self.untrained | {
            sensor.id: "replaced, re-zeroed or recalibrated since the model learnt it"
            for index, sensor in enumerate(self.sensors)
            if self._learnt[index] and self.learnt(index, calibrations[sensor.id]) is None
        }

    def _corrections_since(self, time: int) -> _Corrections:
        declared = self._structure.calibrations(time)
        learnt = [self.learnt(k, declared[sensor.id]) for k, sensor in enumerate(self.sensors)]
        knots = np.unique([k for each in learnt if each for k in each.knots] or [0.0])
        response, gains = np.zeros((len(learnt), 2 + len(knots))), np.ones((len(learnt), 1))
        noise, unsure = np.zeros((2, len(learnt), 3))
        for k, (sensor, own) in enumerate(zip(self.sensors, learnt, strict=True)):
            noise[k] = sensor.si_noise
            if own is not None:
                response[k] = own.warming, own.gradient, *np.interp(knots, own.knots, own.zeros)
                gains[k], noise[k] = own.gain, own.noise
                unsure[k, 0] = UNKNOWN_WEATHER * own.warming
                # One face alone is half a gradient away from the mean.
                unsure[k, 2] = UNKNOWN_DIFFERENCE * np.hypot(own.warming / 2, own.gradient)
            elif self._learnt[k]:
                unsure[k] = UNKNOWN_WEATHER * self._learnt[k][-1].warming
            if sensor.across_bearing:  # It moves more with the temperature than with any load.
                errors = np.array([UNKNOWN_MEAN, MEASURED_MEAN * (not own), UNKNOWN_DIFFERENCE / 2])
                noise[k] = np.hypot(noise[k], self.warmth[k, 0] * errors)
        calibration = in_force(self._structure, self._inputs, time)
        noise = np.hypot(noise, unsure)
        may_expand = [s.quantity == "strain" and not s.compensated for s in self.sensors]
        deck = self._structure.deck
        expansion = deck.is_solid * deck.material.thermal_expansion * (response[:, 0] == 0)
        return _Corrections(
            calibration, knots, response, gains, noise, unsure != 0, expansion * may_expand
        )

    def _between_changes(self, times: Array) -> Iterator[tuple[slice, _Corrections]]:
        bounds = pairwise([*times.searchsorted(self._starts).tolist(), len(times)])
        for since, (first, end) in zip(self._starts.tolist(), bounds, strict=True):
            if first < end:
                yield slice(first, end), self._corrections(since)

    def observe(self, instants: Instants) -> Observations:
        """There is at least one instant."""
        readings, times = instants.columns(self.inputs), instants.times
        converted, parts = np.empty(readings.shape), [*self._between_changes(times)]
        for part, own in parts:
            in_si(readings[:, part], own.declared, self._possible, out=converted[:, part])
        values, degrees = converted[: len(self.sensors)], converted[len(self.sensors) :]
        measured = self._thermometers.measured(degrees.T)
        heat = self._thermometers.temperature(measured, self._gradient_error)
        warmer = heat.mean - self._thermometers.reference
        if len(profile := self._thermometers.profile(measured)):
            values -= self.warmth @ profile
        regimes = heat.knowledge.astype(np.min_scalar_type(3 * len(parts)))
        mistaken = np.empty(len(times))
        for number, (part, own) in enumerate(parts):
            regimes[part] += number * own.noise.shape[1]
            if any(self._learnt):
                own.apply(times[part], values[:, part], warmer[part], heat.difference[part])
            mistaken[part] = own.mistaken(values[:, part], warmer[part])
        noise, uncorrected = np.concatenate([(own.noise, own.uncorrected) for _, own in parts], 2)
        reported = np.isfinite(measured.degrees.T)
        warmth = profile, unmeasured(measured, heat), mistaken
        return Observations(values, heat, reported, regimes, noise, uncorrected > 0, *warmth)

    def units(self, times: Array) -> Array:
        """Give the SI value of each unit of a reading, as [gauge, instant]."""
        gains = [over_time(self._structure, sensor, times)[0][0] for sensor in self.sensors]
        return np.reshape(gains, (len(gains), len(times)))

    def unused(self, instant: Instants, observed: Observations) -> dict[str, str]:
        """Say why each sensor that one instant cannot use is left out."""
        readings, unused = instant.row(0), dict(self.untrained)
        for k in np.flatnonzero(np.vstack([np.isnan(observed.values), ~observed.thermometers])):
            sensor = self._inputs[k]
            unused[sensor.id] = (
                f"{readings[sensor.id]:g} {sensor.unit} is not physically possible"
                if sensor.id in readings
                else "no fresh reading"
            )
        return unused
