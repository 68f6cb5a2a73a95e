"""What a `field` job learns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.arrays import Array
from models.description.quantities import Quantity
from models.description.sensors import Calibration, Sensor
from models.mechanics.parameters import stiffness_sizes
from models.mechanics.statics import LinearStructure


def gauge_of(sensor: Sensor) -> str:
    """Give what a sensor measures and where, leaving out its name and calibration."""
    place = f"{sensor.x} {sensor.y} {sensor.depth} {sensor.compensated}"
    place += "".join(f" {name}={value}" for name, value in sensor.mounting.items())
    return f"{sensor.quantity} {sensor.direction or 'x'} {place}"


@dataclass(frozen=True)
class SensorCalibration:
    """How one gauge was found to behave under one declared calibration, in SI."""

    declared: Calibration
    noise: float
    gain_error: float
    gain: float = 1
    knots: Array = field(default_factory=lambda: np.zeros(1))
    zeros: Array = field(default_factory=lambda: np.zeros(1))
    """At the times in `knots`."""
    warming: float = 0
    """For each kelvin of mean temperature above the reference."""
    gradient: float = 0
    """For each kelvin of difference, beyond what the structure does."""


@dataclass(frozen=True, eq=False)
class FieldModel:
    fine: LinearStructure
    """Answers for known loads."""
    coarse: LinearStructure
    """Carries the uncertainty. Its distance from `fine` is the model's own error."""
    shapes: Array
    """States [unknown, shape] of `coarse`: 1 K of gradient, the prior on the load, `warmth`."""
    gauges: dict[str, str]
    """`gauge_of` each sensor that it was trained for, by id."""
    learnt: dict[str, list[SensorCalibration]] = field(default_factory=dict)
    """By sensor id, in order of time."""
    calibrated_root: Array | None = None
    """`parameter_root`, once the structure has been calibrated."""
    gradient_error: float = 0.1
    """Of a measured gradient: it is not linear through the depth, nor the same everywhere."""
    load_odds: Array | None = None
    """How often each size of unknown load was seen."""

    @cached_property
    def parameter_root(self) -> Array:
        """A root of the covariance of the structure's parameters."""
        count = len(stiffness_sizes(self.fine.deck)) + self.fine.springs.slopes.shape[1]
        return np.eye(count) if self.calibrated_root is None else self.calibrated_root

    @cached_property
    def uncertain(self) -> int:
        """The number of `shapes` whose coefficients the gauges must tell."""
        return int(self.shapes.shape[1]) - self.fine.deck.warm_shapes

    @property
    def warmth(self) -> Array:
        """The last shapes: the structure's `warmth` as drawn, since warm bearings do not stick."""
        return self.shapes[:, self.uncertain :]

    def split(self, values: Array) -> tuple[Array, Array, Array]:
        """Split [point, shape] into the shapes that the gauges see, the others, and `warmth`."""
        ends = min(1 + len(self.gauges), self.uncertain), self.uncertain
        seen, unseen, warmth = np.hsplit(values.astype(float), ends)
        return seen, unseen, warmth

    def effects(
        self, quantity: Quantity, points: Array, depth: float | None
    ) -> tuple[Array, Array]:
        """Give the `shapes`' effects, `split`. Their `direct` one on a reaction is negligible."""
        seen, unseen, warmth = self.split(self.coarse.observe(quantity, points, self.shapes, depth))
        return np.hstack([seen, warmth]), unseen
