"""How well each hypothesis explains one recording: healthy, each class, or damage elsewhere.

    χ²(x) = |L⁻¹·(departure − x·linear − x²·quadratic)|², with L·Lᵀ the features' covariance

The likelihood is Student's in χ², summed over the sizes `x` of the damage. Working from the
covariance lets any channel or mode be absent, and weighs a noisy recording less.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

from models.arrays import Array, Tensor
from models.damage.features import Observation
from models.damage.reference import Reference, Signatures

# By judgement: heavier tails and larger errors raise fewer false alarms, and miss slighter damage.
TAIL = 8
"""Degrees of freedom of the Student likelihood: some recordings scatter more than others."""
FREQUENCY_ERROR, UNEVENNESS, GAIN_ERROR = 0.04, 0.05, 0.01
"""How far a sound structure and its sensors typically are from the drawings."""


def _log_sum(logs: Array) -> Array:
    """SciPy's `logsumexp` takes six times as long on 56 regions of 120 sizes."""
    top = logs.max(axis=-1)
    return np.asarray(top + np.log(np.exp(logs - top[..., None]).sum(axis=-1)))


class Evidence:
    def __init__(
        self,
        observation: Observation,
        reference: Reference,
        signatures: Signatures,
        shortness: float = 1,
    ) -> None:
        self.observation, self.reference, self.signatures = observation, reference, signatures
        departure, covariance = reference.compare(observation, shortness)
        self.root = cholesky(covariance, lower=True, check_finite=False)
        usable = observation.usable
        is_frequency = reference.modes.channel_of[usable] < 0
        vectors = np.vstack(
            [departure, is_frequency, signatures.linear[:, usable], signatures.quadratic[:, usable]]
        )
        whitened = solve_triangular(self.root, vectors.T, lower=True, check_finite=False).T
        (r, stiffer), (a, b) = whitened[:2], np.split(whitened[2:], 2)
        self.residual = r
        """The whitened departure from healthy."""
        self.softening: float = max(-r @ stiffer / np.linalg.norm(stiffer), 0)
        """By how many standard deviations the frequencies have fallen together."""
        x = signatures.sizes ** np.arange(1, 5)[:, None]
        products = np.column_stack([(a * a).sum(1), 2 * (a * b).sum(1), (b * b).sum(1)])
        self.strengths = products @ x[1:]
        """[region, size]: the χ² that the damage alone would cause."""
        pulls = np.column_stack([a @ r, b @ r])
        self.squares = (r @ r - 2 * pulls @ x[:2] + self.strengths).clip(0)
        """[region, size]: χ² of each damage."""
        modes = int(is_frequency.sum())
        self.freedom = len(r) - 2 * modes
        self.level = float(np.exp(reference.spread.mean))
        """The usual misfit of a healthy recording."""
        imaginary = reference.modes.is_imaginary[usable]
        part = covariance[np.ix_(imaginary, imaginary)]
        own = departure[imaginary] @ np.linalg.solve(part, departure[imaginary])
        self.scatter: float = (TAIL * self.level + own) / (TAIL + imaginary.sum() - modes)
        """The misfit of the imaginary parts. Damage leaves them be; uneven shaking does not."""
        self.log_likelihood = np.log(signatures.odds) + self._log_ratio(self.squares, r @ r)
        """[region, size], with the prior on the size, and relative to healthy."""

    def _log_ratio(self, squares: Tensor, healthy: float) -> Tensor:
        """Give the logarithm of the ratio of Student's likelihoods of two χ²."""
        prior = TAIL * self.level
        return -(TAIL + self.freedom) / 2 * np.log((prior + squares) / (prior + healthy))

    @property
    def misfit(self) -> float:
        """The χ² for each degree of freedom, if healthy."""
        return max(float(self.residual @ self.residual) / self.freedom, 1e-12)

    @property
    def alarms(self) -> list[float]:
        """The statistics of change: in any direction and in those of damage, or of softening."""
        general = self.misfit / max(self.scatter, self.level / 3)
        healthy = self.misfit * self.freedom
        least = self.squares.min() if self.signatures.simulated else healthy - self.softening**2
        gained = max(healthy - least, 0) * (TAIL + self.freedom) / (TAIL * self.level + least)
        return [general, 6 + gained]

    def best(self) -> tuple[int | None, float, float, float]:
        """Give the closest hypothesis: its region (none if healthy), size, χ² and strength."""
        healthy = self.misfit * self.freedom
        if not self.squares.size or self.squares.min() > healthy - 9 * self.level:
            return None, 0, healthy, 0
        region, size = divmod(int(self.squares.argmin()), self.squares.shape[1])
        at = region, size
        return region, self.signatures.sizes[size], self.squares[at], self.strengths[at]

    def log_odds_as_built(self) -> float:
        """Weigh a healthy structure that is unlike its drawings against the best of the rest.

        Real concrete is softer or stiffer overall and uneven from place to place, and real sensors
        have gain errors. Any of that can pass for damage in a model that knows no better.
        """
        channel_of, expected = self.reference.modes.channel_of, self.reference.mean
        gains = [GAIN_ERROR * expected * (channel_of == k) for k in range(channel_of.max() + 1)]
        causes = np.vstack(
            [FREQUENCY_ERROR * (channel_of < 0), UNEVENNESS * self.signatures.linear, gains]
        )
        whitened = solve_triangular(self.root, causes[:, self.observation.usable].T, lower=True)
        normal = whitened.T @ whitened / self.level + np.eye(len(causes))
        pulls, healthy = self.residual @ whitened, self.misfit * self.freedom
        squares = healthy - pulls @ np.linalg.solve(normal, pulls) / self.level
        log_likelihood = self._log_ratio(squares, healthy) - np.linalg.slogdet(normal)[1] / 2
        return float(log_likelihood - _log_sum(self.log_likelihood).max(initial=0))

    def severity(self, region: int) -> tuple[float, float]:
        """Give the severity's mean and standard deviation, if this region is the damaged one."""
        weights = softmax(self.log_likelihood[region])
        severities = self.signatures.sizes / (1 + self.signatures.sizes)
        mean = weights @ severities
        return float(mean), float(np.sqrt(weights @ (severities - mean) ** 2))

    def summary(self) -> Array:
        """Give the classifier [hypothesis, statistic]: healthy, each class, and any elsewhere."""
        named, regions = len(self.signatures.classes), np.arange(len(self.squares))
        totals, sizes = _log_sum(self.log_likelihood), self.log_likelihood.argmax(axis=1)
        rows = np.zeros((1 + len(regions), 7))
        rows[0, [1, 4]] = self.misfit, 1
        rows[1:, 0], rows[1:, 1] = totals, self.squares[regions, sizes] / self.freedom
        rows[1:, 2] = np.log1p(self.strengths[regions, sizes] / self.level) / 4
        rows[1:, 3] = sizes / len(self.signatures.sizes)
        if len(regions) > named:
            rows[1 + named] = rows[1 + named + totals[named:].argmax()]
            rows[1 + named, [0, 5]] = _log_sum(totals[named:]) - np.log(len(regions) - named), 1
            rows = rows[: named + 2]
        rows[:, 0] = np.arcsinh((rows[:, 0] - rows[:, 0].max()) / 3)
        rows[:, 6] = np.log(self.freedom) / 4
        rows[:, 1] = np.log1p(rows[:, 1] / self.level).clip(max=5)
        return rows
