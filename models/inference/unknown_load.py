"""Explain each instant alone, by a load that nobody knows: white coefficients of unknown scale.

    readings = t·thermal + s·shapes·z + errors,   z ~ N(0, I)

`GaussianUpdate` averages over the scales `s` of `LOAD_SCALES` by their evidence. Their prior is
`LOAD_ODDS`, plus the odds that the model learnt from stored readings.
"""

from collections.abc import Iterator

import numpy as np

from models.arrays import Array, Tensor
from models.cache import Cache
from models.inference.batch import Batch, batches
from models.inference.instants import Instants
from models.inference.load_model import GradientError, LoadModel
from models.inference.model import FieldModel
from models.inference.observations import Gauges
from models.inference.posterior import Posterior
from models.inference.update import GaussianUpdate
from models.mechanics.parameters import stiffness_shapes
from models.structure import Structure

# By judgement, five to a decade: a finer or wider grid costs time at every instant.
LOAD_SCALES = np.geomspace(0.1, 1e7, 41)
"""Typical pressure of the unknown load, Pa."""
LOAD_ODDS = 1 / (1e4 / LOAD_SCALES + (LOAD_SCALES / 1e4) ** 3)
"""Any size up to that of heavy traffic is as likely, so that a few quiet sensors prove little."""
_updates = Cache[GaussianUpdate](96, lambda each: each.size)


class UnknownLoad(LoadModel):
    """It keeps none of the model's states, so one process can hold a fleet's."""

    needs_gauges = True

    def __init__(self, model: FieldModel, structure: Structure) -> None:
        self.deck, self.gauges = model.fine.deck, Gauges(model, structure)
        self.material = self.deck.material
        self.readings = model.split(model.coarse.read(self.gauges.sensors, model.shapes))[0]
        self._identity, seen = object(), model.load_odds
        self._odds = LOAD_ODDS / LOAD_ODDS.sum() + (0 if seen is None else seen)
        # Readings cannot tell a stiffer structure from a lighter load, but its moments differ.
        shapes = stiffness_shapes(self.deck, np.linspace(0, self.deck.length, 200))
        spread = shapes.T @ model.parameter_root[: len(shapes)]
        self._stiffness_error = float(np.linalg.norm(spread) / 200**0.5)
        self._last: tuple[object, GaussianUpdate] | None = None
        """It stays, however many other structures share the cache."""

    def batches(self, instants: Instants) -> Iterator[Batch]:
        """Yield the batches of the instants that have no stored load."""
        return batches(self, instants[~np.isin(instants.times, [*instants.known_loads])])

    def force_error(self, mean_std: Tensor) -> Tensor:
        return np.hypot(self._stiffness_error, self.material.thermal_softening * mean_std)

    def _update(self, rows: list[int], noise: Array, thermal_std: float) -> GaussianUpdate:
        columns = self.readings[rows, 1:]
        return GaussianUpdate(
            columns=columns,
            private=self.gauges.gain_error[rows] * np.linalg.norm(columns, axis=1),
            noise=noise,
            thermal=self.readings[rows, 0],
            thermal_std=thermal_std,
            scales=LOAD_SCALES,
            odds=self._odds,
            absent=np.delete(self.readings[:, 1:], rows, axis=0),
        )

    def infer(
        self, gauges: tuple[int, ...], noise: Array, gradient: GradientError, readings: Array
    ) -> Posterior:
        key, last = (self._identity, gauges, noise.tobytes(), gradient.correctable), self._last
        if last is None or last[0] != key:
            update = _updates.get(key, lambda: self._update([*gauges], noise, gradient.correctable))
            self._last = last = key, update
        return Posterior.of(last[1], readings, gradient.remaining)
