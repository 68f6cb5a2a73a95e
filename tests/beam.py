"""A kind of structure that the product does not have: a continuous beam on cubic splines."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from models.description.base import Material
from models.errors import ModelError
from models.mechanics import discretise
from models.mechanics.dynamics import FullOrder, Heat
from models.mechanics.geometry import Sites, Superstructure
from models.mechanics.parameters import SpringParameters, modulus, stiffness_shapes, stiffness_sizes
from models.mechanics.patches import gauss_rule, patch_rule
from models.mechanics.statics import Basis, Discretisation, LinearStructure
from models.structure import Structure


class Beam(Superstructure):
    kind: Literal["beam"] = "beam"
    depth: float
    material: Material
    damping_ratio: float = 0.02

    @property
    def rigidity(self):
        return self.material.youngs_modulus * self.width * self.depth**3 / 12

    @property
    def height(self):
        return self.depth

    @property
    def support_lines(self):
        return np.ones(len(self.u_lines), bool)

    @property
    def quantities(self):
        return "deflection", "moment_x", "strain_x", "tilt_x"

    def on_axis(self, u):
        return self.to_xy(u, np.array([self.width / 2]))

    def require_quantity(self, quantity, points, depth):
        if quantity not in self.quantities:
            raise ModelError(f"a beam has no {quantity}")
        self.require_on(points)

    def survey(self, quantity):
        return self.on_axis(self.stations)

    def within(self, region, girder=None):
        points = self.on_axis(self.stations)
        return points[region.contains(*points.T)]

    def sensor_sites(self, tracks, existing):
        points = self.on_axis(np.setdiff1d(self.stations, self.u_lines))
        return [Sites(kind, points, {}) for kind in ("strain", "deflection", "acceleration")]

    def dynamics(self, instruments, fineness=1):
        beam = SplineBeam(self, round(12 * fineness))
        along, free = beam.roadway[0], ~beam.held
        root = np.sqrt(self.rigidity * along.weights)
        density = self.material.density * self.width * self.depth
        mass = density * along.work @ along.at(along.points)

        def at(points):
            return along.at(self.u_of(points))[:, free]

        stations = instruments.stations
        return FullOrder(
            self.material,
            sparse.csr_array(root[:, None] * beam.splines(along.points, 2)[:, free]),
            self.on_axis(along.points),
            sparse.csr_array((free.sum(), free.sum())),
            sparse.csr_array(mass[np.ix_(free, free)]),
            at(np.vstack([sensor.point for sensor in instruments.channels])),
            -mass.sum(axis=1, keepdims=True)[free] if stations is None else at(stations).T,
            Heat(
                np.eye(1),
                np.eye(1),
                np.ones((len(root), 1)),
                np.ones((len(instruments.thermometers), 1)),
                np.zeros((len(root), 1)),
            ),
            spring_slopes=lambda: [sparse.csr_array(beam.restraint[np.ix_(free, free)])],
        )


@dataclass(frozen=True)
class SplineBeam(LinearStructure):
    beam: Beam
    elements: int
    """In each span."""
    profile: np.ndarray | None = None
    fixity: float = 0
    """The parameter of the rotational springs at the two ends."""

    @property
    def deck(self):
        return self.beam

    @cached_property
    def breaks(self):
        lines = self.beam.u_lines
        return np.unique(np.linspace(lines[:-1], lines[1:], self.elements + 1))

    @cached_property
    def _knots(self):
        return np.r_[[0] * 3, self.breaks, [self.beam.length] * 3]

    @cached_property
    def splines(self):
        """Combined so that each support moves with one function alone."""
        plain = BSpline(self._knots, np.eye(self.size - 1), 3)
        mixing = np.eye(self.size - 1)
        mixing[self.held] = plain(self.beam.u_lines)
        return BSpline(self._knots, np.linalg.inv(mixing), 3)

    @cached_property
    def held(self):
        inner = 1 + self.elements * np.arange(1, len(self.beam.spans))
        return np.isin(np.arange(self.size - 1), [0, *inner, self.size - 2])

    @property
    def size(self):
        return len(self.breaks) + 3

    @cached_property
    def roadway(self):
        across = gauss_rule(np.linspace(0, self.beam.width, 9))
        return (
            Basis(*gauss_rule(self.breaks), self.splines),
            Basis(*across, lambda y: np.ones((len(y), 1))),
        )

    @cached_property
    def restraint(self):
        slopes = self.splines(self.beam.u_lines[[0, -1]], 1)
        return self.springs.slopes[0, 0] * slopes.T @ slopes

    def _curvatures(self, u, states):
        """Less the free thermal one."""
        free = self.beam.material.thermal_expansion / self.beam.depth
        return self.splines(u, 2) @ states[:-1] - free * states[-1]

    def _bending(self, states, factors=1):
        """The forces that hold these states, with the modulus times `factors` at each point."""
        along = self.roadway[0]
        weights = (
            self.beam.rigidity * along.weights * modulus(self.beam, self.profile, along.points)
        )
        moments = (factors * weights)[:, None] * self._curvatures(along.points, states)
        return self.on_road(self.splines(along.points, 2).T[:, None] @ moments)

    def forces(self, load):
        forces = load.pressure * self.beam.width * self.roadway[0].work.sum(axis=1)
        for patch in load.patches:
            _, u, force = patch_rule(self.beam, patch, patch.size)
            forces += force.ravel() @ self.splines(u.ravel())
        return np.append(forces, load.temperature_difference or 0)

    def solve(self, forces, *, imposed=None, softening=1, tolerance=0, xp=np):
        stiffness = softening * self._bending(np.eye(self.size))
        stiffness[:-1, :-1] += self.fixity * self.restraint
        states = np.zeros(forces.shape) if imposed is None else imposed.copy()
        states[-1], free = forces[-1], np.append(~self.held, False)
        unbalanced = (forces - stiffness @ states)[free]
        states[free] = np.linalg.solve(stiffness[np.ix_(free, free)], unbalanced)
        return states

    def observe(self, quantity, points, states, depth=None):
        self.beam.require_quantity(quantity, points, depth)
        u = self.beam.u_of(points)
        if quantity == "moment_x":
            rigidity = self.beam.rigidity / self.beam.width * modulus(self.beam, self.profile, u)
            return -rigidity[:, None] * self._curvatures(u, states)
        order = ("deflection", "tilt_x", "strain_x").index(quantity)
        lever = -(depth or self.beam.depth / 2) if order == 2 else 1
        return lever * self.splines(u, order) @ states[:-1]

    def read(self, sensors, states):
        rows = [self.observe(s.reads, s.point, states, s.depth) for s in sensors]
        return np.reshape(rows, (len(sensors), states.shape[1]))

    def adjoint_forces(self, sensors):
        return self.read(sensors, np.eye(self.size)).T

    def stiffness_forces(self, state):
        waves = stiffness_shapes(self.beam, self.roadway[0].points)
        return np.hstack([-self._bending(state[:, None], wave) for wave in waves])

    def stiffness_effects(self, quantity, points, state, values):
        return (stiffness_shapes(self.beam, self.beam.u_of(points)) * values).T

    @property
    def springs(self):
        usual = np.array([[self.beam.rigidity / self.beam.spans[0]]])
        names = ["rotational stiffness of the ends"]
        return SpringParameters(names, self.fixity * usual[0], usual, self.fixity == 0)

    def spring_forces(self, states):
        yield self.on_road(-(self.restraint @ states[:-1])[:, None])

    def support_movements(self, states):
        largest = abs(self.splines(self.breaks) @ states[:-1]).max(axis=0)
        for unit in np.eye(self.size)[np.flatnonzero(self.held)]:
            yield np.outer(unit, 0.01 * largest)

    def settlement(self, line):
        ground = np.eye(self.size)[:, np.flatnonzero(self.held)[[line]]]
        return self.solve(0 * ground, imposed=ground)

    def as_built(self, parameters, expansion):
        own = {"thermal_expansion": expansion * self.beam.material.thermal_expansion}
        beam = self.beam.model_copy(update={"material": self.beam.material.model_copy(update=own)})
        profile = stiffness_sizes(beam) * parameters[:-1]
        return replace(self, beam=beam, profile=profile, fixity=parameters[-1])


discretise.converged.register(
    Beam, lambda beam, progress: Discretisation(SplineBeam(beam, 60), SplineBeam(beam, 30), {})
)
discretise.rough.register(Beam, lambda beam: SplineBeam(beam, 20))


class BeamStructure(Structure):
    model: Beam
