"""An I-section that stands for a beam that is known only by its properties.

For a given thickness of the flanges, the area and its first and second moments are linear in the
three widths. The thickness is then chosen for flanges that a real beam could have, and for the
torsion constant, by Roark's formula for rectangles,
`J = a·b³·(1/3 − 0.21·(b/a)·(1 − (b/a)⁴/12))`.
"""

import numpy as np

from models.arrays import Array
from models.mechanics.deck.members import Flange, Girder

# By judgement: torsion changes the share of load between open beams by a few percent at most.
TORSION_FACTOR = 1.5
"""The most by which the torsion constant may be missed."""
ROUNDING = 0.01
"""The same for the other properties, where no I-section has them exactly."""
THINNEST, WIDEST = 0.005, 1.3  # Of a web and of a real flange, m. By judgement.


def _rectangle(first: Array, second: Array) -> Array:
    long, short = np.maximum(first, second), np.minimum(first, second)
    ratio = short / long
    return np.asarray(long * short**3 * (1 / 3 - 0.21 * ratio * (1 - ratio**4 / 12)))


def _properties(powers: Array, widths: Array) -> Array:
    """Give the sections' properties as [(area, centroid, second moment), candidate]."""
    area, first, second = np.einsum("cpw,cw->pc", powers, widths)
    return np.array([area, first / area, second - first**2 / area])


def by_dimensions(girder: Girder, height: float, room: float) -> Girder:
    """`height` is that of the beam alone, and `room` the width that it has among the others."""
    assert girder.section is not None
    area, centroid, own = girder.section.area, girder.section.centroid, girder.section.second_moment
    flange = height * np.linspace(0.03, 0.45, 85)
    levels = np.column_stack([0 * flange, flange, height - flange, 0 * flange + height])
    exponents = np.arange(1, 4)[:, None]
    powers = np.diff(levels[:, None] ** exponents / exponents)
    widths = np.linalg.solve(powers, [area, area * centroid, own + area * centroid**2])
    # Rounding may leave the flange of a rectangle or a tee a little narrower than its web.
    widths = np.maximum(widths, widths[:, 1:2].clip(THINNEST))
    widths *= area / _properties(powers, widths)[0, :, None]
    errors = abs(_properties(powers, widths).T / [area, centroid, own] - 1).max(axis=1)
    if not (is_possible := errors <= ROUNDING).any():
        raise ValueError(
            f"girder {girder.id}: no I-section {height:g} m deep has this area, centroid and "
            "second moment; they are of the beam without the slab, in m"
        )
    # The web counts over the whole height, and each flange for what it adds to that.
    bottom, web, top = widths.T
    torsion = _rectangle(web, np.full(len(web), height))
    torsion += sum(_rectangle(each, flange) - _rectangle(web, flange) for each in (top, bottom))
    misfits = abs(np.log(torsion.clip(1e-12) / girder.section.torsion_constant))
    misfits[~is_possible] = np.inf
    if not (is_close := misfits <= np.log(TORSION_FACTOR)).any():
        raise ValueError(
            f"girder {girder.id}: the nearest open section has a torsion constant of "
            f"{torsion[misfits.argmin()]:.3g} m⁴; describe a box or a trough by its webs and "
            "bottom slab"
        )
    excesses = (widths.max(axis=1) - min(room, WIDEST)).clip(0)
    best = np.lexsort([misfits, errors > 1e-9, excesses, ~is_close])[0]
    above, below = (Flange(width=each[best], thickness=flange[best]) for each in (top, bottom))
    dimensions = {"web": float(web[best]), "top_flange": above, "bottom_flange": below}
    return girder.model_copy(update=dimensions | {"section": None})
