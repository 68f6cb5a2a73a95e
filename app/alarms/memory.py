"""What is remembered of a structure from one look to the next."""

import numpy as np
from pydantic import BaseModel

from app import times
from app.alarms.traces import nothing_confirms
from models.alarms.episodes import Trace
from models.arrays import Array, Tensor
from models.calibration.history import Instants, evenly
from models.calibration.validation import Validation
from models.field.estimator import Estimator
from models.structure import Structure

EXAMINED, APART = 40, 60 * times.SECOND
"""Instants at which the gauges are cross-checked: so many in a look, and no closer than this."""
FADING, FAULTY, MENDED = 0.9, 0.6, 0.15
"""How a gauge's share of overrulings fades, and where it counts as faulty and as sound again."""
STUCK_OVERRULED, STUCK_INSTANTS = 3, 10


class Rhythm(BaseModel):
    last: int
    pause: float = 0
    """The longest of late, µs. It is forgotten over five times its own length."""

    def hear(self, time: int, longest_pause: float) -> None:
        if time > self.last:
            self.last, self.pause = time, max(self.pause - (time - self.last) / 5, longest_pause)

    def patience(self, structure: Structure) -> int:
        chosen = structure.freshness.silent
        return round(chosen * times.SECOND if chosen else max(times.HOUR, 3 * self.pause))


class Standing(BaseModel):
    """How a gauge has been agreeing with the others."""

    overruled: float = 0
    reading: float | None = None
    unchanged: int = 0
    overruled_unchanged: int = 0
    fault: str | None = None

    def update(self, reading: float, overruled: bool) -> None:
        same = reading == self.reading
        self.overruled = FADING * self.overruled + (1 - FADING) * overruled
        self.unchanged = same * self.unchanged + 1
        self.overruled_unchanged, self.reading = (
            same * self.overruled_unchanged + overruled,
            reading,
        )
        if self.unchanged >= STUCK_INSTANTS and self.overruled_unchanged >= STUCK_OVERRULED:
            self.fault = "is stuck"
        elif self.overruled > FAULTY:
            self.fault = "keeps disagreeing with the other gauges: sensor fault or local damage"
        elif self.overruled < MENDED:
            self.fault = None


class Memory(BaseModel):
    tails: dict[str, list[tuple[int, float, float]]] = {}
    """The last few samples of each limit, so that persistence carries over."""
    gateway: Rhythm | None = None
    """Of arrivals, by the clock."""
    sensors: dict[str, Rhythm] = {}
    """Of each sensor, by the times of its readings."""
    standings: dict[str, Standing] = {}
    examined: int = times.EARLIEST

    def continued(self, name: str, trace: Trace, samples: int) -> Trace:
        """The trace after the samples that came before it."""
        known = self.tails.get(name, [])
        earlier = [sample for sample in known if sample[0] < trace.times[0]]
        moments, values, stds = (
            np.append(np.array([sample[k] for sample in earlier], part.dtype), part)
            for k, part in enumerate((trace.times, trace.values, trace.stds))
        )
        if not known or not moments[-1] < known[-1][0] <= times.now() + times.FUTURE:
            tail = (part[-samples - 2 :].tolist() for part in (moments, values, stds))
            self.tails[name] = list(zip(*tail, strict=True))

        def borne_out(chosen: Array) -> Array:
            confirmed, new = nothing_confirms(chosen), chosen >= len(earlier)
            confirmed[new] = trace.borne_out(chosen[new] - len(earlier))
            return confirmed

        return Trace(moments, values, stds, borne_out)

    def hear(self, names: list[str], moments: Array, usable: Array) -> None:
        """`usable` is [sensor, moment]."""
        usable = usable & (moments <= times.now() + times.FUTURE)
        rows = np.flatnonzero(usable.any(axis=1))
        if not len(rows):
            return
        firsts = moments[usable[rows].argmax(axis=1)].tolist()
        rhythms = [
            self.sensors.get(names[row]) or self.sensors.setdefault(names[row], Rhythm(last=first))
            for row, first in zip(rows, firsts, strict=True)
        ]
        known = np.array([[rhythm.last] for rhythm in rhythms])
        heard = np.maximum.accumulate(
            np.hstack([known, np.where(usable[rows], moments, known)]), axis=1
        )
        for rhythm, last, pause in zip(
            rhythms, heard[:, -1].tolist(), np.diff(heard).max(axis=1).tolist(), strict=True
        ):
            rhythm.hear(last, pause)

    @property
    def latest(self) -> int:
        return max((rhythm.last for rhythm in self.sensors.values()), default=times.EARLIEST)

    def silent(self, structure: Structure) -> list[str]:
        """The sensors that have reported before, and have not kept up with the others."""
        latest, ids = self.latest, {sensor.id for sensor in structure.sensors}
        return [
            name
            for name, rhythm in self.sensors.items()
            if name in ids and latest - rhythm.last > rhythm.patience(structure)
        ]

    def is_due(self, moments: Tensor) -> Tensor:
        return self.examined + APART <= moments

    def examine(self, estimator: Estimator, instants: Instants) -> None:
        rows = np.flatnonzero(
            self.is_due(instants.times) & (instants.times < times.now() + times.FUTURE)
        )
        rows = rows[np.unique(instants.times[rows] // APART, return_index=True)[1]]
        instants = instants[rows[evenly(len(rows), EXAMINED)]]
        validation = Validation.of(estimator, [instants])
        readings = instants.columns(validation.sensors)
        for name, own, dropped in zip(
            validation.sensors, readings, validation.dropped.T, strict=True
        ):
            for reading, overruled in zip(own.tolist(), dropped.tolist(), strict=True):
                if overruled in (0, 1):
                    self.standings.setdefault(name, Standing()).update(reading, bool(overruled))
        self.examined = int(instants.times.max(initial=self.examined))
