"""The error that a layout of gauges leaves in the fields: the estimator's, on simulated loads.

A gauge `a` changes the covariance by `∓Σ·a·aᵀ·Σ / (1 ± aᵀ·Σ·a)`, after Sherman and Morrison.
"""

import numpy as np
from scipy.linalg.blas import dger

from models.arrays import Array, slices
from models.description.quantities import MOMENTS, Quantity, unit_of
from models.description.sensors import Sensor
from models.inference.observations import GAIN_ERROR
from models.mechanics.combinations import parts_of
from models.mechanics.statics import LinearStructure

AT_ONCE = 128  # Candidates judged together: by judgement, what keeps their cases in the cache.


def _targets(
    mechanics: LinearStructure, shapes: Array, quantities: tuple[Quantity, ...] | None
) -> Array:
    """Give [value, shape]. The quantities of one unit count as one field, and the fields alike."""
    deck, by_unit = mechanics.deck, dict[str, list[Array]]()
    depth = None if deck.is_solid else 1
    wanted = quantities or [q for q in (*MOMENTS, "girder_moment") if q in deck.quantities]
    for quantity in dict.fromkeys(part for each in wanted for part in parts_of(each)):
        values = mechanics.observe(quantity, deck.survey(quantity), shapes, depth)
        by_unit.setdefault(unit_of(quantity), []).append(values.astype(float))
    fields = [np.vstack(parts) for parts in by_unit.values()]
    return np.vstack([field / np.linalg.norm(field) for field in fields])


def _take_outer(matrix: Array, left: Array, right: Array) -> None:
    dger(-1.0, right, left, a=matrix.T, overwrite_a=True)


class FieldDesign:
    """The estimator explains readings as `A·z + noise` for white `z`, with covariance Σ left.

    Adding or taking away a sensor changes Σ, and what the estimate misses, by rank one.
    """

    measure = "expected error of the fields"

    def __init__(
        self,
        mechanics: LinearStructure,
        prior: Array,
        cases: Array,
        sensors: list[Sensor],
        quantities: tuple[Quantity, ...] | None,
    ) -> None:
        """`prior` and `cases` are states, of the prior's shapes and of true loads."""
        shapes = np.concatenate([prior, cases], axis=1, dtype=np.float32)
        rng = np.random.default_rng(2)
        modelled, true = np.hsplit(_targets(mechanics, shapes, quantities), [prior.shape[1]])
        self._signals = np.einsum("pn,pn->n", true, true)
        scale = np.median(self._signals) ** 0.5 / np.linalg.norm(modelled)
        sizes, directions = np.linalg.eigh(modelled.T @ modelled)
        self._sizes = sizes.clip(0) * scale**2

        measured = mechanics.read(sensors, shapes).astype(float)
        assumed, readings = np.hsplit(measured, [prior.shape[1]])
        noise = np.array([[sensor.si_noise] for sensor in sensors])
        gain = np.array([[GAIN_ERROR[sensor.quantity]] for sensor in sensors])
        spread = np.hypot(noise, gain * scale * np.linalg.norm(assumed, axis=1, keepdims=True))
        self._design = scale * assumed @ directions / spread
        self._left = self._design.copy()
        """`A·Σ`."""
        self._unexplained = rng.normal(readings, np.hypot(noise, gain * readings)) / spread
        self._missed = scale * directions.T @ (modelled.T @ true)
        """[shape, case]: what the estimate misses, multiplied by each shape's fields."""
        self._aims = self._left @ self._missed
        self._squares = self._signals.copy()

    def _mean(self, squares: Array) -> Array:
        """Average relative errors geometrically: a few faint cases must not decide the layout."""
        logs = np.log(squares.clip(1e-12 * self._signals), dtype=np.float32)
        mean = logs.mean(axis=-1, dtype=float) - np.log(self._signals).mean()
        return np.asarray(np.exp(mean / 2))

    def _squares_after(self, rows: list[int] | slice, sign: int) -> Array:
        left = self._left[rows]
        factors = sign / (1 + sign * np.vecdot(left, self._design[rows]))
        steps = factors[:, None] * self._unexplained[rows]
        sizes = np.square(left) @ self._sizes
        return np.asarray(self._squares + steps * (sizes[:, None] * steps - 2 * self._aims[rows]))

    def error(self) -> float:
        return float(self._mean(self._squares))

    def errors_with(self) -> Array:
        parts = slices(len(self._left), AT_ONCE)
        return np.concatenate([self._mean(self._squares_after(part, 1)) for part in parts])

    def errors_without(self, chosen: list[int]) -> Array:
        return self._mean(self._squares_after(chosen, -1))

    def change(self, candidate: int, sign: int) -> None:
        [self._squares] = self._squares_after([candidate], sign)
        row, residual = self._left[candidate].copy(), self._unexplained[candidate].copy()
        shared = self._design @ row
        factor = sign / (1 + sign * shared[candidate])
        step = factor * self._sizes * row
        _take_outer(self._aims, self._left @ step, residual)
        _take_outer(self._missed, step, residual)
        _take_outer(self._aims, factor * shared, row @ self._missed)
        _take_outer(self._left, factor * shared, row)
        _take_outer(self._unexplained, factor * shared, residual)
