"""Finite elements for the plate: quintic B-splines on a mesh graded towards every support.

This is the reference that the network is checked against and the truth of the demo,
so it takes neither its basis nor its equations from the network.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from models.arrays import Array, Tensor
from models.description.loads import Load
from models.mechanics.patches import gauss_rule, patch_rule
from models.sparse import Sparse, factorise

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate

DEGREE = 5

Form = list[tuple[float, int, int]]
"""A derivative in `x` and `y` as terms of (factor, order in u, order in y)."""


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

    def integrals(self, rule: tuple[Array, Array], order: int) -> Array:
        return np.asarray(rule[1] @ self.at(rule[0], order))


@dataclass(frozen=True)
class Solution:
    model: FiniteElements
    coefficients: Array
    curvature: float

    def derivative(self, name: str, points: Array) -> Array:
        """∂w by `name`, such as "" or "xy", at points."""
        model = self.model
        u, y = model.plate.to_uy(points)
        terms = [
            factor * (model.u.at(u, a) @ self.coefficients * model.y.at(y, b)).sum(axis=1)
            for factor, a, b in model.forms[name]
        ]
        return np.asarray(sum(terms))

    def fields(self, points: Array) -> dict[str, Array]:
        plate = self.model.plate
        w = {name: self.derivative(name, points) for name in self.model.forms}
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
        t = plate.tan_skew
        self.forms: dict[str, Form] = {
            "": [(1, 0, 0)],
            "x": [(1, 1, 0)],
            "y": [(1, 0, 1), (-t, 1, 0)],
            "xx": [(1, 2, 0)],
            "xy": [(1, 1, 1), (-t, 2, 0)],
            "yy": [(1, 0, 2), (-2 * t, 1, 1), (t * t, 2, 0)],
        }

    def _form(
        self, left: Form, right: Form, u: float | None = None, y: float | None = None
    ) -> Sparse:
        """∫ left·right over the plate, or along the line at `u` or at `y`."""
        along = self.u.rule if u is None else (np.array([u]), np.ones(1))
        across = self.y.rule if y is None else (np.array([y]), np.ones(1))
        return sum(
            f * g * sparse.kron(self.u.products(along, a, c), self.y.products(across, b, d), "csr")
            for f, a, b in left
            for g, c, d in right
        )

    def springs(self, u_supports: Array, y_supports: Array) -> Sparse:
        plate, form, w, slope = self.plate, self._form, self.forms[""], self.forms["y"]
        cos, sin = float(np.cos(np.radians(plate.skew))), np.sin(np.radians(plate.skew))
        normal = [(cos, 1, 0), *((-sin * f, a, b) for f, a, b in slope)]
        total = 0 * form(w, w, u=0)
        for u, (k, c) in zip(plate.u_lines, np.nan_to_num(u_supports, posinf=0), strict=True):
            if k or c:
                total += (k * form(w, w, u=u) + c * form(normal, normal, u=u)) / cos
        for y, (k, c) in zip(plate.y_lines, np.nan_to_num(y_supports, posinf=0), strict=True):
            if k or c:
                total += k * form(w, w, y=y) + c * form(slope, slope, y=y)
        return total

    @cached_property
    def _solve(self) -> Tensor:
        plate, form, nu = self.plate, self._form, self.plate.material.poisson_ratio
        xx, yy, xy = (self.forms[name] for name in ("xx", "yy", "xy"))
        direct = form(xx, xx) + form(yy, yy) + nu * (form(xx, yy) + form(yy, xx))
        total = plate.rigidity * (direct + 2 * (1 - nu) * form(xy, xy))
        total += self.springs(plate.u_supports, plate.y_supports)
        for girder in plate.girders:
            total += girder.bending_stiffness * form(xx, xx, y=girder.y)
            total += girder.torsional_stiffness * form(xy, xy, y=girder.y)
        return factorise(total)

    def forces(self, load: Load) -> Array:
        plate, u, y = self.plate, self.u, self.y
        curvature = plate.thermal_curvature(load.temperature_difference or 0)
        forces = load.pressure * np.outer(u.integrals(u.rule, 0), y.integrals(y.rule, 0))
        moment = plate.rigidity * (1 + plate.material.poisson_ratio) * curvature
        for factor, a, b in self.forms["xx"] + self.forms["yy"]:
            forces += moment * factor * np.outer(u.integrals(u.rule, a), y.integrals(y.rule, b))
        for girder in plate.girders:
            line = np.outer(u.integrals(u.rule, 2), y.at(girder.y))
            forces += girder.bending_stiffness * curvature * line
        for patch in load.patches:
            strips, points, force = patch_rule(plate, patch, self.size)
            forces += np.einsum("sp,spi->is", force, u.at(points)) @ y.at(strips)
        return np.asarray(forces)

    def solve(self, load: Load) -> Solution:
        forces = self.forces(load)
        curvature = self.plate.thermal_curvature(load.temperature_difference or 0)
        return Solution(self, self._solve(forces.ravel()).reshape(forces.shape), curvature)
