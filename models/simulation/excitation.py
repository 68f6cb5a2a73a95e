"""What shakes the structure: earthquakes, vehicles or ambient vibration.

An earthquake is `a(t) = Σ √(2·P(t, fₙ)·Δf)·cos(2π·fₙ·t + φₙ)` for a lognormal power `P` and random
phases. A wheel's force is shared linearly between the two stations beside it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, sparse
from scipy.stats import lognorm

from models.arrays import Array, Tensor
from models.description.damage import Earthquake
from models.mechanics.geometry import Superstructure
from models.traffic.vehicles import LORRIES, TRACK, Lorry

STATIONS_PER_SPAN = 32  # By judgement: smoother rolling against more inputs.
OFFSETS = (-0.4, 0.0, 0.4)  # Of a vehicle from the centre of its lane, m, by judgement.
VEHICLES_PER_SECOND = 0.15  # By judgement: a fairly busy road.


def ground_motion(
    quake: Earthquake, fractions: Array, times: Array, rng: np.random.Generator
) -> Array:
    """Give an accelerogram in m/s² after Sabetta and Pugliese (1996).

    `fractions` place it in the ranges of magnitude and distance, and say how much of the wait for
    the strong motion had passed when the recorder was triggered.
    """
    m = np.interp(fractions[0], (0, 1), quake.magnitude)
    r = np.interp(fractions[1], (0, 1), quake.distance_km)
    s1, s2 = quake.site == "shallow_alluvium", quake.site == "deep_alluvium"
    log_energy = 0.729 + 0.911 * m - 1.818 * np.log10(np.hypot(r, 5.3)) + 0.244 * s1 + 0.139 * s2
    log_duration = -0.783 + 0.193 * m + 0.208 * np.log10(np.hypot(r, 5.1)) - 0.133 * s1 + 0.138 * s2
    energy, duration = 10 ** rng.normal([log_energy, log_duration], [0.397, 0.247])
    t2, t3 = r / 7 + 0.5 * duration, r / 7 + 2.5 * duration
    spread = np.log(t3 / t2) / 2.5
    step = times[1] - times[0]
    t = times + step + 0.6 * fractions[2] * r / 7
    # The spectrum drifts slowly, so a few stationary signals with the same phases blend into it.
    knots = np.geomspace(t[0], t[-1], 16)
    frequencies = fft.rfftfreq(len(t), step)[1:]
    width = np.sqrt(np.log1p((0.44 + 0.07 * m - 0.08 * s1 + 0.03 * s2) ** 2))
    log_centres = 3.4 - 0.35 * np.log(knots) - 0.218 * m - 0.15 * s2
    spectra = lognorm.pdf(frequencies, width, scale=np.exp(log_centres[:, None] - width**2 / 2))
    phases = np.exp(2j * np.pi * rng.random(len(frequencies)))
    waves = np.sqrt(spectra * frequencies[0] / 2) * phases
    signals = fft.irfft(np.pad(waves, [(0, 0), (1, 0)]), len(t), norm="forward")
    blend = np.array([np.interp(t, knots, row) for row in np.eye(len(knots))])
    power = 1e-4 * energy * lognorm.pdf(t, spread, scale=t2 * np.exp(spread**2))
    return np.asarray((blend * signals).sum(axis=0) * np.sqrt(power))


@dataclass(frozen=True)
class Roadway:
    """Wheel tracks on a deck. Forces act at evenly spaced stations along each."""

    deck: Superstructure
    lanes: tuple[float, ...]

    @property
    def _u(self) -> Array:
        return np.linspace(0, self.deck.length, STATIONS_PER_SPAN * len(self.deck.spans) + 1)

    @property
    def _tracks(self) -> Array:
        """The wheels' `y` as [path, wheel]."""
        centres = np.add.outer(self.lanes, OFFSETS).reshape(-1, 1)
        return np.asarray(np.clip(centres + np.array([-TRACK, TRACK]) / 2, 0, self.deck.width))

    @property
    def stations(self) -> Array:
        return self.deck.to_xy(self._u, self._tracks.ravel())

    def traffic(self, times: Array, rng: np.random.Generator) -> Tensor:
        """Draw the forces [station, time] of vehicles that bounce on a rough road."""
        step, tracks, u = times[1] - times[0], self._tracks, self._u
        rows, columns, forces = [], [], []
        for _ in range(2 + rng.poisson(VEHICLES_PER_SECOND * times[-1])):
            path = rng.integers(len(tracks))
            speed = rng.uniform(12, 25)
            entry = rng.integers(len(times))
            laden, axles = np.exp(rng.uniform(-2.3, 0)), LORRIES[rng.integers(len(LORRIES))]
            lorry = Lorry(TRACK / speed, int(path) // len(OFFSETS), axles, speed)
            ticks = np.arange(int((u[-1] + axles[-1][0] + 2 * TRACK) / speed / step))
            lean = (tracks[path] - tracks[path].mean())[:, None] * self.deck.tan_skew
            places = lorry.places(step * ticks, u[-1])[:, None] - lean
            weights = laden * np.array(axles)[:, 1, None, None]
            force = weights / 2 * (1 + 0.05 * rng.standard_normal(places.shape))
            on = (places >= 0) & (places / u[1] < len(u) - 1)
            station, share = np.divmod(places[on] / u[1], 1)
            _, wheel, tick = np.nonzero(on)
            for neighbour, part in ((0, 1 - share), (1, share)):
                rows.append((station.astype(int) + neighbour) * tracks.size + 2 * path + wheel)
                columns.append((entry + tick) % len(times))
                forces.append(part * force[on])
        entries = np.concatenate(forces), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csc_array(entries, (len(u) * tracks.size, len(times)))


def ambient(inputs: int, times: Array, rng: np.random.Generator, size: float) -> Tensor:
    """Draw white noise [input, time] that acts on a few inputs, chosen afresh at every step."""
    each = min(inputs, 4)
    ticks = np.repeat(np.arange(len(times)), each)
    values = size * np.exp(rng.normal(0, 0.5)) * rng.standard_normal(len(ticks))
    rows = rng.integers(inputs, size=len(ticks))
    return sparse.csc_array((values, (rows, ticks)), (inputs, len(times)))
