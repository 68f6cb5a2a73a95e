"""Find a channel that is reversed or wrongly scaled, from its disagreement with the others.

It is an F test of the fall in χ² without the channel, and its gain is fitted by least squares.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import fdtri

from models.arrays import Array
from models.damage.evidence import Evidence

# By judgement: looser values find smaller faults, and blame a channel for the damage beside it.
CHANCE = 1e-6
"""How rarely a sound channel may disagree as much."""
GROSS_GAIN = 0.4


def _gain_of(channel: int, evidence: Evidence) -> float | None:
    """Fit its gain to what the other channels predict, if one factor explains it in every mode."""
    observation, reference = evidence.observation, evidence.reference
    region, size, _, _ = evidence.best()
    expected = reference.expected(observation.temperatures)
    if region is not None:
        expected = expected + evidence.signatures.at(region, size)
    channel_of = reference.modes.channel_of
    heard = np.repeat(observation.usable[channel_of < 0], 1 + 2 * len(observation.sound))
    own = heard & (channel_of == channel)
    weights = (reference.covariance.diagonal() + observation.noise)[own] ** -0.5
    seen, expected = observation.values[own] * weights, expected[own] * weights
    gain = float(seen @ expected / (expected @ expected))
    explained = np.sum((seen - gain * expected) ** 2) < 0.4 * np.sum((seen - expected) ** 2)
    return gain if explained else None


def _suspects(evidence: Evidence, channel_of: Array) -> list[int]:
    """Find channels that alone account for much of the departure from healthy, worst first."""
    whitening = solve_triangular(
        evidence.root, np.eye(len(evidence.root)), lower=True, check_finite=False
    )
    channels = np.flatnonzero(evidence.observation.sound)
    directions = np.stack([whitening[:, channel_of == channel] for channel in channels])
    pulls = evidence.residual @ directions
    normal = directions.swapaxes(1, 2) @ directions
    shares = (pulls * np.linalg.solve(normal, pulls[..., None])[..., 0]).sum(axis=1)
    worth = shares > max(20 * evidence.level, 0.5 * shares.max())
    return [int(channels[k]) for k in np.argsort(-shares)[:3] if worth[k]]


def faulty_gain(
    evidence: Evidence, weigh: Callable[[Array], Evidence], tolerance: float
) -> tuple[int, str, Evidence] | None:
    """Give a channel, its fault and the evidence without it. Gains of 1 ± `tolerance` pass."""
    sound, squares = evidence.observation.sound, evidence.best()[2]
    if sound.sum() < 3 or squares < 1.5 * evidence.level * evidence.freedom:
        return None
    channel_of, found = evidence.reference.modes.channel_of[evidence.observation.usable], []
    for channel in _suspects(evidence, channel_of):
        without = weigh(sound & (np.arange(len(sound)) != channel))
        lost, left = int((channel_of == channel).sum()), without.best()[2]
        scatter = max(left / without.freedom, without.level / 2)
        stands_out = (squares - left) / lost / scatter > fdtri(lost, without.freedom, 1 - CHANCE)
        # Where the rest still fit badly, as under damage or two faults, only a gross gain counts.
        least = tolerance if stands_out and scatter < 3 * without.level else GROSS_GAIN
        gain = _gain_of(channel, without)
        if gain is not None and abs(gain - 1) > least and (stands_out or left < 0.8 * squares):
            found.append((left, channel, gain, without))
    if not found:
        return None
    _, channel, gain, without = min(found, key=lambda each: each[0])
    kind = "dead" if abs(gain) < 0.1 else "reversed" if gain < 0 else "wrongly scaled"
    return channel, f"{kind}: it reads {gain:.3g} times what the others imply", without
