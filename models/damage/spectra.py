"""A recording in the frequency domain, where its sample rate and length no longer matter.

It is the FFT of each window, less its mean, with a cosine taper over 5% at either end.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.damage.recording import Recording

USABLE = 0.45
"""Of the sample rate. Above it the logger's filter has begun to cut, as it does in simulations."""
MAX_WINDOWS = 16  # By judgement: more would average out more noise, and take longer.


def windows(recording: Recording, duration: float, sound: Array) -> Array:
    """Cut the windows of about `duration` with the most vibration: [window, channel, time]."""
    signals, size = recording.signals, round(duration * recording.sample_rate)
    if signals.shape[1] < 1.5 * size:
        return signals[None]
    parts = np.lib.stride_tricks.sliding_window_view(signals, size, axis=1)[:, :: size // 2]
    energy = np.array([part[sound].var(axis=1).sum() for part in parts.swapaxes(0, 1)])
    chosen = np.argsort(-energy)[:MAX_WINDOWS]
    return np.asarray(parts[:, chosen[energy[chosen] >= energy.max() / 4]].swapaxes(0, 1))


@dataclass(frozen=True)
class Spectrum:
    frequencies: Array
    """Ascending. With several windows, each is repeated."""
    values: Array
    """[frequency, channel], complex."""

    @classmethod
    def of(cls, parts: Array, sample_rate: float) -> Self:
        length = parts.shape[2]
        ramp = np.minimum(np.arange(length), np.arange(length)[::-1]) / (0.05 * length)
        taper = np.sin(np.pi / 2 * ramp.clip(max=1)) ** 2
        parts = np.nan_to_num(parts, posinf=0, neginf=0)
        values = np.fft.rfft((parts - parts.mean(axis=2, keepdims=True)) * taper)
        frequencies = np.fft.rfftfreq(length, 1 / sample_rate)
        kept = int(USABLE * length)
        values = values[..., 1:kept].transpose(2, 0, 1).reshape(-1, parts.shape[1])
        return cls(np.repeat(frequencies[1:kept], len(parts)), values)

    def band(self, low: float, high: float) -> tuple[Array, Array]:
        inside = slice(*np.searchsorted(self.frequencies, [low, high]))
        return self.frequencies[inside], self.values[inside]

    def noise_floor(self, sound: Array, top: float) -> float:
        """Give each sensor's own noise power in one frequency, from the spectrum up to `top`.

        A structure moves in few shapes within a narrow band, so the weakest shapes are noise.
        """
        values = self.band(0, top)[1][:, sound]
        channels = values.shape[1]
        count = int(np.clip(len(values) // (2 * channels), 1, 8))
        size = len(values) // count
        blocks = values[: count * size].reshape(count, size, channels)
        powers = np.linalg.eigvalsh((blocks.conj().swapaxes(1, 2) @ blocks).real) / size
        # The lower half of the eigenvalues of a sample covariance lie this far below the truth.
        bias = max(1 - 0.8 * np.sqrt(channels / (2 * size)), 0.1)
        return max(float(np.median(powers[:, : max(channels // 2, 1)].mean(axis=1)) / bias), 0)
