"""A plate's statics, `K·c = f`, on the elements of its modes.

They check the network, with which they share only the energy. That is checked against closed forms
and scikit-fem.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.mechanics.patches import patch_rule
from models.mechanics.plate.elements import SplineElements
from models.mechanics.plate.terms import bending_terms, thermal
from models.sparse import factorise


@dataclass(frozen=True)
class Solution:
    model: SplineElements
    coefficients: np.ndarray
    curvature: float

    def derivative(self, name, points):
        """∂w by `name`, such as "" or "xy", at points."""
        model = self.model
        u, y = model.plate.to_uy(points)
        weights = model.derivatives[name]
        parts = [
            weights[a, c] * (model.u.at(u, a) @ self.coefficients * model.y.at(y, c)).sum(axis=1)
            for a, c in np.argwhere(weights)
        ]
        return sum(parts)

    def fields(self, points):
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


def _integrals(splines, line=None):
    """[derivative, spline], over the whole length or at one line."""
    points, weights = splines.rule_at(line)
    return np.array([weights @ splines.at(points, order) for order in range(3)])


class FiniteElements(SplineElements):
    @cached_property
    def _solve(self):
        bending = sum(self.matrix(own, y=y) for y, own in bending_terms(self.plate))
        return factorise(bending + self.springs(self.plate.u_supports, self.plate.y_supports))

    @cached_property
    def _thermal_forces(self):
        """Of a unit κ."""
        along, terms = _integrals(self.u).T, bending_terms(self.plate)
        return sum(along @ thermal(own) @ _integrals(self.y, y) for y, own in terms)

    def forces(self, load):
        plate, u, y = self.plate, self.u, self.y
        forces = plate.thermal_curvature(load.temperature_difference or 0) * self._thermal_forces
        if load.pressure:
            forces += load.pressure * np.outer(_integrals(u)[0], _integrals(y)[0])
        for patch in load.patches:
            strips, points, force = patch_rule(plate, patch, self.size)
            forces += np.einsum("sp,spi->is", force, u.at(points)) @ y.at(strips)
        return forces

    def solve(self, load):
        forces = self.forces(load)
        curvature = self.plate.thermal_curvature(load.temperature_difference or 0)
        return Solution(self, self._solve(forces.ravel()).reshape(forces.shape), curvature)
