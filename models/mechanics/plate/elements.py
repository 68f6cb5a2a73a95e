"""Finite elements for the plate's modes: quintic B-splines graded towards every support."""

from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from models.arrays import Array
from models.mechanics.patches import gauss_rule
from models.mechanics.plate.description import Plate
from models.mechanics.plate.probes import derivatives
from models.mechanics.plate.terms import Term, quadratic, spring_terms
from models.sparse import Sparse

DEGREE = 5  # By judgement: the moments are then cubic, and a higher one widens the band of `K`.


class _Splines:
    """Splines along one direction that are C¹ across `lines` and obey their rigid supports."""

    def __init__(self, lines: Array, supports: Array, size: float, grading: int) -> None:
        inner = []
        for start, end in pairwise(lines):
            even = np.linspace(start, end, max(4, round((end - start) / size)) + 1)
            graded = (even[1] - start) * 0.5 ** np.arange(1, grading + 1)
            inner += [*even[1:-1], *(start + graded), *(end - graded)]
        knots = np.sort([*inner, *np.repeat(lines, DEGREE - 1), *np.repeat(lines[[0, -1]], 2)])
        coefficients = np.eye(len(knots) - DEGREE - 1)
        for line, order in np.argwhere(np.isinf(supports)):
            held = BSpline(knots, coefficients, DEGREE)(lines[line], order)
            pivot = abs(held).argmax()
            coefficients = coefficients - np.outer(coefficients[:, pivot], held / held[pivot])
            coefficients = np.delete(coefficients, pivot, axis=1)
        self.at = BSpline(knots, coefficients, DEGREE)
        self.rule = gauss_rule(np.unique(knots))

    def products(self, rule: tuple[Array, Array], a: int, b: int) -> sparse.csr_array:
        points, weights = rule
        return sparse.csr_array(self.at(points, a).T * weights @ self.at(points, b))

    def rule_at(self, line: float | None) -> tuple[Array, Array]:
        """Give the quadrature rule for the whole length, or for one line."""
        return self.rule if line is None else (np.array([line]), np.ones(1))


class SplineElements:
    """A plate at its reference temperature, meshed with elements of about `size` metres.

    Those at a support or an edge are halved `grading` times.
    """

    def __init__(self, plate: Plate, size: float, grading: int = 5) -> None:
        self.plate, self.size = plate, size
        self.u = _Splines(plate.u_lines, plate.u_supports, size, grading)
        self.y = _Splines(plate.y_lines, plate.y_supports, size, grading)
        self.derivatives = derivatives(plate)

    @classmethod
    def for_modes(cls, plate: Plate, fineness: float) -> Self:
        return cls(plate, min(*plate.spans, 2 * plate.width) / 20 / fineness, grading=2)

    def matrix(self, own: list[Term], u: float | None = None, y: float | None = None) -> Sparse:
        """Integrate these terms over the plate, or along the line at `u` or at `y`."""
        factors, along, across = quadratic(own), self.u.rule_at(u), self.y.rule_at(y)
        return sum(
            factors[a, b, c, d]
            * sparse.kron(self.u.products(along, a, b), self.y.products(across, c, d), "csr")
            for a, b, c, d in np.argwhere(factors)
        )

    def springs(self, u_supports: Array, y_supports: Array) -> Sparse:
        total = sparse.csr_array((len(self.u.at.c.T) * len(self.y.at.c.T),) * 2)
        on_u, on_y = spring_terms(self.plate)
        u_lines, y_lines = self.plate.u_lines, self.plate.y_lines
        for line, motion in np.argwhere(np.nan_to_num(u_supports, posinf=0)):
            total += u_supports[line, motion] * self.matrix([on_u[motion]], u=u_lines[line])
        for line, motion in np.argwhere(np.nan_to_num(y_supports, posinf=0)):
            total += y_supports[line, motion] * self.matrix([on_y[motion]], y=y_lines[line])
        return total
