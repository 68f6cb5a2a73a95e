"""Lasting movement of the structure, from how the gauges' daily levels have changed.

Each deformation's evidence is weighed against that of drift and weather alone. The best one gives
the size on each day, `weights·(level − first level)`, and Theil and Sen's slope is its trend.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import softmax

from models.arrays import Array
from models.inference.instants import Instants
from models.inference.model import FieldModel, SensorCalibration
from models.structure import Structure
from models.times import DAY
from models.updating.attribution import Shift, attribute
from models.updating.deformations import LINES, Deformation, Deformations
from models.updating.levels import medians
from models.updating.series import Series

MONTH, YEAR = 30 * DAY, 365.25 * DAY
# By judgement: a stricter test takes less drift and weather for movement, and finds it later.
WINDOW = 5
"""Days whose median is the level at either end, so that a parked vehicle is no movement."""
MIN_DAYS = 6
MIN_GAUGES = 3
"""Gauges that must show a movement beyond their own drift."""
CONVINCING = 3.5
"""Log odds of a deformation against drift and weather alone."""
SIGNIFICANT = 3.5
"""Standard deviations."""
USUAL = 4
"""Times the least that counts: the size that is expected of a movement, unless it shows more."""
UPWARD = 2.0
"""Log odds against a shape that rises."""
MODEL_ERROR = 0.05
WARMING = {"strain": 8e-6, "deflection": 3e-5, "tilt": 1e-5}
"""SI for each kelvin: a response that all gauges of a kind may share, until it is learnt."""
UNMEASURED = np.array([[5, 14], [2.5, 3]])
"""K, [(mean, gradient), (weather, opposite seasons)]: how much two weeks of the year differ."""

State = Literal["moved", "still", "unclear", "unknown"]


@dataclass(frozen=True)
class Movement:
    """Deflections are in m, positive downward, at the place that has moved most."""

    state: State
    detail: str
    """The deformation that fits best, or why there is no answer."""
    place: tuple[float, float] = (0, 0)
    std: float = 0
    trend: float = 0
    """In a month, lately."""
    trend_std: float = 0
    times: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    sizes: Array = field(default_factory=lambda: np.zeros(0))
    """At each of `times`, since the first of them."""
    weights: dict[str, float] = field(default_factory=dict)
    """From the change in each gauge to the size."""
    readings: dict[str, float] = field(default_factory=dict)
    """In each gauge, for each metre of the size."""

    @property
    def size(self) -> float:
        return float(self.sizes[-1])

    def at(self, time: float) -> float:
        return float(np.interp(time, self.times, self.sizes))

    def outside_zeros(self, learnt: Mapping[str, list[SensorCalibration]], time: int) -> float:
        """Give the part that a model did not learn with the zeros, and so takes for load."""
        periods = [
            (weight, each)
            for sensor, weight in self.weights.items()
            for each in learnt.get(sensor, [])
            if each.knots.any()
        ]
        start = max(min((each.knots[0] for _, each in periods), default=-np.inf), self.times[0])
        drift = sum(w * np.diff(np.interp([start, time], e.knots, e.zeros))[0] for w, e in periods)
        return self.at(time) - self.at(start) - float(drift)


def _joined(values: Array, periods: Array) -> Array:
    """A gauge that was replaced or re-zeroed carries on from where it was."""
    values, rows = values.copy(), np.flatnonzero(np.isfinite(values))
    for k in np.flatnonzero(np.diff(periods[rows])) + 1:
        before, after = (np.median(values[each]) for each in (rows[:k][-3:], rows[k:][:3]))
        values[rows[k:]] += before - after
    return values


def _filled(times: Array, values: Array) -> Array:
    known = np.isfinite(values)
    return np.interp(times, times[known], values[known]) if known.any() else np.zeros(len(times))


def _slope(times: Array, sizes: Array) -> tuple[float, float]:
    """Give Theil and Sen's slope, with its standard error."""
    one, other = np.triu_indices(len(times), 1)
    slope = float(np.median((sizes[other] - sizes[one]) / (times[other] - times[one])))
    rest = sizes - slope * (times - times[0])
    scatter = 1.483 * np.median(abs(rest - np.median(rest)))
    return slope, float(scatter / times.std() / len(times) ** 0.5)


