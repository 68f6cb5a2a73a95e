"""The Gaussian update, in which the sizes of the prior and of the noise are themselves uncertain.

    y = t·thermal + s·(columns·z + private∘e) + f·noise∘n

with white `z`, `e` and `n`. Each hypothesis of the load's scale `s`, the noise factor `f` and the
prior on the gradient's error `t` is a linear Gaussian model. One singular value decomposition
diagonalises all that share a prior on `t`, and the answer averages over them by their evidence.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from models.arrays import Array, Tensor
from models.inference.temperature import GradientPrior, gradient_priors

# By judgement: higher odds forgive bad readings sooner, and believe a real load later.
NOISE_FACTORS = np.array([1, 2, 4, 8, 16, 32, 128, 512, 4096])
"""Sensors may be this much noisier than declared..."""
NOISE_ODDS = np.array([1, *(0.03 / NOISE_FACTORS[1:] ** 0.5)])
"""...with these prior odds."""
FAULT_ODDS = 0.01
FAULT_SIZE = 30
"""Prior odds that a reading is faulty, and the typical size of its error over the noise."""
HEAVY_LOAD = 2e4
"""The scale of heavy traffic, Pa."""
NEGLIGIBLE = 16
"""Log evidence this far below the best changes nothing in single precision: e⁻¹⁶ is 1e-7."""
ALL = slice(None)


class Residuals(NamedTuple):
    """Leave-one-out: each sensor against what the others imply."""

    errors: Array
    stds: Array
    log_fault_odds: Array
    log_evidence: Array


class _Basis:
    """Independent directions of the readings, for one size of the gradient's error.

    The last is that error itself. The tables are [hypothesis of scale and noise, direction].
    """

    def __init__(
        self,
        design: Array,
        noise: Array,
        thermal: Array,
        prior: GradientPrior,
        scale: Array,
        factor: Array,
    ) -> None:
        # Whiten the noise together with the error of the gradient.
        count, drift = len(noise), thermal * prior.std / noise
        inflation = 1 + drift @ drift
        whiten = (np.eye(count) - np.outer(drift, drift) / (inflation + inflation**0.5)) / noise
        left, sizes, directions = np.linalg.svd(whiten @ design)
        thermal_gain = prior.std * drift / noise / inflation
        # Row 0 is what each direction of `z` leaves for the gradient to explain.
        shapes = np.vstack([-thermal_gain @ design, np.eye(len(design.T) - count, len(design.T))])
        seen, self.missed = np.hsplit(shapes @ directions.T, [count])
        self.seen = np.hstack([seen, np.eye(len(seen), 1)])
        self.project = np.vstack([left.T @ whiten, thermal_gain])
        precisions = 1 / (np.outer(scale, sizes) ** 2 + factor[:, None] ** 2)

        def table(columns: Array, last: Tensor) -> Array:
            return np.column_stack([columns, np.full(len(scale), last)])

        self.precisions = table(precisions, 0)
        self.gains = table(scale[:, None] ** 2 * sizes * precisions, 1)
        # Noisy gauges do not make thermometers noisy.
        variances = (prior.widening * scale * factor)[:, None] ** 2 * precisions
        self.variances = table(variances, prior.std**2 / inflation)
        self.log_density = (np.log(precisions).sum(axis=1) - np.log(inflation)) / 2


class GaussianUpdate:
    """For any readings of the same sensors.

    `scales` are the hypotheses of `s`, with their prior `odds`. `absent` holds the columns' rows
    for the sensors that did not report.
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
        design, priors = np.hstack([columns, np.diag(private)]), gradient_priors(thermal_std)
        scale, factor = np.tile(scales, len(NOISE_FACTORS)), NOISE_FACTORS.repeat(len(scales))
        bases = [_Basis(design, noise, thermal, each, scale, factor) for each in priors]
        # Side by side: each hypothesis uses the directions of its own basis alone.
        self.project, self.thermal = np.vstack([basis.project for basis in bases]), thermal
        self.seen, self.missed = np.hstack([basis.seen for basis in bases]), bases[0].missed
        self.precisions = block_diag(*(basis.precisions for basis in bases))
        self.gains = block_diag(*(basis.gains for basis in bases))
        self.variances = block_diag(*(basis.variances for basis in bases))
        self.scale2, self.factor = np.tile([scale**2, factor], len(bases))
        self.log_odds = np.log(np.kron([each.odds for each in priors], np.kron(NOISE_ODDS, odds)))
        self.log_odds += np.concatenate([basis.log_density for basis in bases])
        # A load near absent sensors shows faintly in the others, and passes for a small one.
        absent = np.empty((0, columns.shape[1])) if absent is None else absent
        lost = ((absent @ self.missed[1:]) ** 2).sum(1) / (absent**2).sum(1).clip(1e-300)
        self.visibility = max(1 - lost.max(initial=0), 1e-6) ** 2

        self.evidence = np.column_stack([self.log_odds, -self.precisions / 2]).astype(np.float32)
        self.noise, self.signals = noise, np.einsum("sc,sc->s", design, design)
        likeness = (columns @ columns.T) ** 2 / np.outer(self.signals, self.signals).clip(1e-300)
        np.fill_diagonal(likeness, 0)
        self.neighbours = likeness / likeness.sum(axis=1, keepdims=True).clip(1e-300)

    @property
    def size(self) -> int:
        return sum(part.nbytes for part in vars(self).values() if isinstance(part, np.ndarray))

    def leave_one_out(self, readings: Array, hidden: Array | slice = ALL) -> Residuals:
        """Leave one out, in closed form. Scale and noise are judged without the sensor too.

        For every sensor of one instant, or for one `hidden` in each column of `readings`.
        """
        projected = self.project @ readings
        evidence = self.precisions @ (projected**2 / -2)
        evidence += self.log_odds[:, None]
        best = evidence.max(axis=0)
        evidence -= best
        # Hiding a sensor can favour a tighter hypothesis by any amount, but a looser one by little.
        likely = evidence.max(axis=1) > -NEGLIGIBLE
        sound = np.log(np.exp(np.maximum(evidence[likely], -50)).sum(axis=0))
        factor, scale2 = self.factor[likely].max(), self.scale2[likely].max()
        tight = (self.factor <= factor) & (self.scale2 <= scale2)
        variances = (1 / (self.precisions[tight] @ self.project**2))[:, hidden]
        pulls = self.precisions[tight] @ (projected * self.project[:, hidden])
        errors = pulls * variances
        without = evidence[tight] + pulls * errors / 2 + np.log(2 * np.pi * variances) / 2
        top = without.max(axis=0)
        weights = np.exp(np.maximum(without - top, -50))
        total = weights.sum(axis=0)
        mean = np.einsum("hs,hs->s", weights, errors) / total
        square = np.einsum("hs,hs->s", weights, errors**2 + variances) / total
        noise = self.noise[hidden]
        density = FAULT_ODDS / (np.pi * FAULT_SIZE * noise * (1 + (mean / FAULT_SIZE / noise) ** 2))
        std = np.sqrt(np.maximum(square - mean**2, noise**2))
        return Residuals(mean, std, top + np.log(total * density) - sound, best + sound)

    def hidden_scale2(self, scale2: Tensor) -> Tensor:
        return np.maximum(scale2, np.minimum(scale2 / self.visibility, HEAVY_LOAD**2))
