"""A profile as a function of `u` and `y`. A step is a short slope, except at a joint."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Array, Tensor
from models.mechanics.deck.members import Stations

# A step's length over its height. By judgement: a steeper one makes its elements too stiff.
SLOPE = 0.5
SHORTEST = 0.02  # Of a step, m. By judgement.
SHARP = 0.05  # A change of slope from which a mesh must follow it. By judgement.


class Dimension:
    def __init__(self, profile: float | Stations, joints: Sequence[float] = ()) -> None:
        self.axis = "y" if isinstance(profile, Stations) and profile.y else "u"
        pairs = (
            (profile.places, profile.value) if isinstance(profile, Stations) else ([0], [profile])
        )
        places, self.values = np.array(pairs, float)
        gaps = np.diff(places, prepend=-np.inf, append=np.inf)
        self.steps = places[1:][np.diff(places) == 0]
        for k in np.flatnonzero(np.diff(places) == 0):
            length = max(SLOPE * abs(self.values[k + 1] - self.values[k]), SHORTEST)
            is_at_joint = self.axis == "u" and np.isclose(places[k], joints, 0, 1e-6).any()
            half = 1e-9 if is_at_joint else min(length / 2, gaps[k] / 3, gaps[k + 2] / 3)
            places[k : k + 2] += -half, half
        self.places = places

    def __call__(self, u: Tensor, y: Tensor) -> Array:
        return np.asarray(np.interp(y if self.axis == "y" else u, self.places, self.values))

    def kinks(self, axis: str) -> tuple[Array, Array]:
        """Find where its slope changes along an axis: sharply, and mildly."""
        slopes = np.diff(self.values) / np.diff(self.places)
        changes = abs(np.diff(slopes, prepend=0, append=0)) * (axis == self.axis)
        return self.places[changes >= SHARP], self.places[(changes > 1e-9) & (changes < SHARP)]
