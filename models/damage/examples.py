"""Training examples for the classifier, made as imperfect as real recordings will be."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.damage.evidence import Evidence
from models.damage.features import Observation
from models.damage.fitting import PRECISION, Case
from models.damage.recording import Recording
from models.damage.reference import Reference, Signatures
from models.structure import Structure

# By judgement: more weight on healthy, or on the few real recordings, takes it from the rest.
PRIOR = {"healthy": 0.4, "elsewhere": 0.03}
"""The named classes share the rest."""
REAL_WEIGHT = 5
"""A real recording counts as this many simulated ones."""


class Example(NamedTuple):
    summary: Array
    hypothesis: int
    weight: float = 1


def at_any_noise(recording: Recording, structure: Structure, rng: np.random.Generator) -> Recording:
    """Sensors that declare no noise may have anything from none to a thirtieth of the signal."""
    if all(sensor.noise is not None for sensor in structure.channels):
        return recording
    noise = recording.signals.std() * 10 ** rng.uniform(-3.5, -1.5)
    return replace(recording, signals=rng.normal(recording.signals, noise))


def imprecise(observation: Observation, noise: Array, rng: np.random.Generator) -> Observation:
    """Give it as real sensors would, whose noise adds this variance to the features."""
    values = rng.normal(observation.values, np.sqrt(noise + PRECISION**2))
    return replace(observation, values=values, noise=observation.noise + noise)


def roughened(
    observation: Observation,
    damage: Array,
    noises: list[Array],
    signature_error: float,
    rng: np.random.Generator,
) -> Observation:
    """Add sensor noise and `damage` not quite as simulated, and perhaps drop a channel.

    `noises` are variances that the features of noisy recordings have shown.
    """
    count = len(observation.clarity)
    by_mode = damage.reshape(count, -1)
    slip = by_mode * rng.normal(size=(count, 1)) + by_mode * rng.normal(size=by_mode.shape) / 2
    values = observation.values + rng.uniform(0, signature_error) * slip.ravel()
    sound = observation.sound.copy()
    if len(sound) > 3 and rng.random() < 0.15:
        sound[rng.integers(len(sound))] = False
    variance = noises[rng.integers(len(noises))] * np.exp(rng.normal(0.3, 0.8))
    return imprecise(replace(observation, values=values, sound=sound), variance, rng)


def drawn(
    reference: Reference,
    signatures: Signatures,
    healthy: list[Observation],
    rng: np.random.Generator,
) -> Iterator[Case]:
    """Draw observations, regions and sizes for a structure that has no model to simulate."""
    root = np.linalg.cholesky(reference.covariance * np.exp(reference.spread.mean))
    for index in range(4000):
        like, region = healthy[index % len(healthy)], int(rng.integers(-1, len(signatures.classes)))
        size = 0 if region < 0 else rng.choice(signatures.sizes, p=signatures.odds)
        scatter = root @ rng.normal(size=len(root))
        scatter *= np.exp(rng.normal(0, reference.spread.std / 2))
        values = reference.expected(like.temperatures) + signatures.at(region, size) + scatter
        yield replace(like, values=values, noise=0 * like.noise), region, size


def example(
    observation: Observation,
    reference: Reference,
    signatures: Signatures,
    region: int,
    weight: float = 1,
) -> Example:
    summary = Evidence(observation, reference, signatures).summary()
    return Example(summary, min(region, len(signatures.classes)) + 1, weight)


def balanced(examples: Iterable[Example], classes: int) -> tuple[Array, Array, Array]:
    """Make summaries, labels, and weights that give each hypothesis its prior."""
    summaries, labels, weights = map(np.array, zip(*examples, strict=True))
    each = (1 - sum(PRIOR.values())) / classes
    prior = np.array([PRIOR["healthy"], *[each] * classes, PRIOR["elsewhere"]])
    weights = weights * prior[labels] / np.bincount(labels, weights)[labels]
    return summaries, labels, weights / weights.mean()
