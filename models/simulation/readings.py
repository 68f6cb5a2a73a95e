"""What a bridge's sensors would read while lorries cross.

It is `Σ weight·η(u)` over the axles, for influence lines `η` that are interpolated.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.interpolate import make_interp_spline

from models.arrays import Array
from models.description.loads import Load, Patch, TrafficLoad
from models.description.sensors import Sensor
from models.structure import Structure
from models.traffic.vehicles import TRACK, WHEEL, Lorry

type Solver = Callable[[list[Sensor], list[Load]], Array]
"""Gives the true values [load, sensor], in SI."""


def as_read(sensors: list[Sensor], values: Array, rng: np.random.Generator) -> Array:
    """Add each sensor's declared noise to values […, sensor], and convert to its own unit."""
    noise, gain, offset = np.transpose([(s.si_noise, s.gain, s.offset) for s in sensors])
    return np.asarray(rng.normal(values, noise) / gain + offset)


class InfluenceLines:
    """What the gauges and thermometers read while lorries roll along the lanes, without bounce."""

    def __init__(self, structure: Structure, under: Solver) -> None:
        assert isinstance(structure.load, TrafficLoad)
        deck, self.sensors = structure.deck, structure.gauges + structure.thermometers
        stations = np.linspace(0, deck.length, round(2.5 * deck.length) + 1)

        def axle(u: float, lane: float) -> Load:
            wheels = deck.to_xy(np.array([u]), lane + np.array([-TRACK / 2, TRACK / 2]))
            return Load(patches=tuple(Patch(x=x, y=y, size=WHEEL, force=0.5) for x, y in wheels))

        self._length, [self._still] = deck.length, under(self.sensors, [Load()])
        lanes = ([axle(u, lane) for u in stations] for lane in structure.load.lanes)
        lines = (under(self.sensors, axles) - self._still for axles in lanes)
        self._lines = [make_interp_spline(stations, line, k=1) for line in lines]

    def readings(self, times: Array, lorries: Iterable[Lorry], rng: np.random.Generator) -> Array:
        """Simulate noisy [instant, sensor] in each sensor's unit, at ascending times in seconds."""
        values = np.tile(self._still, (len(times), 1))
        for lorry in lorries:
            leaves = lorry.arrives + (self._length + lorry.axles[-1][0]) / lorry.speed
            during = slice(*np.searchsorted(times, [lorry.arrives, leaves]))
            axles = lorry.places(times[during], self._length)
            for places, (_, weight) in zip(axles, lorry.axles, strict=True):
                on = (places >= 0) & (places < self._length)
                values[during][on] += weight * self._lines[lorry.lane](places[on])
        return as_read(self.sensors, values, rng)
