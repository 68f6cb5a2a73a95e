"""Where a question leaves what the theory can answer, in words for the answer."""

import math
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Array
from models.description.loads import Load
from models.description.quantities import CUT_FORCES, Quantity, is_force

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate

THICK = 8  # Span over depth. Shear adds about 2.3·(depth/span)² to a beam's deflection: here 3.6%.
SKEW = 10  # Degrees, from which the singularity at an obtuse corner shows, by judgement.


def of_plate(plate: Plate) -> list[str]:
    is_held_across = plate.y_supports[[0, -1], 0].all()
    slenderness = min(*plate.spans, plate.width if is_held_across else np.inf) / plate.height
    if slenderness >= THICK:
        return []
    return [
        f"the shortest span is only {slenderness:.1f} times the depth: thin-plate theory leaves "
        "out the shear deformation of so thick a deck, and so does std"
    ]


def of_peak(plate: Plate, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
    """Only the point of an answer's peak is judged, or every grid would have a warning."""
    if not quantity.startswith("strain") and (quantity in CUT_FORCES or not is_force(quantity)):
        return []
    x, y = point.tolist()
    length, shift = sum(plate.spans), plate.width * plate.tan_skew
    ends = (length, 0) if plate.skew > 0 else (0, length)
    corners = [(ends[0], 0), (ends[1] + shift, plate.width)] if abs(plate.skew) >= SKEW else []
    patches = load.patches if load else ()
    small = [(each.x, each.y) for each in patches if each.size < plate.thickness / 2]
    return [
        f"({x:g}, {y:g}) is closer to {name} than the slab is thick: thin-plate theory "
        "exaggerates moments, shears and strains there, by more than std"
        for name, places in (("an obtuse corner", corners), ("a very small patch", small))
        if any(math.dist(place, (x, y)) < plate.thickness for place in places)
    ]
