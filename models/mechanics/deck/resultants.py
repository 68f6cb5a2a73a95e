"""The forces in a deck's sections, which are cut parallel to the supports.

With `n = (1, −tan skew, 0)` across the cut and the section's neutral axis at `z₀`,

    M = ∫n·σ·n (z − z₀) dA,    V = ∫n·σ_z dA,    T = ∫n·σ_z (y − width/2) − n·σ_y (z − z₀) dA.

A girder's are the same integrals over it and over the slabs as far as the middle of each bay, so
the girders' add up to the section's. They are taken at Gauss points, where stresses are best.
"""

from typing import Literal

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.mechanics.deck.elasticity import EXPANDED, Bricks, hooke, temperatures
from models.mechanics.deck.mesh import GRADIENT, Mesh, rows_of
from models.mechanics.deck.probes import AXES, Probes, dyad
from models.mechanics.deck.section import section_at

type Resultant = Literal["moment", "shear", "torque"]


def _shares(mesh: Mesh, bricks: Bricks) -> Array:
    """Give the girder that each element counts for."""
    girders, own = mesh.deck.parts.girders, mesh.blocks[bricks.index].part.girders
    if own:
        return np.where(bricks.s.mean(axis=1) < 0.5, own[0], own[-1])
    centres = np.array([girder.y for girder in girders])
    y = bricks.sample.places[..., 1].mean(axis=1)
    return np.searchsorted((centres[1:] + centres[:-1]) / 2, y)


def _weights(mesh: Mesh, bricks: Bricks, kind: Resultant, axis: Array) -> Array:
    """Give the strains' weights in a resultant, as [element, point, component · slope]."""
    sample = bricks.sample
    across = sample.normals[..., 0, :] / sample.normals[..., 0, :1]
    lever = (sample.places[..., 2] - axis)[..., None]
    if kind == "torque":
        along = (sample.places[..., 1:2] - mesh.deck.width / 2) * AXES["z"] - lever * AXES["y"]
    else:
        along = lever * across if kind == "moment" else AXES["z"]
    of_strain = np.tensordot(dyad(across, along), hooke(bricks.material))
    return np.asarray(np.tensordot(of_strain, GRADIENT)).reshape(*axis.shape, -1)


def resultants(mesh: Mesh, kind: Resultant) -> Probes:
    """Probe at [Gauss point of `mesh.along` · girder]. A section without girders counts as one."""
    deck, order, count = mesh.deck, mesh.along.order, max(len(mesh.deck.girders), 1)
    stations, lengths = mesh.along.rule(order)
    axes = section_at(deck, stations.ravel()).neutral_axis.reshape(stations.shape)
    forces = sparse.csr_array((stations.size * count, mesh.size))
    heat = np.zeros((forces.shape[0], deck.warm_shapes + 1))
    for index in (k for k, block in enumerate(mesh.blocks) if block.lines[0].order == order):
        bricks = Bricks.of(mesh, index, layered=True)
        element = mesh.along.local(bricks.u.mean(axis=1))[0]
        at = np.eye(order).repeat(bricks.u.shape[1] // order, axis=0)
        """[point, Gauss point along `u`]."""
        thickness = lengths[element] @ at.T / bricks.sample.normals[..., 0, 0]
        sums = (bricks.volumes / thickness)[..., None] * at
        stresses = _weights(mesh, bricks, kind, axes[element] @ at.T)
        rows = (order * element[:, None] + np.arange(order)) * count + _shares(mesh, bricks)[
            :, None
        ]
        work = bricks.work(stresses, sums)
        targets = np.broadcast_to(rows[:, None], work.shape).reshape(-1, order)
        forces += rows_of(targets, work.reshape(-1, order), len(heat)).T @ bricks.spread
        free = bricks.material.thermal_expansion * temperatures(deck, bricks.sample.places[..., 2])
        np.subtract.at(heat, rows, sums.mT @ ((stresses @ EXPANDED)[..., None] * free))
    return Probes(forces.tocsr(), heat)
