"""The trained Keras classifiers' forward passes, in NumPy, for the API."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from models.arrays import Array

Layer = tuple[Array, Array]
"""Kernel and bias."""


@dataclass(frozen=True)
class Scorer:
    """One small dense network that scores every hypothesis from its row of the evidence."""

    layers: tuple[Layer, ...]

    def __call__(self, summary: Array) -> Array:
        for kernel, bias in self.layers[:-1]:
            summary = np.tanh(summary @ kernel + bias)
        return np.asarray(softmax((summary @ self.layers[-1][0])[..., 0].astype(float), axis=-1))


def standardised(signals: Array, shares: Array) -> Array:
    """Turn […, channel, time] into […, time, channel], each of order one however hard it shook."""
    signals = signals - signals.mean(axis=-1, keepdims=True)
    loudness = np.sqrt((signals**2).mean(axis=(-2, -1), keepdims=True))
    return np.asarray((signals / loudness / shares[:, None]).swapaxes(-2, -1), np.float32)


def standardised_temperatures(temperatures: Array) -> Array:
    return np.asarray(np.nan_to_num((temperatures - 15) / 10), np.float32)


@dataclass(frozen=True)
class Convolutional:
    """The fully convolutional network, with batch normalisation folded into its kernels."""

    shares: Array
    convolutions: tuple[Layer, ...]
    dense: Layer

    def __call__(self, signals: Array, temperatures: Array) -> Array:
        maps = standardised(signals, self.shares)
        for kernel, bias in self.convolutions:
            taps = np.lib.stride_tricks.sliding_window_view(maps, len(kernel), axis=0)
            maps = np.maximum(np.tensordot(taps, kernel, ([2, 1], [0, 1])) + bias, 0)
        pooled = np.concatenate([maps.mean(axis=0), standardised_temperatures(temperatures)])
        return np.asarray(softmax((pooled @ self.dense[0] + self.dense[1]).astype(float)))
