"""What each shape contributes to a quantity at fixed points, ready for any instant.

A linear quantity is `shapes·coefficients`. One made of several has its variance to first order.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Array, slices
from models.cache import Cache
from models.description.quantities import Quantity
from models.mechanics.combinations import combine, parts_of, sensitivities

PIECE = 1024  # By judgement, like the sizes of the caches: memory against time.
"""Points worked on together. Each takes a row of every shape, which bounds the memory."""
type Effects = Callable[[Quantity, Array, float | None], tuple[Array, Array]]
"""[point, shape] of a linear quantity: for the shapes in the sum, and for those left out of it."""


@dataclass(frozen=True)
class Influence:
    """In single precision, as the shapes' coefficients are."""

    quantity: Quantity
    shapes: Array
    """[part, point, shape], for each of the quantity's linear parts."""
    remainder: Array
    """[part, part, point]: covariance of the shapes left out of the sum."""

    @property
    def nbytes(self) -> int:
        return self.shapes.nbytes + self.remainder.nbytes

    def linearised(self, parts: Array, points: Array | slice) -> tuple[Array, Array]:
        """Give influence [case, shape] and remainder [case], where the parts have these values."""
        shapes, remainder = self.shapes[:, points], self.remainder[..., points]
        if len(parts) == 1:
            return shapes[0], abs(remainder[0, 0])
        weights = sensitivities(self.quantity, parts)
        left_out = (weights[:, None] * remainder * weights).sum(axis=(0, 1))
        return (weights[..., None] * shapes).sum(axis=0), abs(left_out)

    def values(self, coefficients: Array) -> Array:
        """Give the quantity [point, …] in the precision of the coefficients [shape, …]."""
        shapes = self.shapes.astype(coefficients.dtype, copy=False)
        return combine(self.quantity, shapes @ coefficients)


_cache = partial(Cache[Influence], size=lambda each: each.nbytes + 2**16)
_kept = _cache(48)
"""Dashboards ask for the same points again and again."""


class Influences:
    """Of one model's shapes, for a question about so many `values`. `key` names the shapes."""

    def __init__(self, effects: Effects, key: object, values: int) -> None:
        self._effects, self._key = effects, key
        # A question too large for the common cache would only push out those of the others.
        self._kept = _kept if values <= 250_000 else _cache(8)

    def of(self, quantity: Quantity, points: Array, depth: float | None) -> Influence:
        def make() -> Influence:
            shapes, remainders = [], []
            for piece in slices(len(points), PIECE):
                pairs = [self._effects(part, points[piece], depth) for part in parts_of(quantity)]
                inside, outside = map(np.stack, zip(*pairs, strict=True))
                shapes.append(inside.astype(np.float32))
                remainders.append(np.einsum("qps,rps->qrp", outside, outside).astype(np.float32))
            return Influence(quantity, np.hstack(shapes), np.dstack(remainders))

        kept = self._kept.get((self._key, parts_of(quantity), points.tobytes(), depth), make)
        return Influence(quantity, kept.shapes, kept.remainder)
