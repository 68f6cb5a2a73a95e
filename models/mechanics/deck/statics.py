"""A deck as a `LinearStructure`: `(K + Bᵀ·k·B)·q = f + F_thermal·T`, by sparse factorisation.

`B` gives the bearings' movements, and `k` is their stiffness. Beside the displacements `q`, a state
holds what cannot be had from them in single precision, or only slowly: each bearing's movement and
force, and the load at each station. Last come the temperatures.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from models.arrays import Array, Namespace
from models.cache import digest
from models.description.base import EDGE_TOLERANCE
from models.description.loads import Load
from models.description.quantities import CUT_FORCES, Quantity, is_force, place_of
from models.description.sensors import Sensor
from models.mechanics.deck import bearings, places
from models.mechanics.deck.description import Deck
from models.mechanics.deck.division import Division, Resolution, divide
from models.mechanics.deck.locating import INSIDE, REACH, on_plan
from models.mechanics.deck.mesh import Mesh, rows_of
from models.mechanics.deck.probes import Probes, gauge_probe, probes
from models.mechanics.deck.resultants import Resultant, resultants
from models.mechanics.deck.shapes import Line
from models.mechanics.deck.solver import Solver, solvers
from models.mechanics.parameters import (
    SETTLEMENT,
    SpringParameters,
    modulus,
    stiffness_shapes,
    stiffness_sizes,
)
from models.mechanics.patches import gauss_rule, patch_rule
from models.mechanics.statics import ROCKING, Basis, LinearStructure
from models.sparse import Sparse

# The longest intervals of Gauss rules, m. By judgement: they resolve a wheel, and a kink.
ROAD_STEP, PATCH_STEP = 2.0, 0.5


class _Layout(NamedTuple):
    displacements: slice
    movements: slice
    """Of the bearings. In forces, these act on the bearings' plates."""
    reactions: slice
    loads: slice
    heat: slice


def _basis(line: Line, scale: float) -> Basis:
    ends = scale * line.breaks
    pieces = (np.linspace(a, b, int((b - a) / ROAD_STEP) + 2) for a, b in pairwise(ends))
    return Basis(
        *gauss_rule(np.unique(np.concatenate([*pieces]))), lambda at: line.table(at / scale)
    )


