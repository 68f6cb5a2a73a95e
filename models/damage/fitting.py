"""Fit the healthy reference and the signatures, to simulated and to real recordings.

    features = mean + (T − centre)·slopes + x·linear + x²·quadratic + scatter

The terms are fitted by least squares, and the scatter's covariance is shrunk by cross-validation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import block_diag

from models.arrays import Array
from models.damage.evidence import Evidence
from models.damage.features import ModeSet, Observation
from models.damage.reference import Reference, Signatures, Spread

# By judgement: stronger priors steady a short baseline, and learn less from a long one.
PRECISION = 1e-4
"""Of a unit mode shape. No model, and no real sensor, is steadier than this."""
SLOPE_PRIOR = 4
"""K. A baseline with this spread of temperatures counts as much as one simulated slope."""
FOLDS = 8
LABELLED_PRIOR = 4
"""A class's simulation weighs as much as this many labelled recordings."""

Case = tuple[Observation, int, float]
"""With its damaged region, which is −1 if healthy, and the size of the damage."""


def no_signatures(features: int) -> Signatures:
    empty = np.empty((0, features))
    return Signatures((), empty, empty, np.ones(1), np.ones(1), simulated=False)


def _spread(statistics: Sequence[float]) -> Spread:
    """They have a longer upper tail than a lognormal, so that tail sets the width too."""
    logs = np.log(statistics)
    upper = np.sqrt(np.mean((logs[logs >= np.median(logs)] - np.median(logs)) ** 2))
    return Spread(float(logs.mean()), max(float(logs.std(ddof=1)), float(upper), 0.05), len(logs))


def calibrated(
    reference: Reference, signatures: Signatures, unseen: Sequence[tuple[Observation, Reference]]
) -> Reference:
    """Set thresholds from healthy recordings, each weighed by a reference that has not seen it."""
    spread = _spread([Evidence(o, fold, signatures).misfit for o, fold in unseen])
    alarms = [Evidence(o, replace(fold, spread=spread), signatures).alarms for o, fold in unseen]
    return replace(reference, spread=spread, alarms=tuple(map(_spread, zip(*alarms, strict=True))))


def simulated_reference(modes: ModeSet, healthy: Sequence[Observation]) -> Reference:
    values = np.array([o.values for o in healthy])
    temperatures = np.array([o.temperatures for o in healthy])
    centre, mean = temperatures.mean(axis=0), values.mean(axis=0)
    warmer = temperatures - centre
    # The ridge stands for the thermometers' own error.
    normal = warmer.T @ warmer + 0.3**2 * len(warmer) * np.eye(len(centre))
    slopes = np.linalg.solve(normal, warmer.T @ (values - mean))
    covariance = np.cov((values - mean - warmer @ slopes).T)
    covariance += np.diag(PRECISION**2 + 0.002 * covariance.diagonal())
    return Reference(modes, mean, centre, slopes, covariance)


def _shifted(prior: Reference, healthy: Sequence[Observation]) -> tuple[Reference, Array]:
    """Move the prior onto real recordings, tilt it to their temperatures, and give what is left."""
    departures = np.array([o.values - prior.expected(o.temperatures) for o in healthy])
    share = np.full(len(prior.centre), 1 / max(len(prior.centre), 1))
    warmer = np.array([prior.warmer(o.temperatures) @ share for o in healthy])
    varied = warmer - warmer.mean()
    doubt = SLOPE_PRIOR**2 * (len(healthy) / 4 if prior.slopes.any() else 1)
    tilt = varied @ departures / (varied @ varied + doubt)
    shift = departures.mean(axis=0) - warmer.mean() * tilt
    moved = replace(prior, mean=prior.mean + shift, slopes=prior.slopes + np.outer(share, tilt))
    return moved, departures - shift - np.outer(warmer, tilt)


def _blended(prior: Reference, healthy: Sequence[Observation], mix: tuple[float, ...]) -> Reference:
    """A few recordings cannot fix a covariance, so `mix` weighs five estimates of it."""
    reference, residuals = _shifted(prior, healthy)
    sample = residuals.T @ residuals / (len(healthy) - 1)
    noise = np.mean([o.noise for o in healthy], axis=0)
    own = np.maximum(sample.diagonal() - noise, 0.1 * sample.diagonal())
    # The simulation's scatter is scaled to the real one for each mode's frequency and shape.
    channel_of = prior.modes.channel_of
    mode = np.cumsum(channel_of < 0) - 1
    group = 2 * mode + (channel_of >= 0)
    ratio = np.bincount(group, own) / np.bincount(group, prior.covariance.diagonal()).clip(1e-300)
    scale = np.sqrt(ratio)[group] if prior.covariance.any() else np.zeros(len(own))
    # The real and imaginary parts of a shape wander alike, towards the shapes of other modes.
    count = len(prior.modes.shapes)
    parts = residuals.reshape(len(healthy), count, -1)[..., 1:].reshape(len(healthy), count, 2, -1)
    pooled = np.einsum("rjpc,rjpd->jcd", parts, parts) / (2 * len(healthy))
    terms = (
        prior.covariance * np.outer(scale, scale),
        sample,
        sample * (mode == mode[:, None]),
        block_diag(*(part for block in pooled for part in (0, block, block))),
        np.diag(own),
    )
    covariance = np.tensordot(mix, terms, 1) + PRECISION**2 * np.eye(len(own))
    return replace(reference, covariance=covariance)


