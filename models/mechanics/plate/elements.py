"""Finite elements for the plate, `K·c = f`: quintic B-splines graded towards every support.

They give the modes, and a check on the network, with which they share only the
energy. The tests check that against closed forms and scikit-fem.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from models.arrays import Array, Tensor
from models.description.loads import Load
from models.mechanics.patches import gauss_rule, patch_rule
from models.mechanics.plate.description import Plate
from models.mechanics.plate.probes import derivatives
from models.mechanics.plate.terms import Term, bending_terms, quadratic, spring_terms, thermal
from models.sparse import Sparse, factorise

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
        """For the whole length, or for one line."""
        return self.rule if line is None else (np.array([line]), np.ones(1))

    def integrals(self, line: float | None) -> Array:
        """[derivative, spline], by `rule_at`."""
        points, weights = self.rule_at(line)
        return np.array([weights @ self.at(points, order) for order in range(3)])


@dataclass(frozen=True)
class Solution:
    model: FiniteElements
    coefficients: Array
    curvature: float

    def derivative(self, name: str, points: Array) -> Array:
        """∂w by `name`, such as "" or "xy", at points."""
        model = self.model
        u, y = model.plate.to_uy(points)
        weights = model.derivatives[name]
        parts = [
            weights[a, c] * (model.u.at(u, a) @ self.coefficients * model.y.at(y, c)).sum(axis=1)
            for a, c in np.argwhere(weights)
        ]
        return np.asarray(sum(parts))

    def fields(self, points: Array) -> dict[str, Array]:
        plate = self.model.plate
        w = {name: self.derivative(name, points) for name in self.model.derivatives}
        nu = plate.material.poisson_ratio
        xx = w["xx"] - self.curvature
        yy = w["yy"] - self.curvature
        return {
            "deflection": w[""],
            "moment_x": -plate.rigidity * (xx + nu * yy),
            "moment_y": -plate.rigidity * (yy + nu * xx),
            "moment_xy": -plate.rigidity * (1 - nu) * w["xy"],
            "strain_x": -plate.thickness / 2 * w["xx"],
            "strain_y": -plate.thickness / 2 * w["yy"],
            "tilt_x": w["x"],
            "tilt_y": w["y"],
        }


class FiniteElements:
    """A plate at its reference temperature, meshed with elements of about `size` metres.

    Those at a support or an edge are halved `grading` times.
    """

    def __init__(self, plate: Plate, size: float, grading: int = 5) -> None:
        self.plate, self.size = plate, size
        self.u = _Splines(plate.u_lines, plate.u_supports, size, grading)
        self.y = _Splines(plate.y_lines, plate.y_supports, size, grading)
        self.derivatives = derivatives(plate)

    def _matrix(self, own: list[Term], u: float | None = None, y: float | None = None) -> Sparse:
        """Of these terms over the plate, or along the line at `u` or at `y`."""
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
            total += u_supports[line, motion] * self._matrix([on_u[motion]], u=u_lines[line])
        for line, motion in np.argwhere(np.nan_to_num(y_supports, posinf=0)):
            total += y_supports[line, motion] * self._matrix([on_y[motion]], y=y_lines[line])
        return total

    @cached_property
    def _solve(self) -> Tensor:
        bending = sum(self._matrix(own, y=y) for y, own in bending_terms(self.plate))
        return factorise(bending + self.springs(self.plate.u_supports, self.plate.y_supports))

    @cached_property
    def _thermal_forces(self) -> Array:
        """Of a unit κ."""
        along = self.u.integrals(None).T
        parts = (along @ thermal(own) @ self.y.integrals(y) for y, own in bending_terms(self.plate))
        return np.asarray(sum(parts))

    def forces(self, load: Load) -> Array:
        plate, u, y = self.plate, self.u, self.y
        forces = plate.thermal_curvature(load.temperature_difference or 0) * self._thermal_forces
        if load.pressure:
            forces += load.pressure * np.outer(u.integrals(None)[0], y.integrals(None)[0])
        for patch in load.patches:
            strips, points, force = patch_rule(plate, patch, self.size)
            forces += np.einsum("sp,spi->is", force, u.at(points)) @ y.at(strips)
        return np.asarray(forces)

    def solve(self, load: Load) -> Solution:
        forces = self.forces(load)
        curvature = self.plate.thermal_curvature(load.temperature_difference or 0)
        return Solution(self, self._solve(forces.ravel()).reshape(forces.shape), curvature)
