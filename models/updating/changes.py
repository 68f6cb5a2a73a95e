"""Abrupt changes in the history: in a gauge's zero, or in how it answers to traffic and weather.

Each is a step in a regression of the gauge: on what the others imply, or on the gradient.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.arrays import Array
from models.description.sensors import Sensor
from models.reports import ReportedChange
from models.times import DAY, to_text
from models.updating.series import Series
from models.updating.steps import Step, likeliest_step
from models.updating.unloaded import UnloadedPeriods

# By judgement: lower limits report slighter damage, and hold more sound retrainings.
LEAST = {"traffic": 0.08, "gradient": 0.05}
"""Changes in a response count from these fractions of it."""
MOST, ECHO = 3, 14 * DAY
"""Of each kind within this time. A change at one gauge echoes in the others."""
LATELY = 40
"""Instants."""
MIN_GAUGES = 3

Response = Literal["traffic", "gradient"]
CAUSES = {"traffic": "traffic", "gradient": "the thermal gradient"}
Found = Iterable[tuple[int, int, Step]]
"""The gauge and the instant of each step, whose size is a fraction of the response."""


@dataclass(frozen=True)
class Change:
    sensor: str | None
    """Absent for a load test, where it is the whole structure's."""
    time: int
    kind: Literal["zero", "traffic", "gradient", "load_test"]
    size: float
    """In the sensor's unit for a zero, and otherwise as a fraction of the response."""

    def __str__(self) -> str:
        if self.kind == "load_test":
            return f"the response to known loads changed by {self.size:+.0%} within the load test"
        if self.kind == "zero":
            moved = f"its zero stepped by {self.size:+.3g}"
        else:
            moved = f"its response to {CAUSES[self.kind]} changed by {self.size:+.0%}"
        return f"sensor {self.sensor}: {moved}: sensor fault or local damage"

    def reported(self) -> ReportedChange:
        time = to_text(self.time)
        return ReportedChange(
            sensor=self.sensor, time=time, kind=self.kind, size=self.size, message=str(self)
        )


def _steps(
    values: Array, design: Array, carrier: Array, least: int, smallest: float
) -> Iterator[Step]:
    """Find the likeliest, and then those after it: an accepted one must not hide the next."""
    start = 0
    while step := likeliest_step(values[start:], design[start:], carrier[start:], least):
        start += step.first
        if abs(step.size) >= smallest:
            yield Step(start, step.size, step.score)


def _against_traffic(residuals: Array) -> tuple[Array, Array]:
    """Give what the other gauges imply for each, by regression, and what it read beyond that."""
    scaled = residuals / np.sqrt(np.mean(residuals**2, axis=0)).clip(1e-30)
    precision = np.linalg.inv(scaled.T @ scaled / len(scaled) + 1e-4 * np.eye(scaled.shape[1]))
    beyond = scaled @ precision / precision.diagonal()
    return scaled - beyond, beyond


def _steady(signals: Array) -> list[int]:
    """Give the gauges that were read nearly always, and still are."""
    present = np.isfinite(signals)
    always, lately = present.mean(axis=0), present[-LATELY:].mean(axis=0)
    return list(np.flatnonzero((always > 0.8) & (lately > 0.5)))


def _in_traffic(signals: Array, rows: Array, periods: Array) -> Found:
    """`signals` is [row, gauge]. Each of the other gauges is judged where the steady ones are."""
    steady = _steady(signals) if len(rows) else []
    groups = [(steady, steady)]
    groups += [([*steady, g], [g]) for g in range(signals.shape[1]) if g not in steady]
    for group, judged in groups:
        own = np.flatnonzero(np.isfinite(signals[:, group]).all(axis=1))
        if len(group) < MIN_GAUGES or len(own) <= 3 * len(group):
            continue
        sizes = abs(signals[own][:, group])  # One spike would swamp the regression.
        own = own[(sizes <= 4 * np.quantile(sizes, 0.97, axis=0)).all(axis=1)]
        if len(own) <= 3 * len(group):
            continue
        implied, beyond = _against_traffic(signals[own][:, group])
        # Heavy vehicles scatter more, and must not outvote the rest.
        weights = 1 / np.hypot(np.sqrt((implied**2).mean(axis=1)), 0.5)
        for gauge in judged:
            column, period = group.index(gauge), periods[rows[own], gauge]
            carrier = implied[:, column] * weights
            design = carrier[:, None] * (period[:, None] == np.unique(period))
            for step in _steps(beyond[:, column] * weights, design, carrier, 20, LEAST["traffic"]):
                yield gauge, rows[own[step.first]], step


