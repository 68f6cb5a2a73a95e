"""The hidden layer, `fᵢ(ξ) = ξ²(1 − ξ)²·Σ mixing[k, i]·tanh(slopeₖ·(ξ − centreₖ))`.

Each span, and each bay between girders, has its own. Derivatives are in closed form.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from models.arrays import Array, Namespace, Tensor
from models.mechanics.patches import gauss_rule

# By judgement, for accuracy against size and conditioning. Every job measures the error left.
SHARPNESS = 0.35  # A new neuron's slope times the distance to its neighbours.
GRADING = 0.7  # How fast the neurons' spacing grows with the distance from a line.
RANK_TOLERANCE = 1e-7  # Combinations that cancel further are dropped: they amplify rounding.

_ENVELOPE = [0, 0, 1, -2, 1]  # ξ²(1 − ξ)²: no value and no slope at either end
_CUBICS = [[1, 0, -3, 2, 0], [0, 1, -2, 1, 0], [0, 0, 3, -2, 0], [0, 0, -1, 1, 0]]


def _polynomials(coefficients: list[list[int]], xi: Array, orders: int) -> Array:
    """Evaluate polynomials as [derivative, point, polynomial]."""
    return np.stack(
        [polyval(xi, polyder(np.transpose(coefficients), order)).T for order in range(orders)]
    )


def _neurons(xi: Array, centres: Tensor, slopes: Tensor, xp: Namespace, orders: int = 3) -> Tensor:
    """Give envelope · tanh(slope · (ξ − centre)), and a bias: [derivative, point, neuron]."""
    envelope = _polynomials([_ENVELOPE], xi, orders)
    e0, e1, e2 = envelope[:3]
    t0 = xp.tanh(slopes * (xp.asarray(xi[:, None]) - centres))
    t1 = slopes * (1 - t0 * t0)
    t2 = -2 * slopes * t0 * t1
    layer = [t0 * e0, t0 * e1 + t1 * e0, t0 * e2 + 2 * t1 * e1 + t2 * e0]
    if orders == 4:
        t3 = -2 * slopes * (t1 * t1 + t0 * t2)
        layer.append(t0 * envelope[3] + 3 * (t1 * e2 + t2 * e1) + t3 * e0)
    return xp.concatenate([xp.stack(layer), xp.asarray(envelope)], axis=2)


def _rule(centres: Array) -> tuple[Array, Array]:
    """Make a rule on 0 ≤ ξ ≤ 1 that follows the neurons, so that none hides between points."""
    return gauss_rule(np.unique([0, *np.clip(centres, 0, 1), 1]))


@dataclass(frozen=True)
class Panel:
    """The network between two lines, in ξ from 0 to 1.

    Its features are four cubics, which carry the value and slope at the two lines, around
    combinations of neurons that vanish there and are orthonormal in bending energy.
    """

    centres: Tensor
    slopes: Tensor
    mixing: Array

    @classmethod
    def of(cls, centres: Array, slopes: Array) -> Self:
        xi, weights = _rule(centres)
        curvatures = _neurons(xi, centres, slopes, np)[2] * np.sqrt(weights)[:, None]
        norms = np.linalg.norm(curvatures, axis=0)
        _, sizes, directions = np.linalg.svd(curvatures / norms, full_matrices=False)
        kept = sizes > RANK_TOLERANCE * sizes[0]
        return cls(centres, slopes, directions[kept].T / sizes[kept] / norms[:, None])

    @classmethod
    def graded(cls, spacing: float, first: float, last: float) -> Self:
        """Place neurons `spacing` apart that close up to `first` and `last` at the two lines."""
        xi = (1 - np.cos(np.linspace(0, np.pi, 2001))) / 2
        gap = np.minimum(spacing, np.minimum(first + GRADING * xi, last + GRADING * (1 - xi)))
        count = np.concatenate([[0], np.cumsum(np.diff(xi) * 2 / (gap[1:] + gap[:-1]))])
        centres = np.interp(np.linspace(0, count[-1], round(count[-1]) + 1), count, xi)
        return cls.of(centres, SHARPNESS / np.interp(centres, xi, gap))

    @property
    def size(self) -> int:
        return int(self.mixing.shape[1]) + 4

    def features(self, xi: Array, length: float, xp: Namespace = np, orders: int = 3) -> Tensor:
        """Evaluate the features as [derivative by length, point, feature]."""
        ends = xp.asarray(_polynomials(_CUBICS, xi, orders) * [1, length, 1, length])
        inner = _neurons(xi, self.centres, self.slopes, xp, orders) @ xp.asarray(self.mixing)
        scale = length ** -np.arange(float(orders))[:, None, None]
        return xp.concatenate([ends[..., :2], inner, ends[..., 2:]], axis=2) * scale


@dataclass(frozen=True)
class Table:
    """An axis's features [derivative, point, feature] at its quadrature points."""

    points: Array
    weights: Array
    features: Tensor
    products: Tensor
    """∫ ∂ᵃfᵢ · ∂ᵇfⱼ as [a, b, i, j]."""

    def weighted(self, factors: Array) -> Table:
        """Give the table for integrals with this factor at each point."""
        weights = self.weights * factors
        products = (self.features * weights[:, None]).swapaxes(1, 2)[:, None] @ self.features[None]
        return Table(self.points, weights, self.features, products)

    def integrals(self, profiles: Array, xp: Namespace = np) -> Tensor:
        """Give ∫ profile · f for each row of `profiles`."""
        return xp.asarray(profiles * self.weights) @ self.features[0]