class _Days:
    """From a first day to the last, for the gauges that were read at both ends."""

    def __init__(self, deformations: Deformations, structure: Structure, levels: Instants) -> None:
        series, ids = Series.of(structure, levels), [sensor.id for sensor in structure.gauges]
        columns = [ids.index(name) for name in deformations.sensors]
        sensors = [structure.gauges[k] for k in columns]
        weather = [np.where(e.any(), e, np.nan) for e in (series.warmer, series.difference)]
        likely = np.transpose([_filled(series.times, each) for each in weather])
        response = np.array([deformations.warming, deformations.thermal])
        values = series.values[:, columns] - likely @ response
        for gauge, column in enumerate(columns):
            values[:, gauge] = _joined(values[:, gauge], series.periods[:, column])
        window = min(WINDOW, len(values) // 2)
        self.first, self.last = slice(window), slice(-window, None)
        change = medians(values[self.last]) - medians(values[self.first])
        self.gauges = np.flatnonzero(np.isfinite(change))
        """Into `deformations.sensors`."""
        self.deformations, self.times, self.change = deformations, series.times, change[self.gauges]
        self.kinds = np.array([sensors[k].quantity for k in self.gauges])
        self.noise = np.array([sensors[k].si_noise for k in self.gauges])
        self.levels = values[:, self.gauges]
        """[day, gauge], without the weather as far as it is known."""
        self.weather = np.transpose(weather)
        """[day, (mean, gradient)]: NaN where it was not measured."""

    def weather_priors(self, before: slice, after: slice) -> Array:
        """Give [gauge, cause]. A thermometer may be stuck, so it is believed only in part."""
        apart = np.median(self.times[after]) - np.median(self.times[before])
        unmeasured = np.hypot(UNMEASURED[:, 0], UNMEASURED[:, 1] * np.sin(np.pi * apart / YEAR))
        measured = medians(self.weather[after]) - medians(self.weather[before])
        warmer, gradient = np.where(np.isnan(measured), unmeasured, np.hypot(measured / 2, 1))
        learnt = self.deformations.warming[self.gauges]
        causes = [gradient * self.deformations.thermal[self.gauges], warmer * learnt]
        causes += [
            warmer * size * (self.kinds == kind) * np.where(learnt, 0.1, 1)
            for kind, size in WARMING.items()
        ]
        return np.transpose(causes)


def _course(days: _Days, weights: Array, readings: Array) -> tuple[Array, float, float]:
    """Give the size on each day, and the latest trend with its doubt."""
    first, last = days.first, days.last
    changes, times = days.levels - medians(days.levels[first]), days.times
    present = np.isfinite(changes)
    share = present @ (weights * readings)
    daily = _filled(times, np.nan_to_num(changes) @ weights / np.where(share > 0.5, share, np.nan))
    month = max(int(np.sum(times > times[-1] - MONTH)), MIN_DAYS)
    early, _ = _slope(times[:month], daily[:month])
    late, scatter = _slope(times[-month:], daily[-month:])
    # A median lags by half its window, which the trend at either end makes up for.
    windows = np.lib.stride_tricks.sliding_window_view(np.array([times, daily]), first.stop, axis=1)
    middles, smooth = np.median(windows, axis=2)
    start = smooth[0] - early * (middles[0] - times[0])
    end = smooth[-1] + late * (times[-1] - middles[-1])
    sizes = np.interp(times, [times[0], *middles, times[-1]], [start, *smooth, end]) - start
    weather = weights @ days.weather_priors(slice(-month, first.stop - month), last)
    doubt = np.hypot(scatter, np.linalg.norm(weather) / (times[-1] - times[-month]))
    return sizes, late * MONTH, float(doubt * MONTH)


class _Rival:
    """One deformation's account of the change. Its `log_odds` are against drift and weather."""

    def __init__(self, family: Deformation, days: _Days, shift: Shift, against: float) -> None:
        self.family, readings, shapes = family, family.readings[days.gauges], family.deflections
        self.fit = fit = attribute(shift, readings, USUAL * days.deformations.least)
        self.signal = readings @ fit.gain @ shift.change
        """[gauge]."""
        self.deflections = mean = shapes @ fit.gain @ shift.change
        variance = ((shapes @ fit.covariance) * shapes).sum(axis=1) + (MODEL_ERROR * mean) ** 2
        self.stds = np.sqrt(variance)
        """[place], like `deflections`."""
        self.log_odds: float = fit.log_evidence - against - UPWARD * (mean.max() < -mean.min())

    @property
    def place(self) -> int:
        """The one that has moved most: on the centre line, unless the deck has surely tilted."""
        sizes, shapes = abs(self.deflections), self.family.deflections
        top = int(sizes.argmax())
        centre = top - top % LINES + LINES // 2
        apart = shapes[top] - shapes[centre]
        is_tilted = (sizes[top] - sizes[centre]) ** 2 > 9 * apart @ self.fit.covariance @ apart
        return top if is_tilted or sizes[centre] < sizes[top] / 2 else centre

    def state(self, least: float) -> State:
        if abs(self.deflections[self.place]) < max(least, SIGNIFICANT * self.stds[self.place]):
            return "still"
        is_shown = np.sum(abs(self.signal) > 2 * self.fit.drift) >= MIN_GAUGES
        return "moved" if is_shown and self.log_odds > CONVINCING else "unclear"


def _since_the_first(days: _Days) -> Movement:
    if len(days.gauges) < MIN_GAUGES:
        why = f"{MIN_GAUGES} gauges, read both then and now, are needed to tell movement from drift"
        return Movement("unknown", why)
    least, weather = days.deformations.least, days.weather_priors(days.first, days.last)
    shift = Shift(days.change, days.noise, days.kinds == "strain", weather)
    against = attribute(shift, np.empty((len(days.gauges), 0)), least).log_evidence
    rivals = [_Rival(each, days, shift, against) for each in days.deformations.families]
    best = max(rivals, key=lambda each: each.log_odds + CONVINCING * (each.state(least) == "moved"))
    if best.state(least) == "still":  # Then the answer is how large a sag could have been missed.
        best = max(rivals[: days.deformations.spans], key=lambda each: each.stds.max())
        rivals = [best]
    place, odds = best.place, softmax([each.log_odds for each in rivals])
    size = best.deflections[place] or 1e-30
    # Other deformations may fit nearly as well, and put this place elsewhere.
    others = np.array([each.deflections[place] for each in rivals])
    std = float(np.sqrt(best.stds[place] ** 2 + odds @ (others - size) ** 2))
    weights, readings = best.family.deflections[place] @ best.fit.gain, best.signal / size
    sizes, trend, trend_std = _course(days, weights, readings)
    sensors = [days.deformations.sensors[k] for k in days.gauges]
    x, y = days.deformations.places[place].tolist()
    return Movement(
        best.state(least),
        best.family.name,
        (x, y),
        std,
        trend,
        float(np.hypot(trend_std, trend * std / max(abs(size), std))),
        days.times,
        sizes,
        dict(zip(sensors, weights.tolist(), strict=True)),
        dict(zip(sensors, readings.tolist(), strict=True)),
    )


TOO_SHORT = Movement("unknown", f"too little history: readings on {MIN_DAYS} days are needed")


def find_movement(deformations: Deformations, structure: Structure, levels: Instants) -> Movement:
    """Look from the first day, and then from later ones: drift piles up, and gauges are added."""
    found = []
    while len(levels) >= MIN_DAYS:
        found.append(_since_the_first(_Days(deformations, structure, levels)))
        if found[-1].state == "moved" or len(levels) < 6 * WINDOW:
            break
        levels = levels[np.arange(len(levels))[-len(levels) // 3 :]]
    order = "moved", "unclear", "still", "unknown"
    return min(found, key=lambda each: order.index(each.state), default=TOO_SHORT)


def movement_of(model: FieldModel, structure: Structure, levels: Instants | None) -> Movement:
    if levels is None or len(levels) < MIN_DAYS:
        return TOO_SHORT
    return find_movement(Deformations.of(model, structure), structure, levels)
