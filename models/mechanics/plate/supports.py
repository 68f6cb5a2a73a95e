"""What the drawings may have wrong about a plate's supports: their springs, and their give."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Array
from models.mechanics.parameters import SPRINGS, SpringParameters

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate

# Standard deviations, by judgement: wider ones cover more structures, and widen every band.
COMMON_FIXITY = 0.4  # Rotational restraint that the outer supports share, over the span's 3D/L.
FIXITY = 0.08  # The same for each support alone.


def spring_changes(plate: Plate) -> Iterator[tuple[Array, Array]]:
    """Give changes to the support stiffnesses, laid out like `u_supports` and `y_supports`."""
    supports = np.vstack([plate.u_supports, plate.y_supports])
    ends = len(plate.u_lines)
    held = supports.sum(axis=1) > 0
    bays = np.array([plate.spans[0], *plate.spans])
    if held[ends:].sum() == 2:
        bays = np.minimum(bays, plate.width)
    across = np.full(len(plate.y_lines), plate.rigidity / min(*plate.spans, plate.width))
    own = 3 * np.concatenate([plate.longitudinal_rigidity / bays, across])
    sizes = np.column_stack([SPRINGS * supports[:, 0], FIXITY * (own + supports[:, 1])])
    sizes[np.isinf(supports) | ~held[:, None]] = 0
    common = sizes * [0, COMMON_FIXITY / FIXITY]
    common[1 : ends - 1] = 0
    yield common[:ends], common[ends:]
    for line, motion in np.argwhere(sizes):
        change = np.zeros_like(sizes)
        change[line, motion] = sizes[line, motion]
        yield change[:ends], change[ends:]


def spring_parameters(plate: Plate) -> SpringParameters:
    lines = [f"{'end' if u in (0, plate.length) else 'pier'} at u = {u:g}" for u in plate.u_lines]
    lines += [f"side at y = {y:g}" for y in plate.y_lines]
    slopes = np.stack([np.vstack(change) for change in spring_changes(plate)], axis=2)
    supports, varies = np.vstack([plate.u_supports, plate.y_supports]), slopes.any(axis=2)
    names = [
        f"{('vertical', 'rotational')[motion]} stiffness of the {lines[line]}"
        for line, motion in np.argwhere(varies)
    ]
    is_sprung = (supports[:, 1] > 0) & np.isfinite(supports[:, 1])
    return SpringParameters(names, supports[varies], slopes[varies], not is_sprung.any())
