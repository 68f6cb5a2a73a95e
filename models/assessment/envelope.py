"""The lowest and highest value at each point, and when.

It is the extremes of `shapes·coefficients` over the instants, taken a tile at a time.
"""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.arrays import Array, slices
from models.assessment.coverage import Coverage
from models.description.quantities import Quantity
from models.inference.batch import Batch
from models.inference.estimator import Estimator
from models.inference.influence import Influence
from models.mechanics.combinations import combine

TILE = 64, 2048  # By judgement: 512 KiB in single precision.
"""Points and instants whose values fit in the processor's cache together."""


@dataclass(frozen=True)
class Extremes:
    """Each array is [(lowest, highest), point]."""

    value: Array
    std: Array
    time: Array
    instants: int
    fits_no_load: Array = field(default_factory=lambda: np.zeros((2, 1), bool))
    coverage: Coverage | None = None


def _instants_of_extremes(influence: Influence, coefficients: Array) -> Array:
    shapes = influence.shapes
    rows, columns = slices(shapes.shape[1], TILE[0]), slices(coefficients.shape[1], TILE[1])
    places = np.empty((2, len(columns), shapes.shape[1]), int)
    values = np.empty(places.shape, np.float32)
    for number, instants in enumerate(columns):
        part = np.ascontiguousarray(coefficients[:, instants])
        for points in rows:
            tile = combine(influence.quantity, shapes[:, points] @ part)
            at = np.array([tile.argmin(axis=1), tile.argmax(axis=1)])
            places[:, number, points] = at + instants.start
            values[:, number, points] = tile[range(len(tile)), at]
    best = np.array([values[0].argmin(axis=0), values[1].argmax(axis=0)])
    return np.take_along_axis(places, best[:, None], axis=1)[:, 0]


class Envelope:
    kind = Extremes

    def __init__(
        self, estimator: Estimator, quantity: Quantity, points: Array, depth: float | None = None
    ) -> None:
        self._estimator = estimator
        self.quantity = quantity
        self.points = points
        self._depth = depth
        digest = hashlib.sha256(points.tobytes()).hexdigest()[:16]
        self.key = f"envelope {quantity} {depth} {digest}"

    @cached_property
    def influence(self) -> Influence:
        return self._estimator.influence(self.quantity, self.points, self._depth)

    def caveats(self, extremes: Extremes, at: tuple[int, int] | None = None) -> list[str]:
        """List the caveats of one of the extremes, or of the largest."""
        at = at or divmod(int(abs(extremes.value).argmax()), len(self.points))
        found = self._estimator.caveats(self.quantity, self.points[at[1]])
        lowest = extremes.value[0], extremes.std[0]
        found += self._estimator.uplift(self.quantity, self.points, *lowest)
        if np.broadcast_to(extremes.fits_no_load, extremes.value.shape)[at]:
            found.append(
                f"the readings at the peak of {self.quantity} fit no load, and std is widened for "
                "it; check the sensors at that time"
            )
        return found

    def of(self, batch: Batch) -> Extremes:
        instants = _instants_of_extremes(self.influence, batch.coefficients(self.influence))
        points = np.tile(np.arange(len(self.points)), 2)
        estimates = batch.estimates(self.influence, points, instants.ravel())
        value, std = np.reshape(estimates, (2, *instants.shape))
        times, misfits = batch.times[instants], batch.fits_no_load[instants]
        return Extremes(value, std, times, len(batch), misfits, Coverage.of(batch))

    def merge(self, earlier: Extremes, later: Extremes) -> Extremes:
        beyond = (later.value - earlier.value) * [[-1], [1]] > 0
        return Extremes(
            np.where(beyond, later.value, earlier.value),
            np.where(beyond, later.std, earlier.std),
            np.where(beyond, later.time, earlier.time),
            earlier.instants + later.instants,
            np.where(beyond, later.fits_no_load, earlier.fits_no_load),
            Coverage.merge(earlier.coverage, later.coverage),
        )
