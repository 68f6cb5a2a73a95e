"""Sensor signals by modal superposition in the frequency domain, exact for a band-limited input.

Y(ω) = [Σ φₖ·pₖ / (ωₖ² − ω² + 2i·ζ·ωₖ·ω) + residual]·F(ω)
"""

import numpy as np
from scipy import fft

from models.arrays import Array, Tensor
from models.mechanics.dynamics import Modes

PASSBAND = 0.9  # Of half the sample rate: where a logger's filter rolls off, by judgement.


def anti_alias(frequencies: Array) -> Array:
    """Give the filter's gain, for frequencies as fractions of the sample rate."""
    fade = np.clip((2 * frequencies - PASSBAND) / (1 - PASSBAND), 0, 1)
    return np.asarray(np.cos(np.pi / 2 * fade) ** 2)


def respond(
    modes: Modes,
    damping: Array | float,
    inputs: Tensor,
    sample_rate: float,
    ground: Array,
    *,
    accelerations: bool = True,
) -> Array:
    """Give signals [channel, time] for `inputs` [input, time], which are taken as periodic.

    `ground` is how much of the ground's acceleration each channel feels directly. Accelerations
    are absolute, and displacements are relative to the ground.
    """
    length = inputs.shape[1]
    omega = 2 * np.pi * fft.rfftfreq(length, 1 / sample_rate)
    natural = modes.angular[:, None]
    stiffness = natural**2 - omega**2 + 2j * np.reshape(damping, (-1, 1)) * natural * omega
    motion = fft.rfft(modes.loads @ inputs) / stiffness
    spectra = (modes.shapes @ np.ascontiguousarray(motion).view(float)).view(complex)
    spectra += fft.rfft(modes.residual @ inputs)
    if accelerations:
        spectra *= -(omega**2)
        if ground.any():
            spectra += np.outer(ground, fft.rfft(np.ones(1) @ inputs))
    signals = fft.irfft(spectra * anti_alias(fft.rfftfreq(length)), length)
    return np.asarray(signals if accelerations else signals + modes.offsets[:, None])
