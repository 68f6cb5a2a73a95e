"""A vibration recording, and the faults that show in a channel by itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.inference.conversion import in_force, in_si, possible
from models.structure import Structure

HEALTHY, UNKNOWN = "healthy", "unknown"
GROSS = 8  # By judgement: less would blame a channel for where the shaking was.
"""A channel this many times louder or quieter than its share is not measuring the structure."""


@dataclass(frozen=True)
class Recording:
    signals: Array
    """[channel, time] in SI, in the order of `Structure.channels`. NaN where absent."""
    sample_rate: float
    temperatures: Array
    """°C, in the order of `Structure.thermometers`. NaN where absent."""
    label: str | None = None
    id: str = ""

    @classmethod
    def measured(
        cls,
        structure: Structure,
        start: int | None,
        sample_rate: float,
        channels: Mapping[str, Array],
        temperatures: Mapping[str, float],
    ) -> Self:
        """Make one from readings by sensor id, in each sensor's own unit."""
        absent = np.full(max(map(len, channels.values())), np.nan)
        rows = [channels.get(s.id, absent) for s in structure.channels]
        signals = np.reshape(rows, (-1, len(absent)))
        signals = in_si(signals, in_force(structure, structure.channels, start))
        warm = structure.thermometers
        degrees = np.reshape([temperatures.get(s.id, np.nan) for s in warm], (-1, 1))
        degrees = in_si(degrees, in_force(structure, warm, start), possible(warm))
        return cls(signals, sample_rate, degrees[:, 0])

    @property
    def duration(self) -> float:
        return float(self.signals.shape[1] / self.sample_rate)

    @property
    def temperature(self) -> float | None:
        known = self.temperatures[np.isfinite(self.temperatures)]
        return float(known.mean()) if known.size else None

    def faults(self, shares: Array | None = None) -> dict[int, str]:
        """Name the faults by channel. `shares` is how loud each usually is beside the others."""
        signals, faults = self.signals, {}
        high, low = signals.max(axis=1), signals.min(axis=1)
        at_limits = ((signals == high[:, None]) | (signals == low[:, None])).sum(axis=1)
        for channel in np.flatnonzero(~(high - low < 1e30) | (at_limits > 5)).tolist():
            if not high[channel] - low[channel] < 1e30:
                faults[channel] = "missing" if np.isnan(signals[channel]).all() else "has gaps"
            elif high[channel] == low[channel]:
                faults[channel] = "dead"
            elif len(np.unique(signals[channel])) > 32:  # Fewer levels tie by rounding alone.
                faults[channel] = "clipped"
        sound = [channel for channel in range(len(signals)) if channel not in faults]
        if shares is not None and len(sound) > 2:
            loudness = signals[sound].std(axis=1)
            ratios = loudness / shares[sound] / np.median(loudness / shares[sound])
            # Noise alone can make a quiet channel seem too loud, but not as loud as most.
            too_loud = (ratios > GROSS) & (loudness > np.median(loudness))
            for index in np.flatnonzero(too_loud | (ratios < 1 / GROSS)):
                kind = "wrongly scaled" if ratios[index] > 1 else "dead or wrongly scaled"
                faults[sound[index]] = f"{kind}: {ratios[index]:.2g} times its usual level"
        return faults


def loudness_shares(recordings: list[Recording]) -> Array:
    """Give each channel's usual loudness beside the others."""
    loudness = np.array([recording.signals.std(axis=1) for recording in recordings])
    shares = np.median(loudness / np.sqrt(np.nanmean(loudness**2, axis=1, keepdims=True)), axis=0)
    return np.asarray(np.nan_to_num(shares).clip(1e-9))