@dataclass(frozen=True, eq=False)
class SolidDeck(LinearStructure):
    drawn: Deck
    division: Division
    """It is stored, so that a model's states keep their meaning if the rules of division change."""
    profile: Array | None = None
    supports: Array | None = None
    """The spring parameters, once it has been calibrated."""
    expansion: float = 1
    """Times the drawn effect of a gradient."""
    self_weight: Array | None = None
    """What each of `Deck.seats` bears of it, N."""

    @classmethod
    def of(cls, deck: Deck, density: float, order: int) -> Self:
        return cls(deck, divide(deck, Resolution(density, order)))

    @property
    def nodes(self) -> int:
        return sum(math.prod(line.size for line in lines) for lines in self.division)

    @cached_property
    def deck(self) -> Deck:
        materials = {
            name: each.model_copy(
                update={"thermal_expansion": self.expansion * each.thermal_expansion}
            )
            for name, each in self.drawn.materials.items()
        }
        return self.drawn.model_copy(update={"materials": materials})

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.drawn, self.division)

    @cached_property
    def _expansions(self) -> Array:
        return np.append(np.ones(self.drawn.warm_shapes), self.expansion)

    @cached_property
    def _at(self) -> _Layout:
        seats, heat = 3 * len(self.drawn.seats), len(self._expansions)
        ends = np.cumsum([0, self.mesh.size, seats, seats, self.mesh.along.size, heat]).tolist()
        return _Layout(*(slice(*pair) for pair in pairwise(ends)))

    @property
    def size(self) -> int:
        return int(self._at.heat.stop)

    @cached_property
    def roadway(self) -> tuple[Basis, Basis]:
        return _basis(self.mesh.along, 1), _basis(self.mesh.blocks[0].lines[1], self.drawn.width)

    @cached_property
    def _changes(self) -> Array:
        return bearings.spring_changes(self.drawn)

    @cached_property
    def _springs(self) -> Array:
        """The bearings' stiffnesses, as [seat, direction]."""
        drawn = bearings.stiffnesses(self.drawn.seats)
        if self.supports is None:
            return drawn
        built = drawn + np.tensordot(self.supports, self._changes, 1)
        return np.asarray(built.clip(bearings.SLIDING))

    def _modulus(self, u: Array) -> Array:
        return modulus(self.drawn, self.profile, u.ravel()).reshape(u.shape)

    @cached_property
    def _key(self) -> str:
        profile = None if self.profile is None else self.profile.tolist()
        lines = [(line.order, line.breaks.tolist()) for each in self.division for line in each]
        return digest(self.drawn.model_dump_json(), lines, profile, self._springs.tolist())

    @property
    def _solver(self) -> Solver:
        return solvers[self.mesh.along.order].get(
            self._key, lambda: Solver(self.mesh, self._modulus, self._springs)
        )

    def forces(self, load: Load) -> Array:
        deck, (along, across) = self.drawn, self.roadway
        work = np.zeros((self.mesh.along.size, len(across.work)))
        if load.pressure:
            u, y = along.points[:, None], across.points
            stretch = (deck.x_of(u + 1e-6, y) - deck.x_of(u, y)) / 1e-6
            areas = stretch * (1 - deck.curvature * (y - deck.width / 2))
            work += load.pressure * along.work @ areas @ across.work.T
        for patch in load.patches:
            y, u, force = patch_rule(deck, patch, PATCH_STEP)
            nodes, values, _, _ = self.mesh.along.shapes(u.ravel())
            shares = (force.reshape(-1, 1) * values).reshape(len(y), -1)
            work += rows_of(nodes, shares, len(work)).T @ across.at(y)
        forces = self.on_road(work[..., None])[:, 0]
        forces[-1] = load.temperature_difference or 0
        return forces

    @cached_property
    def _edges(self) -> Array:
        """The ends of the length of deck around each station."""
        stations = self.mesh.along.nodes
        return np.concatenate([stations[:1], (stations[1:] + stations[:-1]) / 2, stations[-1:]])

    def _station_loads(self, forces: Array) -> Array:
        stations = np.searchsorted(self._edges[1:-1], self.mesh.u)
        vertical = rows_of(stations, (self.mesh.directions == 2) * 1.0, self.mesh.along.size)
        return np.asarray(vertical.T @ forces[self._at.displacements])

    def solve(
        self,
        forces: Array,
        *,
        imposed: Array | None = None,
        softening: float = 1,
        tolerance: float = 1e-9,
        xp: Namespace = np,
    ) -> Array:
        """The bearings soften with the rest, which changes little and spares a factorisation."""
        at, solver, springs = self._at, self._solver, self._springs.reshape(-1, 1)
        ground = 0 if imposed is None else imposed[at.movements]
        pushed, heat = forces[at.movements] / softening, forces[at.heat]
        total = forces[at.displacements] / softening + solver.seats.T @ (pushed + springs * ground)
        if len(warm := np.flatnonzero(heat.any(axis=0))):
            total[:, warm] += (
                solver.elasticity.thermal_forces @ (heat[:, warm].T * self._expansions).T
            )
        displacements = solver.solve(total)
        movements = solver.seats @ displacements - ground
        loads = self._station_loads(forces) / softening
        return np.vstack([displacements, movements, springs * movements - pushed, loads, heat])

    def warmth(self) -> Array:
        return self.solve(np.eye(self.size, self.drawn.warm_shapes, -self._at.heat.start))

    def _rows(self, **parts: Sparse) -> Sparse:
        """Join rows on the parts of a state into rows on the whole of it."""
        count = next(iter(parts.values())).shape[0]
        blocks = (
            sparse.csr_array(parts.get(name, (count, each.stop - each.start)))
            for name, each in self._at._asdict().items()
        )
        return sparse.hstack([*blocks], "csr")

    def _local(self, found: Probes) -> Sparse:
        return self._rows(displacements=found.displacements, heat=found.heat * self._expansions)

    def _before(self, points: Array) -> Array:
        """Give [point, station]: the share of the station's load before the point's section."""
        u = self.drawn.to_uy(points)[0][:, None]
        return np.asarray((u - self._edges[:-1]) / np.diff(self._edges)).clip(0, 1)

    def _at_bearings(self, quantity: Quantity, points: Array) -> Sparse:
        seats = places.seats_at(self.drawn, quantity, points)
        if quantity.startswith("bearing_movement"):
            return self._rows(movements=np.kron(seats, np.eye(3)["xyz".index(quantity[-1])]))
        loads = {"loads": -self._before(points)} if quantity == "section_shear" else {}
        return self._rows(reactions=np.kron(seats, [0, 0, 1]), **loads)

    @cached_property
    def _resultants(self) -> dict[Resultant, Sparse]:
        return {}

    @cached_property
    def _supported(self) -> list[tuple[float, float, float]]:
        """The `u` where a cut changes sides, and of the clear elements' ends, by support line."""
        deck, breaks, found = self.drawn, self.mesh.along.breaks, []
        walls = [part.extent for part in deck.parts.every if part.role == "wall"]
        for line in np.flatnonzero(deck.support_lines):
            u, seats = deck.u_lines[line], (s for s in deck.seats if s.bearing.line == line)
            taken = np.concatenate(
                [bearings.contact(deck, seat)[0].u for seat in seats]
                + [np.array(each) for each in walls if each[0] <= u <= each[1]]
            )
            before = breaks[breaks <= taken.min() + REACH].max(initial=breaks[0])
            beyond = breaks[breaks >= taken.max() - REACH].min(initial=breaks[-1])
            found.append((u + (EDGE_TOLERANCE if u == deck.length else -INSIDE), before, beyond))
        return found

    def _clear_of_supports(self, u: Array) -> Array:
        """Move cuts off a bearing or its cross beam, where they would miss some of the reaction."""
        clear = u.copy()
        for line, before, beyond in self._supported:
            over = (before - INSIDE <= u) & (u <= beyond + INSIDE)
            clear[over] = np.where(u[over] > line, beyond + INSIDE, before - INSIDE)
        return clear

    def _in_sections(self, quantity: Quantity, points: Array, states: Array) -> Array:
        deck, kind = self.drawn, cast(Resultant, quantity.partition("_")[2])
        if kind not in self._resultants:
            self._resultants[kind] = self._local(resultants(self.mesh, kind))
        count = max(len(deck.girders), 1)
        is_own = place_of(quantity) == "girder"
        girders = places.girders_at(deck, points)[:, None, None] if is_own else np.arange(count)
        u = on_plan(deck, points)[0]
        u = u if kind == "moment" else self._clear_of_supports(u)
        stations, weights = self.mesh.along.between_gauss_points(u)
        weights[(u < deck.extent[0]) | (u > deck.extent[1])] = 0
        columns = count * stations[..., None] + girders
        weights = np.broadcast_to(weights[..., None], columns.shape)
        sums = rows_of(columns, weights, self._resultants[kind].shape[0])
        used = np.unique(columns)
        return np.asarray(sums[:, used] @ _applied(self._resultants[kind][used], states))

    def observe(
        self, quantity: Quantity, points: Array, states: Array, depth: float | None = None
    ) -> Array:
        places.require_kind(self.drawn, quantity, depth)
        if quantity in CUT_FORCES or place_of(quantity) == "bearing":
            return _applied(self._at_bearings(quantity, points), states)
        if place_of(quantity) in ("girder", "section"):
            values = self._in_sections(quantity, points, states)
        else:
            values = _applied(self._local(probes(self.mesh, quantity, points)), states)
        if self.profile is None or not is_force(quantity):
            return values
        return np.asarray(values * self._modulus(on_plan(self.drawn, points)[0])[:, None])

    def direct(self, quantity: Quantity, points: Array, forces: Array) -> Array:
        if quantity != "section_shear":
            return super().direct(quantity, points, forces)
        return np.asarray(self._before(points) @ self._station_loads(forces))

    def _sensor_row(self, sensor: Sensor) -> Sparse:
        if sensor.across_bearing:
            return self._at_bearings(sensor.reads, sensor.point)
        if sensor.quantity == "strain":
            return self._local(gauge_probe(self.mesh, sensor))
        return self._local(probes(self.mesh, sensor.reads, sensor.point))

    @cached_property
    def _remembered_row(self) -> Callable[[Sensor], Sparse]:
        return lru_cache(1024)(self._sensor_row)

    def _sensor_rows(self, sensors: Sequence[Sensor]) -> Sparse:
        return sparse.vstack(
            [sparse.csr_array((0, self.size)), *map(self._remembered_row, sensors)], "csr"
        )

    def read(self, sensors: Sequence[Sensor], states: Array) -> Array:
        return _applied(self._sensor_rows(sensors), states)

    def adjoint_forces(self, sensors: Sequence[Sensor]) -> Array:
        forces = self._sensor_rows(sensors).T.toarray()
        forces[self._at.heat] = 0
        return np.asarray(forces)

    def stiffness_forces(self, state: Array) -> Array:
        def waves(u: Array) -> Array:
            stations, each = np.unique(u, return_inverse=True)
            return np.asarray(stiffness_shapes(self.drawn, stations).T[each])

        at, elasticity = self._at, self._solver.elasticity
        heat = state[at.heat] * self._expansions
        forces = -elasticity.weighted_forces(state[at.displacements], heat, waves)
        return np.pad(forces, [(0, self.size - len(forces)), (0, 0)])

    def stiffness_effects(
        self, quantity: Quantity, points: Array, state: Array, values: Array
    ) -> Array:
        return np.asarray(stiffness_shapes(self.drawn, on_plan(self.drawn, points)[0]) * values).T

    @cached_property
    def springs(self) -> SpringParameters:
        return bearings.spring_parameters(self.drawn, self._springs, self._changes)

    def _on_bearings(self, values: Array) -> Array:
        """Make states from [seat, direction, case], whose first two axes may be one."""
        states = np.zeros((self.size, values.shape[-1]))
        states[self._at.movements] = values.reshape(-1, values.shape[-1])
        return states

    def spring_forces(self, states: Array) -> Iterator[Array]:
        movements = states[self._at.movements]
        for added in bearings.added_forces(self.drawn, self._springs, self._changes, movements):
            yield self._on_bearings(-added)

    def _sinking(self, line: int) -> Array:
        """Give a support line's movements as [seat, direction, (sinking, rocking)]."""
        lines, y = np.transpose([(each.line, each.y) for each, _, _ in self.drawn.seats])
        shapes = np.column_stack([np.ones(len(y)), 2 * y / self.drawn.width - 1])
        return np.asarray(np.outer(lines == line, [0, 0, 1])[..., None] * shapes[:, None])

    def support_movements(self, states: Array) -> Iterator[Array]:
        road = states[: self.mesh.along.size * len(self.roadway[1].work)]
        sizes, is_rigid = SETTLEMENT * abs(road).max(axis=0), self._springs >= bearings.RIGID
        for line in range(len(self.drawn.u_lines)):
            for shape in np.moveaxis(self._sinking(line), 2, 0) * is_rigid:
                if shape.any():
                    yield self._on_bearings(shape[..., None] * sizes)

    def settlement(self, line: int) -> Array:
        ground = self._on_bearings(self._sinking(line) * [1, ROCKING])
        return self.solve(0 * ground, imposed=ground)

    def _with(self, **changes: Any) -> Self:
        """Give a copy that shares its mesh, which is slow to make and is never stored."""
        changed = replace(self, **changes)
        vars(changed)["mesh"] = self.mesh
        return changed

    def as_built(self, parameters: Array, expansion: float) -> Self:
        sizes = stiffness_sizes(self.drawn)
        profile, supports = sizes * parameters[: len(sizes)], parameters[len(sizes) :]
        return self._with(profile=profile, supports=supports, expansion=expansion)

    def weighed(self) -> Self:
        """Give a copy that holds the reactions to its own weight, as `self_weight`."""
        forces = np.zeros((self.size, 1))
        forces[self._at.displacements, 0] = self._solver.elasticity.weight()
        return self._with(self_weight=self.solve(forces)[self._at.reactions][2::3, 0])

    def peak_caveats(self, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
        if quantity in ("girder_shear", "section_torque"):
            u = on_plan(self.drawn, point[None])[0]
            if self._clear_of_supports(u) != u:
                cut = "over a support is that just clear of it, without the load in between"
                return [f"{quantity} {cut}"]
        return super().peak_caveats(quantity, point, load)

    def uplift(self, points: Array, lowest: Array) -> list[str]:
        weights = places.seats_at(self.drawn, "bearing_reaction", points) @ self.self_weight
        return [
            f"uplift: the bearing at ({x:g}, {y:g}) may be pulled up by {-force / 1e3:.3g} kN, and "
            f"the deck's own weight there is {weight / 1e3:.3g} kN; the answer holds only if it "
            "is anchored or further permanent load holds it down"
            for (x, y), force, weight in zip(points[:, :2], lowest, weights, strict=True)
            if force < min(-weight, 0)
        ]


def _applied(rows: Sparse, states: Array) -> Array:
    """Give `rows·states` without copying the states that the rows do not touch."""
    used = np.flatnonzero(np.bincount(rows.indices, minlength=1))
    return np.asarray(rows[:, used] @ states[used])
