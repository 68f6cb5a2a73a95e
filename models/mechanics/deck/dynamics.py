"""A deck's `K` and `M` for `K·φ = ω²·M·φ`, on the elements of its statics."""

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.description.base import Material
from models.mechanics.deck import bearings
from models.mechanics.deck.description import Deck
from models.mechanics.deck.division import Resolution, divide
from models.mechanics.deck.elasticity import EXPANDED, Bricks, Elasticity, temperatures
from models.mechanics.deck.locating import locate
from models.mechanics.deck.mesh import Mesh, rows_of
from models.mechanics.deck.probes import AXES
from models.mechanics.deck.solver import held, seat_movements
from models.mechanics.dynamics import FullOrder, Heat, Instruments
from models.sparse import Sparse

# Of the statics' first mesh. By judgement, accuracy against time: frequencies converge sooner than
# strains do.
DENSITY = 0.6


def _strains(bricks: Bricks) -> tuple[Sparse, Array]:
    """Give each point's six rows, whose squares add up to twice its energy, and free strains."""
    rows = np.concatenate([*bricks.rows(np.ones_like)])
    elements, _, width = rows.shape
    columns = np.broadcast_to(np.arange(elements * width).reshape(-1, 1, width), rows.shape)
    local = rows_of(columns, rows.reshape(-1, width), elements * width)
    free = np.outer(np.sqrt(bricks.volumes), bricks.root @ EXPANDED)
    return local @ bricks.spread, bricks.material.thermal_expansion * free.ravel()


def _from_top(deck: Deck, z: Array) -> Array:
    """Give the share of each face's temperature, as [point, (top, bottom)]."""
    return np.asarray(0.5 + np.outer(temperatures(deck, z)[:, -1], [1, -1]))


def deck_dynamics(deck: Deck, instruments: Instruments, fineness: float) -> FullOrder:
    channels, thermometers, stations, zones = instruments
    edges = [
        deck.u_of(np.column_stack([z.x, [np.mean(np.clip(z.y, 0, deck.width))] * 2])) for z in zones
    ]
    mesh = Mesh(deck, divide(deck, Resolution(DENSITY * fineness, 2, tuple(edges))))
    elasticity = Elasticity(mesh, np.ones_like)
    bars, mass, seats = elasticity.bars, elasticity.mass(), seat_movements(mesh)
    roots = np.sqrt(bars.stiffnesses)
    rows, free = [sparse.diags_array(roots) @ bars.strains], [roots * bars.free[:, 0]]
    places, owners = [bars.places], [np.full(len(roots), -1)]
    materials: list[tuple[Material, int]] = [(each, 1) for each in bars.materials]
    for bricks in elasticity.bricks():
        strains, expansion = _strains(bricks)
        girders = mesh.blocks[bricks.index].part.girders
        rows.append(strains)
        free.append(expansion)
        places.append(bricks.sample.places.reshape(-1, 3).repeat(6, axis=0))
        owners.append(np.full(len(expansion), girders[0] if len(girders) == 1 else -1))
        materials.append((bricks.material, len(expansion)))
    where, owner = np.vstack(places), np.concatenate(owners)
    softening = np.repeat([m.thermal_softening for m, _ in materials], [n for _, n in materials])
    shares = _from_top(deck, where[:, 2])

    def at(points: Array) -> Sparse:
        return mesh.movement(locate(deck, points), AXES["z"])

    points = [(s.x, s.y, s.z) for s in channels]
    is_vertical = mesh.directions == 2
    return FullOrder(
        deck.material,
        sparse.vstack(rows, "csr"),
        where[:, :2],
        held(seats, bearings.stiffnesses(deck.seats)),
        mass,
        at(np.array(points, float).reshape(-1, 3)).toarray(),
        -(mass @ is_vertical)[:, None]
        if stations is None
        else at(np.pad(stations, [(0, 0), (0, 1)])).T,
        Heat(
            np.eye(2),
            np.eye(2),
            shares,
            _from_top(
                deck, np.nan_to_num([*map(deck.level_of, thermometers)], nan=deck.height / 2)
            ),
            np.concatenate(free)[:, None] * shares,
        ),
        spring_slopes=lambda: [held(seats, each) for each in bearings.spring_changes(deck)],
        thermal_softening=softening,
        girders={girder.id: owner == k for k, girder in enumerate(deck.parts.girders)},
        is_vertical=is_vertical,
    )
