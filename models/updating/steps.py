"""Find the time at which something changed abruptly: a single change point, by least squares.

values = design·β + size·carrier·[t ≥ first] + noise
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array

SIGNIFICANT = 7  # By judgement: less would find smaller steps, and false ones.
"""Standard errors. Far beyond chance, as every time of every gauge is tried."""


@dataclass(frozen=True)
class Step:
    first: int
    """The first sample after it."""
    size: float
    score: float


def likeliest_step(values: Array, design: Array, carrier: Array, least: int) -> Step | None:
    """Give the step in the coefficient of `carrier` that best explains what `design` cannot.

    There are `least` samples or more on either side. Rows of `design` beyond those of `carrier`
    are priors. All times are tried at once, through cumulative sums.
    """
    count = len(carrier)
    if count < 2 * least + 1:
        return None
    basis = np.linalg.qr(design)[0]
    residual = values - basis @ (basis.T @ values)

    def after(terms: Array) -> Array:
        return np.asarray(np.cumsum(terms[::-1], axis=0)[::-1][least : count - least + 1])

    pull = after(carrier * residual[:count])
    room = after(carrier**2) - (after(carrier[:, None] * basis[:count]) ** 2).sum(axis=1)
    room = room.clip(1e-9 * (carrier @ carrier) + 1e-300)
    best = int((pull**2 / room).argmax())
    gained = pull[best] ** 2 / room[best]
    scatter = max(residual @ residual - gained, 1e-300) / count
    step = Step(least + best, float(pull[best] / room[best]), float(np.sqrt(gained / scatter)))
    return step if step.score > SIGNIFICANT else None
