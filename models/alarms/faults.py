"""When a gauge or a thermometer counts as stuck or dead.

Stillness alone proves nothing: a night is idle, and a coarse logger hides the noise. A sensor is
dead only if it has missed what the others felt, or has lost a noise that it is known to resolve.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Array
from models.description.sensors import Sensor
from models.structure import Structure
from models.times import HOUR, MINUTE

LOGGER = ""
FROZEN = "repeats one row of readings: a logger fault"
STUCK = "is stuck: a sensor fault"
DEAD = "shows only noise while the load moves the others: a sensor fault"

# By judgement: less evidence names a dead sensor sooner, and more idle ones with it.
READINGS = 10
"""So many must be the same, and so many spells show how a sensor used to behave."""
LOUD = 10
"""The others have moved when they swing this many times as far as noise or rounding would."""
MISSED = 4
"""Spells in which the others moved, and a stuck gauge did not."""
FINE = 0.1
"""A sensor resolves its noise if it takes steps of this share of it."""
WEATHER = 5.0
"""K. When one thermometer sees this much, so that half a day has passed, each sees something."""
STEADY = 72 * HOUR
"""No temperature out of doors stays the same for so long."""
VOTES = 12
UNMOVED = 12, 7
"""Of the last `VOTES` loads, how many a dead gauge has missed, and how few a mended one."""


@dataclass(frozen=True)
class Spells:
    """The extremes of the gauges and then the thermometers, in short periods in order of time."""

    starts: Array
    counts: Array
    lows: Array
    highs: Array
    """[sensor, spell], like `counts` and `lows`, in each sensor's unit. NaN where it has none."""

    def after(self, earlier: Spells) -> Spells:
        pairs = zip(vars(earlier).values(), vars(self).values(), strict=True)
        return Spells(*(np.concatenate(pair, axis=-1) for pair in pairs))


def verdict(votes: Array, begins: int, ends: int) -> bool | None:
    """Tell whether the latest votes to be decisive were for a fault. None if none were."""
    if not votes.any():
        return False
    sums = np.convolve(votes, np.ones(min(VOTES, len(votes)), int), "valid")
    decisive = sums[(sums >= begins) | (sums <= ends)]
    return bool(decisive[-1] >= begins) if len(decisive) else None


def _middle(table: Array) -> Array:
    """Give the lower median of each column's numbers, or NaN."""
    places = (np.isfinite(table).sum(axis=0) - 1).clip(0) // 2
    padded = np.vstack([np.sort(table, axis=0), np.full(len(places), np.nan)])
    return np.asarray(padded[places, np.arange(len(places))])


def _feels_load(structure: Structure, gauge: Sensor) -> bool:
    """Tell whether it surely does: it is neither near a support nor near the neutral plane."""
    if not structure.has_fields or gauge.quantity == "tilt":
        return False
    is_shallow = abs(structure.deck.lever(gauge)) < structure.deck.height / 5
    return structure.deck.clearance(gauge.point) > 0.15 and not is_shallow


