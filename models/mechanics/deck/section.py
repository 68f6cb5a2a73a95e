"""A deck's cross-section by beam theory: `EA = ∫E dA`, `z₀ = ∫E·z dA / EA`, `EI = ∫E·(z − z₀)² dA`.

The solid itself does not use these. They give axes to take moments about, and sizes to priors.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from models.arrays import Array

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

STRIPS = 48  # Across a slab. By judgement: the properties are then within about 0.1%.


class Section(NamedTuple):
    """Each array ends in [`u`]."""

    axial: Array
    neutral_axis: Array
    """`z`."""
    bending: Array
    """[material, `u`]: each one's part of EI, in the order of `Deck.materials`."""
    mass: Array
    """kg/m."""
    middle: Array
    """`y` of the centre of mass."""
    depth: Array


def section_at(deck: Deck, u: Array) -> Section:
    sums, depth = np.zeros((len(deck.materials), 4, len(u))), np.zeros(len(u))
    for part in deck.parts.continuous:
        count = STRIPS if part.role.endswith("slab") else 1
        edges = np.linspace(0, 1, count + 1)[:, None]
        y = part.place(u, edges, 0.5)[0]
        centres = (y[1:] + y[:-1]) / 2
        top, bottom = part.faces(u, centres)
        area, z = np.diff(y, axis=0) * (bottom - top), (top + bottom) / 2
        moments = [area, area * z, area * (z**2 + (bottom - top) ** 2 / 12), area * centres]
        sums[list(deck.materials).index(part.material)] += np.sum(moments, axis=1)
        depth = np.maximum(depth, (bottom + 0 * area).max(axis=0))
    moduli, densities = np.transpose(
        [(m.youngs_modulus, m.density) for m in deck.materials.values()]
    )
    axial, first, second, _ = (moduli[:, None, None] * sums).swapaxes(0, 1)
    mass, _, _, across = np.tensordot(densities, sums, 1)
    axis = first.sum(axis=0) / axial.sum(axis=0)
    bending = second - 2 * axis * first + axis**2 * axial
    return Section(axial.sum(axis=0), axis, bending, mass, across / mass, depth)
