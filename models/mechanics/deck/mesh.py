"""A deck's parts as blocks of isoparametric bricks, tied together where they touch.

A node that lies on an earlier part moves with it, so the blocks need not match and nothing
overlaps. Displacements are along `x`, `y` and `z`, which turn with the curve. With its curvature κ,

    ∂d/∂x = (d_x′ − κ·d_y, d_y′ + κ·d_x, d_z′).
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.mechanics.deck.description import Deck
from models.mechanics.deck.division import Division
from models.mechanics.deck.locating import Spots, nearest
from models.mechanics.deck.parts import Part
from models.mechanics.deck.shapes import Line, Shapes
from models.sparse import Sparse

TOUCHING = 1e-5  # m. By judgement: above rounding, which would part joined blocks; below any gap.

SLOPES = 10
GRADIENT = np.einsum("ic,ijk->ijck", np.eye(3), np.eye(9, SLOPES).reshape(3, 3, SLOPES))
"""`∂dᵢ/∂xⱼ` as [i, j] of [component, `Sample.slopes`]."""
GRADIENT[0, 0, 1, -1], GRADIENT[1, 0, 0, -1] = -1, 1


class Sample(NamedTuple):
    """The shape functions at some points of one block. Each array starts with [point]."""

    nodes: Array
    values: Array
    slopes: Array
    """[point, node, slope]: ∂/∂x, ∂/∂y and ∂/∂z for each component in turn, and then κ."""
    places: Array
    """(x, y, z)."""
    jacobian: Array
    """[point, (u, s, t), (x, y, z)], in true lengths."""
    normals: Array
    """The gradients of `u`, `s` and `t`, laid out alike."""


def _product(along: Array, across: Array, down: Array) -> Array:
    section = (across[:, :, None] * down[:, None]).reshape(len(along), 1, -1)
    return np.asarray(along[:, :, None] * section).reshape(len(along), -1)


@dataclass(frozen=True, eq=False)
class Block:
    part: Part
    lines: tuple[Line, Line, Line]
    first: int
    """The number of its first node."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(line.size for line in self.lines)

    @property
    def end(self) -> int:
        """The number of the next block's first node."""
        return self.first + math.prod(self.shape)

    def grid(self) -> list[Array]:
        """Give `u`, `y` and `z` of its nodes."""
        u, s, t = np.meshgrid(*(line.nodes for line in self.lines), indexing="ij")
        return [each.ravel() for each in (u, *self.part.place(u, s, t))]

    def shapes(self, spots: Spots) -> list[Shapes]:
        positions = spots.u, spots.s, spots.t
        return [line.shapes(each) for line, each in zip(self.lines, positions, strict=True)]

    def values(self, shapes: list[Shapes]) -> tuple[Array, Array]:
        """Give the nodes [point, node] that move each point, and by how much."""
        u, s, t = (each.nodes for each in shapes)
        rows = u[:, :, None] * self.shape[1] + s[:, None]
        nodes = self.first + rows[..., None] * self.shape[2] + t[:, None, None]
        return nodes.reshape(len(u), -1), _product(*(each.values for each in shapes))


def rows_of(columns: Array, values: Array, width: int) -> Sparse:
    """Give a row for each of the first axis."""
    starts = np.arange(len(values) + 1) * values[:1].size
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))


def gathered(spots: Spots, rows: Iterable[Sparse], width: int) -> Sparse:
    """Give the `rows` of each of `spots.by_part`, put in the spots' order."""
    order = np.argsort(spots.part, kind="stable").argsort()
    return sparse.vstack([sparse.csr_array((0, width)), *rows], "csr")[order]


def components(nodes: Array) -> Array:
    """Give the indices […, node, component] in a vector of all the nodes' displacements."""
    return np.asarray(3 * nodes[..., None] + np.arange(3))


