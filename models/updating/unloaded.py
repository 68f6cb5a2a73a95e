"""Learn each gauge's zero, drift, noise and response to the weather from the unloaded periods.

    reading = zero(t) + warming·(T − T_ref) + gradient·ΔT + steps, by penalised least squares

Nobody says when the bridge was empty. But an empty bridge always reads the same, apart from the
weather, so its instants are the tightest cluster in the history.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from models.arrays import Array
from models.times import DAY
from models.updating.levels import heaviness, medians
from models.updating.series import Series
from models.updating.steps import likeliest_step

# By judgement: a freer fit learns sooner and follows more drift, but takes more load for a zero.
MIN_INSTANTS = 150
MIN_SPAN = DAY / 2
MIN_UNLOADED = 30
KNOT_SPACING = 4 * DAY
MAX_KNOTS = 100
DRIFT = 2
"""How many times its noise a gauge's zero is expected to wander from one knot to the next."""
WEATHER = 20
"""The same for its response to one kelvin."""
STEP = 4
"""A jump counts from this many times the noise."""
MAX_STEPS = 4
SUN = 3
"""K: how much an unmeasured gradient differs from one spell of weather to the next."""
TOO_LITTLE = f"too little history: {MIN_INSTANTS} instants over half a day are needed"


@dataclass(frozen=True)
class Fit:
    """One gauge under one calibration, in SI."""

    knots: Array
    zeros: Array
    warming: float
    gradient: float
    """For each kelvin of difference, beyond what the structure as drawn does."""
    steps: list[tuple[int, float]]
    """Times and sizes. They are left out of `zeros`."""
    noise: float = 0

    def __call__(self, times: Array, warmer: Array, difference: Array) -> Array:
        jumps = sum(size * (times >= time) for time, size in self.steps)
        drift = np.interp(times, self.knots, self.zeros)
        return np.asarray(drift + self.warming * warmer + self.gradient * difference + jumps)


def _fit(times: Array, weather: Array, values: Array, noise: float | None) -> Fit:
    """Steps are looked for once the `noise` is known."""
    count = int(np.clip(np.ptp(times) / KNOT_SPACING + 1, 1, MAX_KNOTS))
    knots = np.linspace(times[0], times[-1], count)
    data = np.column_stack([*(np.interp(times, knots, hat) for hat in np.eye(count)), weather])
    unit = np.eye(count + 2)
    priors = np.vstack([np.diff(unit[:count], axis=0) / DRIFT, unit[count:] / WEATHER])
    design, target = np.vstack([data, priors]), np.append(values, np.zeros(len(priors)))
    jumps: list[int] = []
    while noise and len(jumps) < MAX_STEPS:
        step = likeliest_step(target, design, np.ones(len(times)), least=4)
        if step is None or abs(step.size) < STEP * noise:
            break
        jumps.append(int(times[step.first]))
        design = np.column_stack([design, np.append(times >= jumps[-1], np.zeros(len(priors)))])
    solution = np.linalg.lstsq(design.T @ design, design.T @ target)[0]
    warming, gradient, *sizes = solution[count:].tolist()
    least = STEP * (noise or 0) / 2
    steps = [(t, size) for t, size in zip(jumps, sizes, strict=True) if abs(size) > least]
    return Fit(knots, solution[:count], warming, gradient, sorted(steps))


def _spread(residuals: Array) -> Array:
    """Give the standard deviation of each column, from its median size: 1.483 is 1/Φ⁻¹(¾)."""
    return np.nan_to_num(1.483 * medians(abs(residuals)), nan=np.inf)


@dataclass(frozen=True)
class UnloadedPeriods:
    fits: dict[tuple[int, int], Fit]
    """By gauge and calibration period."""
    instants: Array
    """Which were quiet."""
    residuals: Array
    """[instant, gauge]: what is left for the load to explain."""
    has_weather: bool = False
    """The residuals hold weather too, which no thermometers measured."""


def _refit(series: Series, values: Array, chosen: Array, noise: Array | None) -> UnloadedPeriods:
    """`chosen` is [instant, gauge]."""
    fits, residuals = {}, np.full(values.shape, np.nan)
    times, weather = series.times, np.column_stack([series.warmer, series.difference])
    for gauge, column in enumerate(values.T):
        for period in np.unique(series.periods[:, gauge]).tolist():
            within = (series.periods[:, gauge] == period) & np.isfinite(column)
            rows = np.flatnonzero(within & chosen[:, gauge])
            if len(rows) >= MIN_UNLOADED / 2:
                own = None if noise is None else noise[gauge]
                fits[gauge, period] = fit = _fit(times[rows], weather[rows], column[rows], own)
                residuals[within, gauge] = column[within] - fit(times[within], *weather[within].T)
    return UnloadedPeriods(fits, chosen.sum(axis=1) > 0, residuals)


def _unrest(residuals: Array, scale: Array) -> Array:
    """Tell how far each instant is from the cluster. One wild gauge moves it little."""
    squares = np.ma.masked_invalid(np.log1p((residuals / scale) ** 2 / 4))
    return np.asarray(squares.mean(axis=1).filled(np.inf))


def _loading(residuals: Array, scale: Array) -> Array:
    """Give each instant's size in the direction that the heavier ones take, on the whole."""
    scaled = np.nan_to_num(residuals / scale)
    return heaviness((scaled - np.median(scaled, axis=0)).clip(-20, 20))


