"""Judge a model by its leave-one-out residuals: each sensor, predicted from the others.

The score is Student's log density, `−log std − (ν + 1)/2·log(1 + (error/std)²/ν)`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.description.quantities import BAND
from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.reports import FieldComparison

# By judgement: a more lenient score holds fewer sound models, and passes more poor ones.
TAIL = 4
"""Degrees of freedom of the Student score, so that a few wild readings do not decide it."""
TOLERANCE = 0.03
"""A fall in the mean log score that is too small to matter: about 3% in the errors."""


@dataclass(frozen=True)
class Validation:
    """[instant, sensor], in each sensor's own unit. NaN where it could not be judged."""

    sensors: list[str]
    errors: Array
    stds: Array
    signals: Array
    """The effect of the load, as the others implied it."""
    dropped: Array
    load_scales: Array
    """[instant]: the likely size of the unknown load, Pa."""

    @classmethod
    def of(cls, estimator: Estimator, groups: Sequence[Instants]) -> Self:
        sensors = [sensor.id for sensor in estimator.gauges.sensors]
        tables, scales = [np.empty((4, len(sensors), 0))], [np.empty(0)]
        for instants in groups:
            table = np.full((4, len(sensors), len(instants)), np.nan)
            scale = np.full(len(instants), np.nan)
            for batch in estimator.batches(instants):
                at = instants.times.searchsorted(batch.times)
                units = estimator.gauges.units(batch.times)
                errors, stds, signals = batch.residuals() / units
                table[..., at] = errors, abs(stds), signals, batch.rejected + 0 * errors
                scale[at] = np.where(batch.gauges_used > 1, batch.load_scales, np.nan)
            tables.append(table)
            scales.append(scale)
        errors, stds, signals, dropped = np.concatenate(tables, axis=2).swapaxes(1, 2)
        return cls(sensors, errors, stds, signals, dropped, np.concatenate(scales))

    def by_sensor(self) -> dict[str, dict[str, float]]:
        figures = {}
        for column, sensor in enumerate(self.sensors):
            rows = np.isfinite(self.errors[:, column])
            if not rows.any():
                continue
            at = rows, column
            error, std, signal = self.errors[at], self.stds[at], self.signals[at]
            weights = (signal / std) ** 2 + 1e-12
            ratios = error * signal / (signal**2 + 1e-300)
            excess = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
            figures[sensor] = {
                "instants": int(rows.sum()),
                "rms_error": float(np.sqrt(np.mean(error**2))),
                "rms_signal": float(np.sqrt(np.mean(signal**2))),
                "coverage": float(np.mean(abs(error) <= BAND * std)),
                "bias": float(np.median(error / std)),
                "response": float(1 + excess),
                "response_std": float(1.25 / np.sqrt(weights.sum())),
                "dropped": float(self.dropped[at].mean()),
            }
        return figures

    def _scores(self, sensors: list[str]) -> Array:
        columns = [self.sensors.index(sensor) for sensor in sensors]
        errors, stds = self.errors[:, columns], self.stds[:, columns]
        return np.asarray(-np.log(stds) - (TAIL + 1) / 2 * np.log1p((errors / stds) ** 2 / TAIL))

    def against(self, other: Validation) -> FieldComparison | None:
        """Tell how much better than another model it predicts the same readings, if any."""
        shared = [sensor for sensor in self.sensors if sensor in other.sensors]
        each = np.ma.masked_invalid(self._scores(shared) - other._scores(shared))
        gains = each.mean(axis=1).compressed()
        if len(gains) < 3:
            return None
        gain, error = float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
        worse = gain < -max(TOLERANCE, 2 * error)
        return {
            "instants": len(gains),
            "log_score_gain": gain,
            "standard_error": error,
            "worse": worse,
        }
