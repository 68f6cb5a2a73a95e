"""Damage-sensitive features: each mode's frequency, and its shape as ratios between channels.

A modal filter gives `q = w·Y(f)`. The frequency is the centroid of `|q|²` about its peak, and the
shape is `Σ q̄·Y` there, over its projection on the expected shape.
Ratios do not depend on what shook the structure, or how hard. Features are laid out as
[mode, (log frequency, real part for each channel, imaginary part for each channel)].
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.damage.spectra import Spectrum

# By judgement: wider windows follow a mode further, and let in more of its neighbours.
SEARCH = (0.06, 0.04, 0.03, 0.03)
"""Widths of the windows, as fractions of the frequency, that close in on a mode's peak."""
WINDOW = 0.04
REACH = 0.2
FAINT = 4
"""A mode whose power is under this many times the noise's is not used."""


@dataclass(frozen=True)
class Observation:
    values: Array
    noise: Array
    """Each feature's variance from the sensors' noise."""
    clarity: Array
    """[mode]: its power over the noise's; zero beyond the recording's bandwidth."""
    sound: Array
    """[channel]: whether it was used."""
    temperatures: Array

    @property
    def usable(self) -> Array:
        """Which features mean something."""
        by_channel = np.concatenate([[True], self.sound, self.sound])
        return np.outer(self.clarity >= FAINT, by_channel).ravel()


@dataclass(frozen=True)
class ModeSet:
    frequencies: Array
    shapes: Array
    """[mode, channel], each of unit length."""

    def filters(self, sound: Array) -> Array:
        """Give weights [mode, channel] that pass one mode and cancel those of a like frequency."""
        shapes = self.shapes * sound
        near = abs(np.log(self.frequencies / self.frequencies[:, None])) < 0.4
        others = np.einsum("jk,kc,kd->jcd", near, shapes, shapes) + 0.02 * np.eye(len(sound))
        return np.asarray(np.linalg.solve(others, shapes[..., None])[..., 0])

    def observe(self, spectrum: Spectrum, sound: Array, temperatures: Array) -> Observation:
        floor = spectrum.noise_floor(sound, (1 + 2 * REACH) * self.frequencies.max())
        count, channels = self.shapes.shape
        values, noise = np.zeros((2, count, 1 + 2 * channels))
        clarity = np.zeros(count)
        for j, weights in enumerate(self.filters(sound)):
            expected = self.frequencies[j]
            frequencies, motion = spectrum.band((1 - REACH) * expected, (1 + REACH) * expected)
            mode = motion @ weights
            power, offsets = mode.real**2 + mode.imag**2, frequencies / expected - 1
            if len(offsets) < 4 or offsets[-1] < 0.01 or not power.any():
                continue
            centre = 0.0
            for width in SEARCH:
                weighted = power * np.exp(-0.5 * ((offsets - centre) / width) ** 2)
                centre = weighted @ offsets / weighted.sum()
            window = np.exp(-0.5 * ((offsets - centre) / WINDOW) ** 2)
            # Each channel's own noise is in the filter's output too, and would inflate its ratio.
            own_noise = floor * window.sum() * weights
            clarity[j] = window @ power / max(own_noise @ weights, 1e-12 * window @ power)
            shape = (window * mode.conj()) @ motion - own_noise
            reference = self.shapes[j] * sound
            size = reference @ shape / (reference @ reference)
            values[j] = [np.log1p(centre), *(shape / size).real, *(shape / size).imag]
            noise[j, 1:] = floor / 2 * (window**2 @ power) / abs(size) ** 2
            noise[j, 0] = WINDOW**2 / clarity[j] / window.sum()
        return Observation(values.ravel(), noise.ravel(), clarity, sound, temperatures)

    def scale_directions(self, features: Array) -> Array:
        """Give [direction, feature]: a mode's shape times a complex number, which says nothing."""
        count, channels = self.shapes.shape
        real, imaginary = np.split(features.reshape(count, -1)[:, 1:], 2, axis=1)
        directions = np.zeros((2, count, count, 1 + 2 * channels))
        directions[0, range(count), range(count), 1:] = np.hstack([real, imaginary])
        directions[1, range(count), range(count), 1:] = np.hstack([-imaginary, real])
        return directions.reshape(2 * count, -1)

    @property
    def channel_of(self) -> Array:
        """Each feature's channel, or −1 for a frequency."""
        count, channels = self.shapes.shape
        return np.tile([-1, *range(channels), *range(channels)], count)

    @property
    def is_imaginary(self) -> Array:
        count, channels = self.shapes.shape
        return np.asarray(np.tile(np.arange(1 + 2 * channels) > channels, count))
