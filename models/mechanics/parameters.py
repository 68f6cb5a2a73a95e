"""The parameters θ of a structure as built: its stiffness along the deck, then its springs.

Each is in standard deviations of its prior, and the priors are independent. The modulus is

    E(u) = E₀·exp(Σ θₖ·σₖ·φₖ(u)),

where φ₀ is 1 and the others are a few cosine waves in each span.
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.mechanics.geometry import Superstructure

WAVES = 4  # By judgement: more find finer changes, and each costs a solve.
STIFFNESS = 0.09  # Of the whole structure, by judgement. Real decks are often stiffer still.
LOCAL_STIFFNESS = 0.04  # Of each wave along each span, by judgement.
SPRINGS = 0.3  # Of a declared spring's stiffness, by judgement.
SETTLEMENT = 0.012  # Of a rigid support under load, over the largest deflection, by judgement.


@dataclass(frozen=True)
class SpringParameters:
    """The first parameter is a restraint that the supports share: of rotation, or of sliding."""

    names: list[str]
    values: Array
    """[spring], in SI."""
    slopes: Array
    """[spring, parameter]."""
    is_hinged: bool
    """No support has such a spring, so that the shared restraint cannot be negative."""
    can_lock: bool = False
    """Their priors reach so far that a first-order effect could exceed that of a rigid support."""


def profile_shapes(deck: Superstructure, u: Array, *, slope: bool = False) -> Array:
    """Give [shape, position]: a constant, then each span's cosine waves; or their slopes."""
    span = np.searchsorted(deck.u_lines[1:-1], u, side="right")
    length = np.array(deck.spans)[span]
    xi, turns = (u - deck.u_lines[span]) / length, np.pi * np.arange(WAVES)[:, None]
    waves = -turns * np.sin(turns * xi) / length if slope else np.cos(turns * xi)
    in_spans = (waves * (span == each) for each in range(len(deck.spans)))
    return np.vstack([np.full(len(u), float(not slope)), *in_spans])


def modulus(deck: Superstructure, profile: Array | None, u: Array) -> Array:
    """Give the modulus as built over as drawn. `profile` weighs each shape in its logarithm."""
    return np.ones(len(u)) if profile is None else np.exp(profile @ profile_shapes(deck, u))


def stiffness_sizes(deck: Superstructure) -> Array:
    return np.array([STIFFNESS, *[LOCAL_STIFFNESS] * (WAVES * len(deck.spans))])


def stiffness_shapes(deck: Superstructure, u: Array, *, slope: bool = False) -> Array:
    """Give the fractional change of stiffness [parameter, position]. The overall one is first."""
    return np.asarray(stiffness_sizes(deck)[:, None] * profile_shapes(deck, u, slope=slope))
