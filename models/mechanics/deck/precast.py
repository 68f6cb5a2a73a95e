"""An I-section that stands for a beam that is known only by its properties.

For a given thickness of the flanges, the area and its first and second moments are linear in the
three widths. The thickness is then chosen for the torsion constant, by Roark's formula for
rectangles, `J = a·b³·(1/3 − 0.21·(b/a)·(1 − (b/a)⁴/12))`.
"""

import numpy as np

from models.arrays import Array
from models.mechanics.deck.members import Flange, Girder

# By judgement: torsion changes the share of load between open beams by a few percent at most.
TORSION_FACTOR = 1.5
"""The most by which the torsion constant may be missed."""


def _rectangle(first: Array, second: Array) -> Array:
    long, short = np.maximum(first, second), np.minimum(first, second)
    ratio = short / long
    return np.asarray(long * short**3 * (1 / 3 - 0.21 * ratio * (1 - ratio**4 / 12)))


def by_dimensions(girder: Girder, height: float) -> Girder:
    """`height` is that of the beam alone."""
    assert girder.section is not None
    area, centroid = girder.section.area, girder.section.centroid
    moments = [area, area * centroid, girder.section.second_moment + area * centroid**2]
    flange = height * np.linspace(0.03, 0.45, 85)
    levels = np.column_stack([0 * flange, flange, height - flange, 0 * flange + height])
    powers = np.arange(1, 4)[:, None]
    widths = np.linalg.solve(np.diff(levels[:, None] ** powers / powers), moments)
    possible = widths.min(axis=1) > 0.005
    flange, (bottom, web, top) = flange[possible], widths[possible].T
    if not len(flange) or (is_open := np.minimum(top, bottom) >= 0.999 * web).sum() == 0:
        raise ValueError(
            f"girder {girder.id}: no I-section {height:g} m deep has this area, centroid and "
            "second moment; they are of the beam without the slab, in m"
        )
    # The web counts over the whole height, and each flange for what it adds to that.
    torsion = _rectangle(web, np.full(len(web), height))
    torsion += sum(_rectangle(each, flange) - _rectangle(web, flange) for each in (top, bottom))
    misfits = np.where(
        is_open, abs(np.log(torsion.clip(1e-12) / girder.section.torsion_constant)), np.inf
    )
    best = int(misfits.argmin())
    if misfits[best] > np.log(TORSION_FACTOR):
        raise ValueError(
            f"girder {girder.id}: the nearest open section has a torsion constant of "
            f"{torsion[best]:.3g} m⁴; describe a box or a trough by its webs and bottom slab"
        )
    above, below = (
        Flange(width=max(each[best], web[best]), thickness=flange[best]) for each in (top, bottom)
    )
    dimensions = {"web": float(web[best]), "top_flange": above, "bottom_flange": below}
    return girder.model_copy(update=dimensions | {"section": None})