class Stillness:
    """Which sensors have stopped moving. It needs no model."""

    def __init__(self, structure: Structure, spells: Spells) -> None:
        self._structure, self._spells = structure, spells
        self._sensors = structure.gauges + structure.thermometers
        self._is_gauge = np.array([sensor.senses_load for sensor in self._sensors])
        self._gains = np.array([[abs(sensor.gain)] for sensor in self._sensors])
        self._noise = np.array([[sensor.si_noise] for sensor in self._sensors])
        self._heard = heard = np.isfinite(spells.lows)
        latest = np.maximum.accumulate(heard * np.arange(heard.shape[1]), axis=1)
        middles = np.take_along_axis(spells.lows + spells.highs, latest, axis=1) / 2
        before = np.column_stack([spells.lows[:, 0], middles[:, :-1]])
        self._swings = self._gains * np.where(
            spells.counts > 1,
            spells.highs - spells.lows,
            np.where(np.isnan(before), 0 * spells.lows, abs(spells.lows - before)),
        )
        """[sensor, spell], SI: its range, or the change that a lone reading made."""
        self._hiss = self._noise * (2 + 2 * np.sqrt(2 * np.log(spells.counts.clip(2))))
        """The swing that noise seldom exceeds."""
        held = middles[:, -1:]
        moved = heard & ((spells.lows != held) | (spells.highs != held))
        self._still = heard & ~np.logical_or.accumulate(moved[:, ::-1], axis=1)[:, ::-1]
        """[sensor, spell]: the last spells, in which it read one number."""

    @cached_property
    def _steps(self) -> Array:
        """The coarsest that each sensor's resolution can be, over its noise; infinite if unknown.

        One that has been seen too little to repeat itself is taken to be like the others.
        """
        spells = self._spells
        highs = np.where(spells.highs > spells.lows, spells.highs, np.nan)
        extremes = np.hstack([spells.lows, highs])
        gaps = np.diff(np.sort(np.where(np.tile(self._still, 2), np.nan, extremes))) * self._gains
        own = np.where(gaps > 0, gaps, np.inf).min(axis=1)
        repeats = (gaps == 0).sum(axis=1) > np.maximum((gaps > 0).sum(axis=1) / 4, 2)
        quantities = np.array([sensor.quantity for sensor in self._sensors])
        steps = np.where(repeats | ((gaps > 0).sum(axis=1) >= READINGS), own, np.inf)
        for quantity in set(quantities):
            alike = quantities == quantity
            known = np.where(np.isfinite(steps), steps, np.nan)[alike, None]
            np.fmin(steps, _middle(known), out=steps, where=alike & ~repeats)
        return np.asarray(steps / self._noise[:, 0])

    @property
    def steady(self) -> list[str]:
        """The sensors that have not changed for a while, whether or not they should have."""
        rows = np.flatnonzero(self._still.sum(axis=1) >= MISSED)
        return [self._sensors[row].id for row in rows]

    @property
    def began_earlier(self) -> bool:
        """Whether a sensor has been still for so long that earlier spells must tell why."""
        is_still = self._still.any(axis=1) & ((self._heard & ~self._still).sum(axis=1) < READINGS)
        is_hushed = self._heard.any(axis=1) & ((self._swings > self._hiss).sum(axis=1) <= MISSED)
        return bool(np.any(is_still) or np.any(is_hushed & self._is_gauge))

    def _peers(self, row: int) -> list[int]:
        """Give the other sensors of its kind."""
        kinds = [(s.quantity, s.direction == "y", s.compensated) for s in self._sensors]
        return [k for k, kind in enumerate(kinds) if kind == kinds[row] and k != row]

    def _still_for(self, spells: Array) -> int:
        """Give the time from the first of these spells to the last."""
        return int(np.ptp(self._spells.starts[spells])) if spells.any() else 0

    def _is_frozen(self) -> bool:
        is_changed = np.any(self._heard & ~self._still, axis=0)
        still = np.arange(len(is_changed)) > np.flatnonzero(is_changed).max(initial=-1)
        counts = self._spells.counts[self._is_gauge][:, still]
        steps = self._steps[np.isfinite(self._steps)]
        patience = 12 * HOUR if len(steps) and steps.min() > 1 else HOUR
        still[still] = counts.any(axis=0)
        return bool(counts.sum(axis=1).max(initial=0) > 2 and self._still_for(still) >= patience)

    def _has_paused(self, row: int) -> bool:
        """Tell whether it paused before it stopped, like a slow channel that a logger repeats."""
        return not self._swings[row, self._heard[row] & ~self._still[row]][1:][-READINGS:].all()

    def _lost_its_noise(self, row: int) -> bool:
        still, others = self._still[row], np.delete(self._swings, row, axis=0)
        patience = 2 * MINUTE if self._is_gauge[row] else HOUR
        return bool(
            self._steps[row] <= FINE
            and self._still_for(still) >= (3 * HOUR if self._has_paused(row) else patience)
            and np.mean(_middle(others[:, still]) > 0) > 0.5
        )

    def _missed_the_load(self, row: int) -> bool:
        """Tell whether a gauge read one number while the load moved the others."""
        still, gauges = self._still[row], np.flatnonzero(self._is_gauge)
        peers = self._peers(row) or gauges[gauges != row]
        loudness = _middle((self._swings / self._noise)[peers][:, still])
        if self._still_for(still) >= 24 * HOUR and _feels_load(self._structure, self._sensors[row]):
            return bool(np.sum(loudness > 0) >= VOTES)
        step = np.nan_to_num(self._steps[row], posinf=LOUD)
        return bool(
            np.sum(loudness >= LOUD * max(step, 2)) >= MISSED
            and self._still_for(still) >= HOUR * self._has_paused(row)
        )

    def _missed_the_weather(self, row: int) -> bool:
        """Tell whether a thermometer read one number for longer than the weather allows."""
        still, peers = self._still[row], self._peers(row)
        middles = ((self._spells.lows + self._spells.highs) / 2 * self._gains)[peers][:, still]
        ranges = np.fmax.reduce(middles, axis=1) - np.fmin.reduce(middles, axis=1)
        has_changed = _middle(ranges[:, None])[0] >= WEATHER
        return self._still_for(still) >= (12 * HOUR if has_changed else STEADY)

    def _is_stuck(self, row: int) -> bool:
        if self._spells.counts[row, self._still[row]].sum() < READINGS:
            return False
        missed = self._missed_the_load if self._is_gauge[row] else self._missed_the_weather
        return self._lost_its_noise(row) or missed(row)

    def _is_dead(self, row: int) -> bool:
        own, hiss = self._swings[row], self._hiss[row]
        if np.sum((own[-3 * VOTES :] > 0) & (own <= hiss)[-3 * VOTES :]) < VOTES / 2:
            return False
        theirs = _middle(self._swings[self._peers(row)])
        missed = (own > 0) & (own <= hiss) & (theirs >= LOUD * np.fmax(own, hiss / 2))
        is_hour = (np.diff(self._spells.starts, append=0) >= HOUR) & (self._spells.counts[row] > 30)
        votes = missed.repeat((missed | ((own > hiss) & (theirs > hiss))) * (1 + 3 * is_hour))
        return bool(verdict(votes, *UNMOVED)) and _feels_load(self._structure, self._sensors[row])

    def faults(self) -> dict[str, str]:
        if self._is_frozen():
            return {LOGGER: FROZEN}
        found = {}
        for row, sensor in enumerate(self._sensors):
            if self._is_stuck(row):
                found[sensor.id] = STUCK
            elif sensor.senses_load and self._is_dead(row):
                found[sensor.id] = DEAD
        return found
