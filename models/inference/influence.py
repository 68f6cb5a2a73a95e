"""What each shape contributes to a quantity at fixed points, ready for any instant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.cache import Cache
from models.description.quantities import Quantity
from models.mechanics.combinations import combine, parts_of, sensitivities

PIECE = 1024
"""Points worked on together. Each takes a row of every shape, which bounds the memory."""
type Effects = Callable[[Quantity, Array, float | None], tuple[Array, Array]]
"""[point, shape] of a linear quantity: for the shapes in the sum, and for those left out of it."""


@dataclass(frozen=True)
class Influence:
    quantity: Quantity
    shapes: Array
    """[part, point, shape], for each of the quantity's linear parts."""
    remainder: Array
    """[part, part, point]: covariance of the shapes left out of the sum."""

    def linearised(self, parts: Array, points: Array | slice) -> tuple[Array, Array]:
        """Influence [case, shape] and remainder [case], where the parts have these values."""
        shapes, remainder = self.shapes[:, points], self.remainder[..., points]
        if len(parts) == 1:
            return shapes[0], abs(remainder[0, 0])
        weights = sensitivities(self.quantity, parts)
        left_out = (weights[:, None] * remainder * weights).sum(axis=(0, 1))
        return (weights[..., None] * shapes).sum(axis=0), abs(left_out)

    def in_single_precision(self) -> Influence:
        return Influence(
            self.quantity, self.shapes.astype(np.float32), self.remainder.astype(np.float32)
        )

    def values(self, coefficients: Array) -> Array:
        """[point, …] in the precision of the coefficients [shape, …]."""
        return combine(
            self.quantity, self.shapes.astype(coefficients.dtype, copy=False) @ coefficients
        )


def _cache(megabytes: int) -> Cache[tuple[Array, Array]]:
    return Cache(megabytes, lambda arrays: arrays[0].nbytes + arrays[1].nbytes + 2**16)


_kept = _cache(48)
"""Dashboards ask for the same points again and again."""


def cache_for(values: int) -> Cache[tuple[Array, Array]]:
    """A question too large for the common cache would only push out those of the others."""
    return _kept if values <= 250_000 else _cache(8)


def in_pieces(points: Array) -> list[Array]:
    return np.split(points, range(PIECE, len(points), PIECE))


def influence_of(
    effects: Effects,
    quantity: Quantity,
    points: Array,
    depth: float | None,
    owner: object,
    kept: Cache[tuple[Array, Array]],
) -> Influence:
    """`owner` stands for the shapes in the cache."""

    def of(piece: Array) -> tuple[Array, Array]:
        pairs = [effects(part, piece, depth) for part in parts_of(quantity)]
        inside, outside = map(np.stack, zip(*pairs, strict=True))
        return inside, np.einsum("qps,rps->qrp", outside, outside)

    def make() -> tuple[Array, Array]:
        inside, remainder = zip(*map(of, in_pieces(points)), strict=True)
        return np.concatenate(inside, axis=1), np.concatenate(remainder, axis=2)

    return Influence(
        quantity, *kept.get((owner, parts_of(quantity), points.tobytes(), depth), make)
    )
