"""Abrupt changes in the history: in a gauge's zero, or in how it answers to traffic and weather."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.arrays import Array
from models.calibration.quiet import Quiet
from models.calibration.series import Series
from models.calibration.steps import Step, likeliest_step
from models.sensors import Sensor

LEAST = {"traffic": 0.08, "gradient": 0.05}
"""Changes in a response count from these fractions of it."""
MOST = 3
"""Of each kind. A change at one gauge echoes in the others."""


@dataclass(frozen=True)
class Change:
    sensor: str
    time: int
    kind: Literal["zero", "traffic", "gradient"]
    size: float
    """In the sensor's unit for a zero, and otherwise as a fraction of the response."""

    def __str__(self) -> str:
        what = f"its response to {'traffic' if self.kind == 'traffic' else 'the thermal gradient'}"
        moved = (
            f"its zero stepped by {self.size:+.3g}"
            if self.kind == "zero"
            else f"{what} changed by {self.size:+.0%}"
        )
        return f"sensor {self.sensor}: {moved}: sensor fault or local damage"


def _against_traffic(residuals: Array) -> tuple[Array, Array]:
    """What the other gauges imply for each, by regression, and what it read beyond that."""
    scaled = residuals / np.sqrt(np.mean(residuals**2, axis=0)).clip(1e-30)
    precision = np.linalg.inv(scaled.T @ scaled / len(scaled) + 1e-4 * np.eye(scaled.shape[1]))
    beyond = scaled @ precision / precision.diagonal()
    return scaled - beyond, beyond


def find_changes(
    gauges: list[Sensor], series: Series, quiet: Quiet, thermal: Array
) -> list[Change]:
    changes = [
        Change(gauges[gauge].id, time, "zero", size / series.calibrations[gauge][period].gain)
        for (gauge, period), fit in quiet.fits.items()
        for time, size in fit.steps
    ]
    steady = [
        g
        for g in sorted({g for g, _ in quiet.fits})
        if np.isfinite(quiet.residuals[:, g]).mean() > 0.8
    ]
    loaded = np.flatnonzero(~quiet.instants & np.isfinite(quiet.residuals[:, steady]).all(axis=1))
    found: dict[str, list[tuple[float, Change]]] = {"traffic": [], "gradient": []}

    def consider(
        kind: Literal["traffic", "gradient"],
        gauge: int,
        rows: Array,
        step: Step | None,
        scale: float,
    ) -> None:
        if step is not None and abs(step.size / scale) >= LEAST[kind]:
            change = Change(
                gauges[gauge].id, int(series.times[rows[step.first]]), kind, step.size / scale
            )
            found[kind].append((step.score, change))

    if len(steady) > 2 and len(loaded) > 3 * len(steady):
        implied, beyond = _against_traffic(quiet.residuals[loaded][:, steady])
        # Heavy vehicles scatter more, and must not outvote the rest.
        weights = 1 / np.hypot(np.sqrt((implied**2).mean(axis=1)), 0.5)
        for column, gauge in enumerate(steady):
            carrier, periods = implied[:, column] * weights, series.periods[loaded, gauge]
            design = carrier[:, None] * (periods[:, None] == np.unique(periods))
            step = likeliest_step(beyond[:, column] * weights, design, carrier, least=20)
            consider("traffic", gauge, loaded, step, 1)
    for (gauge, period), fit in quiet.fits.items():
        own = quiet.instants & (series.periods[:, gauge] == period)
        rows = np.flatnonzero(own & (abs(quiet.residuals[:, gauge]) < 30 * fit.noise))
        response, difference = thermal[gauge] + fit.gradient, series.difference[rows]
        if len(rows) > 100 and abs(response) * difference.std() > 5 * fit.noise:
            design = np.column_stack([np.ones(len(rows)), difference, series.warmer[rows]])
            step = likeliest_step(quiet.residuals[rows, gauge], design, difference, least=50)
            consider("gradient", gauge, rows, step, response)
    for each in found.values():
        changes += [change for _, change in sorted(each, key=lambda pair: -pair[0])[:MOST]]
    return sorted(changes, key=lambda change: change.time)