@dataclass(frozen=True)
class Axis:
    """Panels joined at `lines` with a common value and slope. Curvature may jump there."""

    lines: Array
    panels: tuple[Panel, ...]

    @cached_property
    def line_features(self) -> np.typing.NDArray[np.intp]:
        """The only features that move or turn each line, as [line, (value, slope)]."""
        values = np.cumsum([0, *(panel.size - 2 for panel in self.panels)])
        return np.column_stack([values, values + 1])

    @property
    def size(self) -> int:
        return int(self.line_features[-1, 1]) + 1

    @property
    def rigid(self) -> Array:
        """The shapes [(level, tilted), feature]: a constant 1, and a straight line from −1 to 1."""
        shapes, (values, slopes) = np.zeros((2, self.size)), self.line_features.T
        shapes[0, values], shapes[1, values] = 1, 2 * self.lines / self.lines[-1] - 1
        shapes[1, slopes] = 2 / self.lines[-1]
        return shapes

    def columns(self, panel: int) -> slice:
        return slice(self.line_features[panel, 0], self.line_features[panel + 1, 1] + 1)

    def panel_of(self, positions: Array) -> np.typing.NDArray[np.intp]:
        return np.searchsorted(self.lines[1:-1], positions, side="right")

    def local_features(self, panel: int, positions: Array, orders: int = 3) -> Array:
        """Give the features in `columns(panel)`, at positions inside that panel."""
        start, end = self.lines[panel : panel + 2]
        xi = (positions - start) / (end - start)
        return np.asarray(self.panels[panel].features(xi, end - start, np, orders))

    def features(self, positions: Array, orders: int = 3) -> Array:
        """Evaluate the features as [derivative, position, feature]."""
        features = np.zeros((orders, len(positions), self.size))
        panels = self.panel_of(positions)
        for panel in np.unique(panels).tolist():
            inside = panels == panel
            features[:, inside, self.columns(panel)] = self.local_features(
                panel, positions[inside], orders
            )
        return features

    def tabulate(self, xp: Namespace = np) -> Table:
        points, weights, features, products = [], [], [], 0
        for index, (panel, length) in enumerate(zip(self.panels, np.diff(self.lines), strict=True)):
            xi, dxi = _rule(np.asarray(panel.centres))
            points.append(self.lines[index] + length * xi)
            weights.append(length * dxi)
            columns = self.columns(index)
            whole, placed = (0, 0), (columns.start, self.size - columns.stop)
            local = panel.features(xi, length, xp)
            features.append(xp.pad(local, [whole, whole, placed], "constant"))
            product = xp.swapaxes(local * weights[-1][:, None], 1, 2)[:, None] @ local[None]
            products += xp.pad(product, [whole, whole, placed, placed], "constant")
        features = xp.concatenate(features, 1)
        return Table(np.concatenate(points), np.concatenate(weights), features, products)

    def on_lines(self, stiffness: Array, a: int, b: int) -> Array:
        """Give Σ stiffness · ∂ᵃfᵢ · ∂ᵇfⱼ over the lines, for values (0) and slopes (1)."""
        matrix = np.zeros((self.size, self.size))
        matrix[self.line_features[:, a], self.line_features[:, b]] = stiffness
        return matrix

    def movable(self, supports: Array) -> np.typing.NDArray[np.intp]:
        """Give the features that no rigid support forbids."""
        return np.delete(np.arange(self.size), self.line_features[np.isinf(supports)])
