"""A deck's stiffness on its bearings, `K + Bᵀ·k·B`, factorised and kept within a budget."""

from collections import defaultdict
from functools import partial

from scipy import sparse

from models.arrays import Array
from models.cache import Cache
from models.mechanics.deck import bearings
from models.mechanics.deck.elasticity import Elasticity, Factors
from models.mechanics.deck.mesh import Mesh
from models.sparse import Sparse, factorise

MEGABYTES = 256  # For each order of elements. By judgement: a few small decks, or one of any size.


def seat_movements(mesh: Mesh) -> Sparse:
    """Give `B`, as [seat · direction, unknown]."""
    rows = []
    for seat in mesh.deck.seats:
        spots, shares = bearings.contact(mesh.deck, seat)
        rows.append(sparse.csr_array(shares[None]) @ mesh.values(spots))
    return sparse.kron(sparse.vstack(rows), sparse.eye_array(3), "csr") @ mesh.spread


def held(seats: Sparse, springs: Array) -> Sparse:
    return seats.T @ sparse.diags_array(springs.ravel()) @ seats


class Solver:
    def __init__(self, mesh: Mesh, modulus: Factors, springs: Array) -> None:
        self.elasticity, self.seats = Elasticity(mesh, modulus), seat_movements(mesh)
        self.solve = factorise(self.elasticity.stiffness() + held(self.seats, springs))
        self.size = 12 * self.solve.__self__.nnz


solvers = defaultdict[int, Cache[Solver]](
    partial(Cache, MEGABYTES, lambda each: each.size, always=True)
)
"""By the elements' order, so that a fine and a coarse one never push each other out."""
