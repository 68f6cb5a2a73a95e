"""The deck's energy, `½∫(ε − α·T·I) : C : (ε − α·T·I) dV`, by Gauss quadrature in each brick.

    C = λ·I⊗I + 2μ·𝕀

A brace is a bar, with the energy `½·EA·L·(ε − α·T)²`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.constants import g

from models.arrays import Array, slices
from models.description.base import Material
from models.mechanics.deck.description import Deck
from models.mechanics.deck.locating import Spots
from models.mechanics.deck.mesh import GRADIENT, SLOPES, Mesh, Sample, components
from models.sparse import Sparse

AT_ONCE = 32  # Elements. By judgement: what keeps their strains in the processor's cache.
LAYERS = 8  # Gauss points through a slab or a web under a temperature profile. By judgement.
EXPANDED = np.trace(GRADIENT).clip(0).ravel()
"""A unit strain in every direction, as [component · slope]."""

type Factors = Callable[[Array], Array]
"""From values of `u` to the modulus there, over that drawn."""


def hooke(material: Material) -> Array:
    """Give C as [i, j, k, l]."""
    nu, eye = material.poisson_ratio, np.eye(3)
    shear, pairs = material.youngs_modulus / (2 + 2 * nu), np.multiply.outer(eye, eye)
    swaps = pairs.transpose(0, 2, 1, 3) + pairs.transpose(0, 2, 3, 1)
    return np.asarray(shear * (2 * nu / (1 - 2 * nu) * pairs + swaps))


def temperatures(deck: Deck, z: Array) -> Array:
    """Give […, shape]: uniform, a triangle about each of `thermal_levels`, and the gradient."""
    levels = [0, *deck.thermal_levels, deck.height]
    triangles = (np.interp(z, levels, peak) for peak in np.eye(len(levels))[1:-1])
    return np.stack([1 + 0 * z, *triangles, 0.5 - (z / deck.height).clip(0, 1)], axis=-1)


@dataclass(frozen=True)
class Bricks:
    """The elements of one block. Arrays start with [element, Gauss point]."""

    index: int
    material: Material
    u: Array
    s: Array
    sample: Sample
    volumes: Array
    spread: Sparse
    """From the unknowns to [element · node · component]."""

    @classmethod
    def of(cls, mesh: Mesh, index: int, *, layered: bool = False) -> Bricks:
        """`layered` has more points through the depth, and along `u` those best for stresses."""
        block = mesh.blocks[index]
        counts = [line.order + 1 for line in block.lines]
        if layered:
            counts[0], counts[2] = counts[0] - 1, LAYERS if counts[2] > 2 else counts[2]
        points, weights = [], np.ones(1)
        for axis, (line, count) in enumerate(zip(block.lines, counts, strict=True)):
            place, weight = (
                np.expand_dims(each, tuple(k for k in range(6) if k % 3 != axis))
                for each in line.rule(count)
            )
            points.append(place)
            weights = weights * weight
        spots, shape = Spots.of(index, *points), (-1, math.prod(weights.shape[3:]))
        flat = mesh.sample(index, spots)
        sample = Sample(*(each.reshape(*shape, *each.shape[1:]) for each in flat))
        volumes = weights.reshape(shape) * np.linalg.det(sample.jacobian)
        spread = mesh.spread[components(sample.nodes[:, 0]).ravel()]
        material = mesh.deck.materials[block.part.material]
        u, s = spots.u.reshape(shape), spots.s.reshape(shape)
        return cls(index, material, u, s, sample._replace(nodes=np.empty(0)), volumes, spread)

    @cached_property
    def law(self) -> Array:
        """The tensor C between [component · slope]."""
        gradient = GRADIENT.reshape(9, -1)
        return np.asarray(gradient.T @ hooke(self.material).reshape(9, 9) @ gradient)

    @cached_property
    def root(self) -> Array:
        """A root of `law`: six rows, whose strains' squares add up to twice the energy."""
        sizes, directions = np.linalg.eigh(self.law)
        return np.asarray(directions[:, -6:] * np.sqrt(sizes[-6:])).T

    def rows(self, modulus: Factors) -> Iterator[Array]:
        """Yield [element, point · row of `root`, node · component], a few elements at a time."""
        scales, root = np.sqrt(self.volumes * modulus(self.u)), self.root.reshape(18, SLOPES)
        for own in slices(len(scales), AT_ONCE):
            rows = (root * scales[own, :, None, None]) @ self.sample.slopes[own].mT
            count, points, _, nodes = rows.shape
            yield rows.reshape(count, 6 * points, 3, nodes).mT.reshape(count, 6 * points, -1)

    def stiffnesses(self, modulus: Factors) -> Array:
        """Give the stiffness matrices, as [element, node · component, node · component]."""
        return np.concatenate([rows.mT @ rows for rows in self.rows(modulus)])

    def strains(self, displacements: Array) -> Array:
        """Give the strains as [element, point, component · slope]."""
        nodal = (self.spread @ displacements).reshape(len(self.u), 1, -1, 3)
        return np.asarray(nodal.mT @ self.sample.slopes).reshape(*self.u.shape, -1)

    def work(self, stresses: Array, weights: Array) -> Array:
        """Sum stresses by `weights` […, point, case] into [element, node · component, case]."""
        forces = self.sample.slopes @ stresses.reshape(*stresses.shape[:-1], 3, SLOPES).mT
        return np.asarray(forces.reshape(*self.u.shape, -1).mT @ weights)

    def forces(self, stresses: Array, factors: Array) -> Array:
        """Give forces [unknown, case] that hold these stresses times `factors` […, point, case]."""
        work = self.work(stresses, factors * self.volumes[..., None])
        return np.asarray(self.spread.T @ work.reshape(-1, factors.shape[-1]))