class Mesh:
    """Its first unknowns are the road's deflections."""

    def __init__(self, deck: Deck, division: Division) -> None:
        self.deck, self.blocks = deck, list[Block]()
        for part, lines in zip(deck.parts.every, division, strict=True):
            self.blocks.append(Block(part, lines, self.blocks[-1].end if self.blocks else 0))
        self.along, self.nodes = self.blocks[0].lines[0], self.blocks[-1].end
        grids = [block.grid() for block in self.blocks]
        u, y, z = np.hstack(grids)
        self._places = np.column_stack([self.deck.x_of(u, y), y, z])
        ties = sparse.vstack([self._ties(*each) for each in enumerate(grids)], "csr")
        road = 3 * np.arange(0, self.blocks[0].end, self.blocks[0].shape[2]) + 2
        free = np.concatenate([road, np.setdiff1d(np.flatnonzero(np.diff(ties.indptr) == 0), road)])
        self.spread = step = sparse.eye_array(3 * self.nodes, format="csc")[:, free].tocsr()
        """From the unknowns to every node's displacements."""
        while (step := ties @ step).nnz:
            self.spread = self.spread + step
        self.size, self.u, self.directions = len(free), u[free // 3], free % 3

    def _holders(self, index: int) -> Iterator[Part | None]:
        own = set(self.blocks[index].part.girders)
        for part in self.deck.parts.every[:index]:
            is_related = part.girders and part.role != "wall" and own.issuperset(part.girders)
            yield part if is_related or part.role == "slab" else None

    def _ties(self, index: int, grid: Sequence[Array]) -> Sparse:
        """Tie a block: [its nodes' displacements, all of them]. A free one's row is empty."""
        u, y, z = grid
        spots, distances = nearest([*self._holders(index)], u, y, z)
        tied = np.flatnonzero(distances < TOUCHING)
        weights = self.values(spots[tied])
        weights.data[abs(weights.data) < 1e-9] = 0
        placed = sparse.eye_array(len(u), format="csc")[:, tied] @ weights
        is_held = np.ones((len(u), 3))
        is_held[:, 0] = ~(self._slides(self.blocks[index], u) & (spots.part == 0))
        ties = sparse.diags_array(is_held.ravel()) @ sparse.kron(placed, sparse.eye_array(3), "csr")
        ties.eliminate_zeros()
        return ties

    def _slides(self, block: Block, u: Array) -> Array:
        """A girder that is not composite is held at one station alone, which takes no force."""
        parts, stations = self.deck.parts, self.along.nodes
        middles = [stations[abs(stations - sum(ends) / 2).argmin()] for ends in parts.lengths]
        is_loose = not all(parts.girders[k].composite for k in block.part.girders)
        return np.asarray(is_loose & ~(np.isin(u, middles) & (block.part.role != "wall")))

    def values(self, spots: Spots) -> Sparse:
        """Give the shape functions' values as [spot, node]."""
        blocks = ((self.blocks[index], spots[own]) for index, own in spots.by_part())
        rows = (rows_of(*block.values(block.shapes(own)), self.nodes) for block, own in blocks)
        return gathered(spots, rows, self.nodes)

    def places(self, spots: Spots) -> Array:
        """Give the spots' coordinates as [spot, (x, y, z)]."""
        return np.asarray(self.values(spots) @ self._places)

    def movement(self, spots: Spots, directions: Array) -> Sparse:
        """Give the rows [spot, unknown] of the displacement along `directions` [spot, 3]."""
        values, directions = self.values(spots), np.broadcast_to(directions, (len(spots), 3))
        weights = values.data[:, None] * directions.repeat(np.diff(values.indptr), axis=0)
        parts = weights.ravel(), components(values.indices).ravel(), 3 * values.indptr
        rows = sparse.csr_array(parts, (len(spots), 3 * self.nodes))
        rows.eliminate_zeros()
        return rows @ self.spread

    def sample(self, index: int, spots: Spots) -> Sample:
        """Where it shears a plate, a component is smoothed along its own direction. Otherwise
        slender elements would lock: they could not bend without shearing too much."""
        block, deck = self.blocks[index], self.deck
        shapes = u, s, t = block.shapes(spots)
        nodes, values = block.values(shapes)
        slopes = np.empty((len(spots), SLOPES, nodes.shape[1]))
        for component, by in product(range(3), range(3)):
            factors = [each.values for each in shapes]
            factors[component], factors[by] = shapes[component].smoothed, shapes[by].slopes
            slopes[:, 3 * component + by] = _product(*factors)
        corners = self._places[nodes]
        places, jacobian = (values[:, None] @ corners)[:, 0], slopes[:, :9:4] @ corners
        stretch = 1 - deck.curvature * (places[:, 1:2] - deck.width / 2)
        jacobian[..., 0] *= stretch
        inverse = np.linalg.inv(jacobian)
        for own in np.split(slopes[:, :9], 3, axis=1):
            own[:] = inverse @ own
        slopes[:, 9] = _product(u.smoothed, s.values, t.values) * (deck.curvature / stretch)
        return Sample(nodes, values, slopes.mT, places, jacobian, inverse.mT)
