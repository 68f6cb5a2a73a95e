"""Gaussian conditioning in which the size of the prior and of the noise are themselves in doubt."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array

NOISE_FACTORS = np.array([1, 2, 4, 8, 16, 32, 128, 512, 4096])
"""Sensors may be this much noisier than declared..."""
NOISE_ODDS = np.array([1, *(0.03 / NOISE_FACTORS[1:] ** 0.5)])
"""...with these prior odds."""
FAULT_ODDS = 0.01
FAULT_SIZE = 30
"""Prior odds that a reading is faulty, and the typical size of its error over the noise."""
HEAVY_LOAD = 2e4
"""The scale of heavy traffic, Pa."""


@dataclass(frozen=True)
class Gaussian:
    mean: Array
    root: Array
    """The covariance is `root · rootᵀ`."""


@dataclass(frozen=True)
class Posterior:
    coefficients: Gaussian
    """The gradient's correction in K, then one coefficient for each column of the prior."""
    mean_square_scale: float
    noise_factor: float
    log_evidence: float


@dataclass(frozen=True)
class CrossCheck:
    """Each sensor against what the others imply."""

    errors: Array
    stds: Array
    log_fault_odds: Array
    log_evidence: float


def average(posteriors: list[Posterior], odds: Array) -> Posterior:
    """One posterior with the mean and covariance of these rivals, each weighted by its evidence."""
    evidence = np.log(odds) + [posterior.log_evidence for posterior in posteriors]
    total = np.logaddexp.reduce(evidence)
    weights = np.exp(evidence - total)
    rivals = [posterior.coefficients for posterior in posteriors]
    mean = weights @ [rival.mean for rival in rivals]
    root = [
        weight**0.5 * np.column_stack([rival.root, rival.mean - mean])
        for weight, rival in zip(weights, rivals, strict=True)
    ]
    return Posterior(
        Gaussian(mean, np.asarray(np.linalg.qr(np.hstack(root).T, "r")).T),
        weights @ [posterior.mean_square_scale for posterior in posteriors],
        weights @ [posterior.noise_factor for posterior in posteriors],
        total,
    )


class Conditioner:
    """Explains readings as `thermal·t + columns·z + noise`, for any readings of the same sensors.

    `t` is the error of the measured temperature gradient. `z` is white times an unknown scale, one
    of `scales` with prior `odds`; each sensor also has its own error, `private` times that scale.
    The answer averages over every scale and noise factor by its evidence, so readings that fit
    badly widen it. `absent` holds the columns' rows for the sensors that did not report.
    """

    def __init__(
        self,
        *,
        columns: Array,
        private: Array,
        noise: Array,
        thermal: Array,
        thermal_std: float,
        scales: Array,
        odds: Array,
        absent: Array | None = None,
    ) -> None:
        count, design = len(noise), np.hstack([columns, np.diag(private)])
        # Whiten the noise together with the error of the gradient.
        drift = thermal * thermal_std / noise
        inflation = 1 + drift @ drift
        whiten = (np.eye(count) - np.outer(drift, drift) / (inflation + inflation**0.5)) / noise
        left, sizes, directions = np.linalg.svd(whiten @ design)
        self._project, self._thermal = left.T @ whiten, thermal
        self._thermal_gain = thermal_std * drift / noise / inflation
        self._thermal_std = thermal_std / inflation**0.5
        # Row 0 is what each direction of `z` leaves for the gradient to explain.
        shapes = np.vstack([-self._thermal_gain @ design, np.eye(columns.shape[1], len(design.T))])
        self._seen, self._missed = np.hsplit(shapes @ directions.T, [count])
        # A load near absent sensors shows faintly in the others, and passes for a small one.
        absent = np.empty((0, columns.shape[1])) if absent is None else absent
        lost = ((absent @ self._missed[1:]) ** 2).sum(1) / (absent**2).sum(1).clip(1e-300)
        self._visibility = max(1 - lost.max(initial=0), 1e-6) ** 2

        scale, factor = (grid.ravel() for grid in np.meshgrid(scales, NOISE_FACTORS))
        self._scale2, self._factor = scale**2, factor
        variances = np.outer(scale, sizes) ** 2 + factor[:, None] ** 2
        self._precisions = 1 / variances
        self._log_odds = np.log(np.outer(NOISE_ODDS, odds).ravel()) - np.log(variances).sum(1) / 2
        self._gains = self._scale2[:, None] * sizes * self._precisions
        self._noise = noise
        self._hidden_variances = 1 / (self._precisions @ self._project**2)
        self._hidden_log_widths = np.log(2 * np.pi * self._hidden_variances) / 2
        self._variances = (scale * factor)[:, None] ** 2 * self._precisions

    def cross_check(self, readings: Array) -> CrossCheck:
        """Leave-one-out in closed form. Scale and noise are judged without the sensor too."""
        projected = self._project @ readings
        evidence = self._log_odds - self._precisions @ projected**2 / 2
        pulls = self._precisions * projected @ self._project
        errors = pulls * self._hidden_variances
        without = evidence[:, None] + pulls * errors / 2 + self._hidden_log_widths
        top = without.max(axis=0)
        weights = np.exp(np.maximum(without - top, -50))
        total = weights.sum(axis=0)
        mean = np.einsum("hs,hs->s", weights, errors) / total
        square = np.einsum("hs,hs->s", weights, errors**2 + self._hidden_variances) / total
        width = FAULT_SIZE * self._noise
        density = FAULT_ODDS / (np.pi * width * (1 + (mean / width) ** 2))
        sound = np.logaddexp.reduce(evidence[evidence > evidence.max() - 25])
        std = np.sqrt(np.maximum(square - mean**2, self._noise**2))
        return CrossCheck(mean, std, top + np.log(total * density) - sound, sound)

    def __call__(self, readings: Array, other_thermal_std: float) -> Posterior:
        """`other_thermal_std` is a further error of the gradient, which only widens the answer."""
        projected = self._project @ readings
        evidence = self._log_odds - self._precisions @ projected**2 / 2
        likely = np.flatnonzero(evidence > evidence.max() - 25)
        total = np.logaddexp.reduce(evidence[likely])
        weights = np.exp(evidence[likely] - total)
        gain = weights @ self._gains[likely]
        scatter = (self._gains[likely] - gain) * projected * np.sqrt(weights)[:, None]
        covariance = np.diag(weights @ self._variances[likely]) + scatter.T @ scatter
        scale2 = float(weights @ self._scale2[likely])

        def estimate(readings: Array) -> Array:
            coefficients: Array = self._seen @ (gain * (self._project @ readings))
            coefficients[0] += self._thermal_gain @ readings
            return coefficients

        gradient = np.eye(1, len(self._seen))[0]
        hidden_scale2 = max(scale2, min(scale2 / self._visibility, HEAVY_LOAD**2))
        root = [
            self._seen @ np.linalg.cholesky(covariance),
            self._missed * hidden_scale2**0.5,
            gradient * self._thermal_std,  # Noisy gauges do not make thermometers noisy.
            (gradient - estimate(self._thermal)) * other_thermal_std,
        ]
        coefficients = Gaussian(estimate(readings), np.column_stack(root))
        return Posterior(
            coefficients, scale2, np.exp(weights @ np.log(self._factor[likely])), total
        )
