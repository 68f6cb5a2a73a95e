"""How the real modulus varies along a plate: an overall factor, and a few waves in each span."""

import numpy as np

from models.arrays import Array
from models.plate.description import Plate

WAVES = 4


def profile_shapes(plate: Plate, u: Array, *, slope: bool = False) -> Array:
    """[shape, position]: a constant, then for each span its cosine waves. Or their slopes."""
    span = np.searchsorted(plate.u_lines[1:-1], u, side="right")
    xi = (u - plate.u_lines[span]) / np.array(plate.spans)[span]
    inside = span == np.arange(len(plate.spans))[:, None, None]
    turns = np.pi * np.arange(WAVES)[:, None]
    waves = inside * (
        -turns * np.sin(turns * xi) / np.array(plate.spans)[span] if slope else np.cos(turns * xi)
    )
    return np.vstack(
        [np.full(len(u), float(not slope)), waves.reshape(len(plate.spans) * WAVES, len(u))]
    )


def modulus(plate: Plate, profile: Array | None, u: Array) -> Array:
    """As built over as drawn. `profile` holds the logarithm's coefficient for each shape."""
    return np.ones(len(u)) if profile is None else np.exp(profile @ profile_shapes(plate, u))
