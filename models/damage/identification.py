"""Find the modes in healthy recordings, near those of a model or with no model at all.

They are peaks of the cross-spectral matrix `G(f) = mean Re(Y·Yᴴ)`: of `wᵀ·G·w` for a model's
modal filter `w`, or else of its eigenvalues, which is frequency-domain decomposition.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from models.arrays import Array
from models.damage.features import ModeSet
from models.damage.spectra import Spectrum
from models.errors import ModelError

# By judgement: more modes and a finer, wider search tell more, at more cost and more mismatches.
MAX_MODES = 12
MAX_FEATURES = 1200
STEP = 0.005
"""Of the logarithmic frequency grid."""
RESONANCE = {"prominence": 0.7, "wlen": 61}
"""A peak counts if the power halves within 15% of its frequency on both sides: ln 2, 30 steps."""
SEARCH = 0.3
"""How far, as a logarithm, a real frequency may lie from the model's."""


def _cross_spectra(spectra: Sequence[Spectrum]) -> tuple[Array, Array]:
    """Give frequencies, and the mean cross-spectral matrix at each. All recordings count alike."""
    first = spectra[0].frequencies
    top = min(spectrum.frequencies[-1] for spectrum in spectra)
    logs = np.arange(np.log(max(20 * first[0], top / 500)), np.log(top), STEP)
    channels = spectra[0].values.shape[1]
    sums, counts = np.zeros((len(logs), channels, channels)), np.zeros(len(logs))
    for spectrum in spectra:
        frequencies, values = spectrum.band(np.exp(logs[0]), top)
        steps = (np.log(frequencies) - logs[0]) / STEP
        cells, starts = np.unique(steps.astype(int), return_index=True)
        products = (values[:, :, None] * values[:, None].conj()).real
        sums[cells] += np.add.reduceat(products, starts) / np.mean(abs(values) ** 2)
        counts[cells] += np.diff(starts, append=len(values))
    sums, counts = (gaussian_filter1d(each, 2.5, axis=0) for each in (sums, counts))
    return np.exp(logs + STEP / 2), sums / counts[:, None, None].clip(1e-9)


def _clear(modes: ModeSet, spectra: Sequence[Spectrum], sound: Array) -> tuple[ModeSet, Array]:
    """Give the typical frequencies and shapes of the modes that show well, and their indices."""
    seen = [modes.observe(spectrum, sound, np.empty(0)) for spectrum in spectra]
    typical = np.median([each.values for each in seen], axis=0).reshape(len(modes.shapes), -1)
    shapes = typical[:, 1 : 1 + len(sound)] * sound
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True).clip(1e-12)
    clarity = np.median([each.clarity for each in seen], axis=0)
    limit = max(min(MAX_MODES, MAX_FEATURES // (1 + 2 * len(sound))), 1)
    kept = np.flatnonzero(clarity > 8)[:limit]
    if not kept.size:
        raise ModelError("no mode stands clear of the noise in the healthy recordings")
    return ModeSet(modes.frequencies[kept] * np.exp(typical[kept, 0]), shapes[kept]), kept


def near(model: ModeSet, spectra: Sequence[Spectrum], sound: Array) -> tuple[ModeSet, Array]:
    """Find the model's modes that the recordings show, as they show them, and their indices."""
    frequencies, matrices = _cross_spectra(spectra)
    filters = model.filters(sound)
    powers = np.log(np.einsum("jc,fcd,jd->jf", filters, matrices, filters).clip(1e-300))
    found = {}
    for j, power in enumerate(powers):
        peaks = find_peaks(power, prominence=0.7)[0]
        distances = np.log(frequencies[peaks] / model.frequencies[j])
        if (abs(distances) < SEARCH).any():
            score = np.where(abs(distances) < SEARCH, power[peaks] - 20 * distances**2, -np.inf)
            found[j] = frequencies[peaks[score.argmax()]]
    if not found:
        raise ModelError(
            "the recordings show no mode near the model's, the first of which is at "
            f"{model.frequencies[0]:.3g} Hz; check the description and the sensors"
        )
    indices, peaks = np.array([*found]), np.array([*found.values()])
    modes, kept = _clear(ModeSet(peaks, model.shapes[indices]), spectra, sound)
    return modes, indices[kept]


def frequency_domain_decomposition(spectra: Sequence[Spectrum], sound: Array) -> ModeSet:
    """Find the peaks of the cross-spectral matrix's first two singular values, with vectors."""
    frequencies, matrices = _cross_spectra(spectra)
    powers, vectors = np.linalg.eigh(matrices * np.outer(sound, sound))
    peaks = find_peaks(np.log(powers[:, -1].clip(1e-300)), **RESONANCE)[0]
    if not peaks.size:
        raise ModelError("the healthy recordings show no resonance")
    found = [(frequencies[peak], vectors[peak, :, -1]) for peak in peaks]
    # A mode hidden under a stronger neighbour shows as a peak of the second value.
    for peak in find_peaks(np.log(powers[:, -2:][:, 0].clip(1e-300)), **RESONANCE)[0]:
        known = [shape for f, shape in found if abs(np.log(f / frequencies[peak])) < 0.1]
        pair = vectors[peak, :, -2:]
        if len(known) == 1 and len(sound) > 2 and powers[peak, -2] > 0.1 * powers[peak, -1]:
            other = pair[:, abs(known[0] @ pair).argmin()]
            found.append((frequencies[peak], other))
    found.sort(key=lambda mode: mode[0])
    return _clear(ModeSet(*map(np.array, zip(*found, strict=True))), spectra, sound)[0]