def _cluster(
    series: Series, values: Array, declared: Array, weather: Array
) -> tuple[UnloadedPeriods, Array]:
    """Fit, keep the instants that fit best in each stretch of time, and fit again.

    `weather` is how far each gauge may be moved by what was not measured, which is no step.
    """
    stretches = np.array_split(np.arange(len(values)), max(len(values) // 300, 1))
    chosen, noise = np.ones(len(values), bool), declared
    for round_, share in enumerate((0.6, 0.4, 0.25, 0.15, 0.12, 0.1, 0.1, 0.1, 0.1)):
        everyone = np.broadcast_to(chosen[:, None], values.shape)
        usual = np.hypot(noise, weather) if round_ > 2 else None
        unloaded = _refit(series, values, everyone, usual)
        noise = np.maximum(_spread(unloaded.residuals[chosen]), declared / 10)
        # Loads only push down, so at first the lightest instants lead towards the cluster.
        unrest = (_loading if round_ < 3 else _unrest)(unloaded.residuals, noise)
        chosen = np.zeros(len(values), bool)
        for rows in stretches:
            count = max(round(share * len(rows)), MIN_UNLOADED)
            chosen[rows[np.argsort(unrest[rows])[:count]]] = True
    # The core is tighter than the noise, so let it grow to the cluster's natural edge.
    for _ in range(5):
        chosen = _unrest(unloaded.residuals, noise) < 0.19 + 0.7 / np.sqrt(values.shape[1])
        noise = np.maximum(_spread(unloaded.residuals[chosen]), declared / 10)
        sane = chosen[:, None] & (abs(unloaded.residuals) < 6 * noise)
        # A long run of wild readings may be a step that is yet to be found; a short one is a spike.
        wild = abs(unloaded.residuals[chosen]) >= 6 * noise
        sane[chosen] |= wild & np.roll(wild, 1, axis=0) & np.roll(wild, -1, axis=0)
        unloaded = _refit(series, values, sane, np.hypot(noise, weather))
    return replace(unloaded, instants=chosen), noise


def _looks_like_a_load(zeros: Array, responses: Array, noise: Array) -> bool:
    """Tell whether a standing load explains the zeros far better than each gauge's own offset."""

    def evidence(shape: Array) -> float:
        sizes, directions = np.linalg.eigh(shape / np.trace(shape))
        variances = np.outer(np.geomspace(1, 1e10, 40), sizes.clip(0)) + 1
        squares = (directions.T @ (zeros / noise)) ** 2
        return float(logsumexp(-(squares / variances + np.log(variances)).sum(1) / 2))

    loads = responses @ responses.T / np.outer(noise, noise)
    own = max(evidence(np.diag(loads.diagonal())), evidence(np.eye(len(noise))))
    return evidence(loads + 1e-3 * np.diag(loads.diagonal())) > own + 4


def learn_gauges(
    series: Series, declared: Array, thermal: Array, responses: Array, has_moved: bool = False
) -> UnloadedPeriods | str:
    """Give the fits, or why the declared values must stand.

    `declared` is each gauge's noise, `thermal` its reading under a gradient of 1 K as drawn, and
    `responses` [gauge, shape] its readings under the prior on the load. Where the structure
    `has_moved`, its zeros may look like a load: that is reported as the movement.
    """
    if len(series.times) < MIN_INSTANTS or np.ptp(series.times) < MIN_SPAN:
        return TOO_LITTLE
    values = series.values - np.outer(series.difference, thermal) + 0 * series.warmer[:, None]
    unloaded, noise = _cluster(series, values, declared, 0 * thermal)
    if not series.difference.any() and np.median(noise / declared) > 1.5:
        unloaded, noise = _cluster(series, values, declared, SUN * thermal)
        unloaded = replace(unloaded, has_weather=True)
    known = np.isfinite(noise)
    never_empty = "no quiet moments were found: the structure seems never to be empty"
    if unloaded.instants.sum() < MIN_UNLOADED or not known.any():
        return never_empty
    # A mistake in the measured gradient moves all the gauges together, and is not their noise.
    scaled = np.nan_to_num(unloaded.residuals[unloaded.instants] / noise).clip(-5, 5)
    together = thermal / noise
    if series.difference.any() and known.sum() > 3:
        share = together**2 / (together @ together)
        scaled -= np.outer(scaled @ together, together) / (together @ together)
        scaled /= np.sqrt(1 - share.clip(max=0.5))
    # What is left of an empty bridge is noise, which has no favourite shape.
    shapes = np.linalg.svd(responses / noise[:, None], full_matrices=False)[0][:, :3]
    along_loads = np.mean((scaled @ shapes) ** 2, axis=0).max()
    in_general = np.mean(scaled[:, known] ** 2)
    if along_loads > 3 * in_general or np.median((noise / declared)[known]) > 5:
        return never_empty
    latest = {gauge: fit.zeros[-1] for (gauge, _), fit in unloaded.fits.items()}
    gauges, zeros = [*latest], np.array([*latest.values()])
    if not has_moved and _looks_like_a_load(zeros, responses[gauges], noise[gauges]):
        return "the quietest readings look like a standing load, not like the gauges' zeros"
    present = np.isfinite(unloaded.residuals[unloaded.instants])
    squares = (scaled**2 * present).sum(axis=0) / present.sum(axis=0).clip(1)
    own = np.where(known, noise, 0) * np.sqrt(squares)
    # A gauge that never moves is stuck, and teaches nothing.
    moves = np.ma.masked_invalid(series.values).ptp(axis=0).filled(0) > 0
    fits = {
        (gauge, period): replace(fit, noise=float(max(own[gauge], declared[gauge] / 10)))
        for (gauge, period), fit in unloaded.fits.items()
        if moves[gauge]
    }
    return replace(unloaded, fits=fits)
