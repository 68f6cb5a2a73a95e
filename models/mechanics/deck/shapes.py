"""Lagrange polynomials on a row of elements, held as Legendre series.

    Nᵢ(ξ) = Σₖ cₖᵢ·Pₖ(ξ),   k = 0…p,   with c = V⁻¹ for Vⱼₖ = Pₖ(ξⱼ) at evenly spaced nodes

Against shear locking, the smoothed values leave out `P_p` where `p > 1`. That term is zero at the
`p` Gauss points, so leaving it out acts as reduced integration does.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legder, leggauss, legvander

from models.arrays import Array
from models.mechanics.deck.locating import INSIDE


class Shapes(NamedTuple):
    """Each array is [position, node of its element]."""

    nodes: Array
    values: Array
    slopes: Array
    smoothed: Array
    """The values without their highest degree: as a Gauss rule with a point too few sees them."""


@dataclass(frozen=True, eq=False)
class Line:
    breaks: Array
    order: int
    cuts: tuple[float, ...] = ()
    """The breaks at which the two elements share no node."""

    def _is_cut(self, positions: Array) -> Array:
        return np.asarray((abs(positions[:, None] - self.cuts) < INSIDE).any(axis=1))

    @cached_property
    def _first(self) -> Array:
        """Each element's first node."""
        return np.cumsum([0, *(self.order + self._is_cut(self.breaks[1:-1]))])

    @cached_property
    def _series(self) -> Array:
        """The Legendre coefficients of the polynomials, as [degree, node]."""
        return np.linalg.inv(legvander(np.linspace(-1, 1, self.order + 1), self.order))

    @property
    def size(self) -> int:
        return int(self._first[-1]) + self.order + 1

    @cached_property
    def nodes(self) -> Array:
        """The nodes' positions. Those at a cut lie just inside their own element."""
        starts, ends = self.breaks[:-1], self.breaks[1:]
        starts = starts + INSIDE * self._is_cut(starts)
        ends = ends - INSIDE * self._is_cut(ends)
        nodes, own = np.empty(self.size), self._first + np.arange(self.order + 1)[:, None]
        nodes[own] = np.linspace(starts, ends, self.order + 1)
        return nodes

    def local(self, positions: Array) -> tuple[Array, Array]:
        """Give the element, and the place in it from −1 to 1."""
        element = np.searchsorted(self.breaks[1:-1], positions, "right")
        share = (positions - self.breaks[element]) / np.diff(self.breaks)[element]
        return element, 2 * share.clip(0, 1) - 1

    def shapes(self, positions: Array) -> Shapes:
        element, xi = self.local(positions)
        powers, series = legvander(xi, self.order), self._series
        values = powers @ series
        return Shapes(
            self._first[element, None] + np.arange(self.order + 1),
            values,
            powers[:, :-1] @ legder(series) * (2 / np.diff(self.breaks)[element, None]),
            powers[:, :-1] @ series[:-1] if self.order > 1 else values,
        )

    def table(self, positions: Array) -> Array:
        """Tabulate the polynomials' values as [position, node]."""
        table, own = np.zeros((len(positions), self.size)), self.shapes(positions)
        np.put_along_axis(table, own.nodes, own.values, axis=1)
        return table

    def rule(self, count: int) -> tuple[Array, Array]:
        """Give Gauss points and weights [element, point]."""
        (xi, weights), half = leggauss(count), np.diff(self.breaks)[:, None] / 2
        return self.breaks[:-1, None] + half * (1 + xi), half * weights

    def between_gauss_points(self, positions: Array) -> tuple[Array, Array]:
        """Tell which of `rule(order)` give the value at each position, and with what weights."""
        (element, xi), degree = self.local(positions), self.order - 1
        weights = legvander(xi, degree) @ np.linalg.inv(legvander(leggauss(self.order)[0], degree))
        return self.order * element[:, None] + np.arange(self.order), weights