def _passing(series: Series, declared: Array) -> tuple[Array, Array]:
    """Find traffic without zeros or thermometers: what changed from one instant to the next.

    Gives the changes [row, gauge] that stand out from the noise, and their rows.
    """
    rows = np.arange(1, len(series.times), 2)
    changes = series.values[rows] - series.values[rows - 1]
    changes[series.periods[rows] != series.periods[rows - 1]] = np.nan
    loud = (abs(changes) > 10 * declared).sum(axis=1) > 1
    return changes[loud], rows[loud]


def _in_gradient(series: Series, unloaded: UnloadedPeriods, thermal: Array) -> Found:
    for (gauge, period), fit in unloaded.fits.items():
        own = unloaded.instants & (series.periods[:, gauge] == period)
        rows = np.flatnonzero(own & (abs(unloaded.residuals[:, gauge]) < 30 * fit.noise))
        response, difference = thermal[gauge] + fit.gradient, series.difference[rows]
        if len(rows) > 100 and abs(response) * difference.std() > 5 * fit.noise:
            design = np.column_stack([np.ones(len(rows)), difference, series.warmer[rows]])
            shares = unloaded.residuals[rows, gauge] / response
            for step in _steps(shares, design, difference, 50, LEAST["gradient"]):
                yield gauge, int(rows[step.first]), step


def _strongest(kind: Response, found: Found, gauges: list[Sensor], series: Series) -> list[Change]:
    changes: list[Change] = []
    for gauge, row, step in sorted(found, key=lambda each: -each[2].score):
        change = Change(gauges[gauge].id, int(series.times[row]), kind, step.size)
        near = [each.sensor for each in changes if abs(each.time - change.time) < ECHO]
        if len(near) < MOST and change.sensor not in near:
            changes.append(change)
    return changes


def find_changes(
    gauges: list[Sensor], series: Series, unloaded: UnloadedPeriods | None, thermal: Array
) -> list[Change]:
    changes, traffic, is_blind = [], list[tuple[int, int, Step]](), True
    if unloaded is not None:
        changes += [
            Change(gauges[gauge].id, time, "zero", size / series.calibrations[gauge][period].gain)
            for (gauge, period), fit in unloaded.fits.items()
            for time, size in fit.steps
        ]
        changes += _strongest("gradient", _in_gradient(series, unloaded, thermal), gauges, series)
    if unloaded is not None and not unloaded.has_weather:
        learnt = np.isin(range(len(gauges)), [gauge for gauge, _ in unloaded.fits])
        residuals = np.where(learnt, unloaded.residuals, np.nan)
        loaded = np.flatnonzero(~unloaded.instants & np.isfinite(residuals).any(axis=1))
        traffic += _in_traffic(residuals[loaded], loaded, series.periods)
        unexplained = np.isfinite(series.values) & np.isnan(unloaded.residuals)
        is_blind = bool(unexplained.sum(axis=0).max() >= LATELY)
    if is_blind:
        declared = np.array([sensor.si_noise for sensor in gauges])
        traffic += _in_traffic(*_passing(series, declared), series.periods)
    changes += _strongest("traffic", traffic, gauges, series)
    return sorted(changes, key=lambda change: change.time)


def unchecked(series: Series) -> dict[str, str]:
    """Give the checks that the history allowed at first but not to its end, and why."""
    read = np.isfinite(series.values).sum(axis=1)
    possible: dict[Response, tuple[Array, str]] = {
        "traffic": (read >= MIN_GAUGES, f"fewer than {MIN_GAUGES} gauges have reported"),
        "gradient": (
            np.isfinite(series.difference) & series.difference.any(),
            "no thermometer on one of the faces has reported",
        ),
    }
    found: dict[str, str] = {}
    for kind, (rows, why) in possible.items():
        if rows.sum() >= LATELY:
            since = series.times[np.flatnonzero(rows)[-1] :]
            if len(since) > LATELY / 2 and (days := np.ptp(since) / DAY) >= 1:
                found[kind] = (
                    f"the gauges' response to {CAUSES[kind]} could not be checked: "
                    f"{why} in the last {days:.0f} days"
                )
    return found
