"""Share out a change in the gauges' levels among the weather, their own drift and a deformation.

    change = shapes·a + weather·b + drift, with Gaussian `a` and `b`

Drift is independent from gauge to gauge, of unknown size, and now and then wild. The weather and
a deformation move all the gauges together, each in its own shapes.
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array

# By judgement: allowing more drift gives fewer false movements, and misses more real ones.
DRIFTS = np.geomspace(0.5, 1000, 18)
"""The typical drift, over the gauges' noise."""
RATIOS, RATIO_ODDS = np.array([0.125, 1, 8]), np.array([0.1, 0.8, 0.1])
"""How much more the other gauges may drift than those of strain."""
TAIL = 3
"""Degrees of freedom of each gauge's drift."""
SHAPE_ERROR = 0.06
"""Of a deformation's reading at each gauge."""
ROUNDS = 10


@dataclass(frozen=True)
class Shift:
    """Each array is [gauge], in SI."""

    change: Array
    noise: Array
    is_strain: Array
    weather: Array
    """[gauge, cause]: one standard deviation of each."""


@dataclass(frozen=True)
class Attribution:
    log_evidence: float
    gain: Array
    """[shape, gauge]: from a change to the deformation's coefficients."""
    covariance: Array
    drift: Array
    """[gauge]: the standard deviation of what is each gauge's own."""


def attribute(shift: Shift, shapes: Array, usual: float) -> Attribution:
    """`shapes` is [gauge, shape], and may have none. Their scale is fitted, from `usual` up.

    Every size of drift is tried at once. The tails are Student's, by the variational bound.
    """
    count, change = shapes.shape[1], shift.change
    ratios = np.where(shift.is_strain, 1, RATIOS[:, None])
    drifts = (DRIFTS[:, None, None] * ratios * shift.noise).reshape(-1, len(change)) ** 2
    design = np.hstack([shapes, shift.weather])
    scales = np.ones((len(drifts), design.shape[1]))
    scales[:, :count] = 20 * usual
    trust, fitted = np.ones(drifts.shape), np.zeros(drifts.shape)
    for round_ in range(ROUNDS):
        own = drifts + (SHAPE_ERROR * fitted) ** 2
        variances, columns = own / trust, design * scales[:, None]
        weighted = columns.swapaxes(1, 2) / variances[:, None]
        covariance = np.linalg.inv(weighted @ columns + np.eye(design.shape[1]))
        mean = (covariance @ (weighted @ change)[..., None])[..., 0]
        residuals = change - (mean * scales) @ design.T
        if round_ == ROUNDS - 1:
            break
        squares = residuals**2 + ((columns @ covariance) * columns).sum(axis=2)
        trust = (TAIL + 1) / (TAIL + squares / own)
        fitted = (mean * scales)[:, :count] @ shapes.T
        measured = count - np.trace(covariance[:, :count, :count], axis1=1, axis2=2)
        growth = np.sqrt((mean[:, :count] ** 2).sum(axis=1) / measured.clip(1e-9))
        scales[:, :count] = (scales[:, :count] * growth[:, None]).clip(usual, 1e3 * usual)
    misfit = (residuals**2 / variances + np.log(variances)).sum(axis=1) + (mean**2).sum(axis=1)
    evidence = (np.linalg.slogdet(covariance)[1] - misfit) / 2
    evidence += TAIL / 2 * (np.log(trust) - trust).sum(axis=1)
    evidence += np.tile(np.log(RATIO_ODDS), len(DRIFTS))
    best = int(evidence.argmax())
    scale, among = scales[best, :count, None], covariance[best, :count]
    return Attribution(
        float(np.logaddexp.reduce(evidence)),
        scale * among @ weighted[best],
        scale * among[:, :count] * scale.T,
        np.sqrt(variances[best]),
    )