def assembled(blocks: Iterator[tuple[Sparse, Array]]) -> Sparse:
    """Assemble a matrix from each block's `spread` and its elements' matrices."""
    spreads, products = [], []
    for spread, matrices in blocks:
        count = np.arange(len(matrices) + 1)
        spreads.append(spread)
        products.append(sparse.bsr_array((matrices, count[:-1], count)).tocsr() @ spread)
    return sparse.vstack(spreads, "csr").T.tocsr() @ sparse.vstack(products, "csr")


class Bars:
    """The braces. Each array is [bar]."""

    def __init__(self, mesh: Mesh) -> None:
        deck, parts, braces = mesh.deck, mesh.deck.parts, mesh.deck.parts.braces
        self.u = np.array([brace.u for brace in braces])
        webs = [[parts.every.index(web) for web in parts.webs[b.bay : b.bay + 2]] for b in braces]
        ends = np.reshape([brace.ends for brace in braces], (-1, 2)).astype(float)
        self.ends = Spots.of(np.array(webs, int).reshape(-1, 2), self.u[:, None], 0.5, ends)
        places = mesh.places(self.ends).reshape(-1, 2, 3)
        chords = np.diff(np.dstack([deck.on_ground(places), places[..., 2]]), axis=1)
        lengths, turns = np.linalg.norm(chords[:, 0], axis=1), deck.heading(places[..., 0])
        x, y, z = (chords / lengths[:, None, None] * [[-1], [1]]).transpose(2, 0, 1)
        cos, sin = np.cos(turns), np.sin(turns)
        outward = np.dstack([x * cos + y * sin, y * cos - x * sin, z]).reshape(-1, 3)
        moves = mesh.movement(self.ends, outward)
        self.strains = sparse.diags_array(1 / lengths) @ (moves[::2] + moves[1::2])
        self.materials = [deck.materials[brace.material] for brace in braces]
        self.volumes = lengths * [brace.area for brace in braces]
        self.stiffnesses = self.volumes * [each.youngs_modulus for each in self.materials]
        self.places = places.mean(axis=1)
        warmth = temperatures(deck, np.linspace(places[:, 0, 2], places[:, 1, 2], LAYERS)).mean(
            axis=0
        )
        self.free = warmth * np.reshape([m.thermal_expansion for m in self.materials], (-1, 1))
        """[bar, thermal shape]: the strain that would leave it slack."""


class Elasticity:
    """Of the solid alone, without its bearings."""

    def __init__(self, mesh: Mesh, modulus: Factors) -> None:
        self.mesh, self._modulus, self.bars = mesh, modulus, Bars(mesh)
        self._bar_stiffnesses = self.bars.stiffnesses * modulus(self.bars.u)

    def bricks(self, *, layered: bool = False) -> Iterator[Bricks]:
        return (
            Bricks.of(self.mesh, index, layered=layered) for index in range(len(self.mesh.blocks))
        )

    @cached_property
    def _kept(self) -> list[Bricks]:
        return [*self.bricks()]

    def stiffness(self) -> Sparse:
        solid = assembled((each.spread, each.stiffnesses(self._modulus)) for each in self.bricks())
        bars = self.bars.strains
        return solid + bars.T @ sparse.diags_array(self._bar_stiffnesses) @ bars

    @cached_property
    def thermal_forces(self) -> Array:
        """The forces of the thermal shapes, as [unknown, thermal shape]."""
        forces = self.bars.strains.T @ (self._bar_stiffnesses[:, None] * self.bars.free)
        for each in self.bricks(layered=True):
            free = each.material.thermal_expansion * self._modulus(each.u)[..., None]
            warmth = temperatures(self.mesh.deck, each.sample.places[..., 2])
            forces += each.forces(each.law @ EXPANDED, free * warmth)
        return np.asarray(forces)

    def weighted_forces(self, displacements: Array, heat: Array, waves: Factors) -> Array:
        """Give the forces [unknown, wave] that hold a state, if the modulus is times each wave."""
        tensions = self._bar_stiffnesses * (
            self.bars.strains @ displacements - self.bars.free @ heat
        )
        forces = self.bars.strains.T @ (waves(self.bars.u) * tensions[:, None])
        for each in self._kept:
            strains = each.strains(displacements)
            if heat.any():
                warmth = temperatures(self.mesh.deck, each.sample.places[..., 2]) @ heat
                strains -= each.material.thermal_expansion * warmth[..., None] * EXPANDED
            stresses = strains @ each.law * self._modulus(each.u)[..., None]
            forces += each.forces(stresses, waves(each.u))
        return np.asarray(forces)

    def _masses(self) -> Iterator[tuple[Sparse, Array]]:
        for each in self.bricks():
            values = each.sample.values
            products = (values * each.volumes[..., None]).mT @ values
            yield each.spread, np.kron(each.material.density * products, np.eye(3))

    def mass(self) -> Sparse:
        """Half of each bar's is at each of its ends."""
        halves = self.bars.volumes * [each.density / 2 for each in self.bars.materials]
        ends = (self.mesh.movement(self.bars.ends, axis) for axis in np.eye(3))
        bars = sum(each.T @ sparse.diags_array(halves.repeat(2)) @ each for each in ends)
        return assembled(self._masses()) + bars

    def weight(self) -> Array:
        """Give the forces of the solid's own weight."""
        forces = np.zeros(self.mesh.size)
        for each in self.bricks():
            masses = each.material.density * (each.volumes[:, None] @ each.sample.values)
            forces += each.spread[2::3].T @ (g * masses.ravel())
        return forces