def real_reference(
    prior: Reference, healthy: Sequence[Observation]
) -> tuple[Reference, list[tuple[Observation, Reference]]]:
    """Tie a prior to real healthy recordings. Cross-validation chooses how far to trust each.

    Also gives each recording with a reference that was fitted without it.
    """
    nothing = no_signatures(len(prior.mean))

    def unseen(mix: tuple[float, ...], most: int) -> Iterator[tuple[Observation, Reference]]:
        for fold in range(min(FOLDS, len(healthy))):
            fitted = _blended(prior, [o for k, o in enumerate(healthy) if k % FOLDS != fold], mix)
            yield from ((o, fitted) for o in healthy[fold::FOLDS][:most])

    @cache
    def loss(mix: tuple[float, ...]) -> float:
        """Give the negative log-likelihood, with each recording's overall scatter left free."""
        every = (Evidence(o, fitted, nothing) for o, fitted in unseen(mix, 4))
        return sum(e.freedom / 2 * np.log(e.misfit) + np.log(np.diag(e.root)).sum() for e in every)

    mix: tuple[float, ...] = (1.0, 0.1, 0.1, 0.1, 0.01)
    for term in [*reversed(range(len(mix)))] * 2:
        tries = [(*mix[:term], mix[term] * factor, *mix[term + 1 :]) for factor in (1, 0.2, 4)]
        mix = min(tries, key=loss)
    return _blended(prior, healthy, mix), [*unseen(mix, len(healthy))]


def blank_reference(modes: ModeSet, healthy: Sequence[Observation]) -> Reference:
    """Give the prior of a structure with no model."""
    temperatures, size = np.array([o.temperatures for o in healthy]), len(modes.channel_of)
    centre = np.nansum(temperatures, axis=0) / np.isfinite(temperatures).sum(axis=0).clip(1)
    slopes = np.zeros((len(centre), size))
    return Reference(modes, np.zeros(size), centre, slopes, np.zeros((size, size)))


def simulated_signatures(
    classes: Sequence[str], severity: tuple[float, float], cases: Sequence[Case]
) -> Signatures:
    """Each damaged case differs from the last healthy one before it in the damage alone."""
    values = np.array([observation.values for observation, _, _ in cases])
    regions, sizes = np.array([case[1:] for case in cases]).T
    changes = values - values[np.maximum.accumulate(np.where(regions < 0, range(len(cases)), 0))]
    fitted = []
    for region in range(int(regions.max()) + 1):
        x, y = sizes[regions == region, None], changes[regions == region]
        # The few runs of a region elsewhere fix a straight line only.
        curved = region < len(classes)
        fitted.append(np.linalg.lstsq(np.hstack([x, curved * x**2]) / x, y / x)[0])
    low, high = severity
    grid = np.geomspace(0.8 * low, min(1.6 * high, (1 + high) / 2), 120)
    odds = grid * np.where((low <= grid) & (grid <= high), 1, 0.15)
    linear, quadratic = map(np.asarray, np.swapaxes(fitted, 0, 1))
    return Signatures(
        tuple(classes), linear, quadratic, grid / (1 - grid), odds / odds.sum(), simulated=True
    )


def with_labelled(
    signatures: Signatures, reference: Reference, labelled: Sequence[tuple[str, Observation]]
) -> Signatures:
    """Bend each simulated signature towards its class's real recordings, or make it of them."""
    if not signatures.simulated:
        classes, sizes = tuple(sorted({label for label, _ in labelled})), np.geomspace(0.3, 2.5, 60)
        odds = np.exp(-0.5 * (np.log(sizes) / 0.45) ** 2)
        blank = np.zeros((len(classes), len(reference.mean)))
        signatures = Signatures(classes, blank, blank, sizes, odds / odds.sum(), simulated=False)
    linear, typical = signatures.linear.copy(), signatures.odds @ signatures.sizes
    prior = LABELLED_PRIOR * typical**2 if signatures.simulated else 1e-9
    for region, name in enumerate(signatures.classes):
        pull, weight = np.zeros((2, len(reference.mean)))
        for observation in (o for label, o in labelled if label == name):
            size = 1.0
            if signatures.simulated:
                squares = Evidence(observation, reference, signatures).squares[region]
                size = signatures.sizes[squares.argmin()]
            left = observation.values - reference.expected(observation.temperatures)
            pull += observation.usable * size * (left - signatures.at(region, size))
            weight += observation.usable * size**2
        linear[region] += pull / (weight + prior)
    return replace(signatures, linear=linear)
