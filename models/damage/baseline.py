"""Stored recordings, made ready to learn from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from models.arrays import Array
from models.damage import identification
from models.damage.features import FAINT, ModeSet, Observation
from models.damage.recording import HEALTHY, Recording
from models.damage.spectra import Spectrum, windows

MIN_HEALTHY = 10  # By judgement: fewer are sooner had, and say too little of their scatter.


@dataclass
class Baseline:
    """Labelled recordings whose channels are sound. Unlabelled ones never count."""

    healthy: list[Recording] = field(default_factory=list)
    damaged: list[Recording] = field(default_factory=list)
    excluded: dict[int, str] = field(default_factory=dict)
    """Channels that are faulty in most healthy recordings, and so are never used."""
    skipped: int = 0

    @classmethod
    def of(cls, recordings: Iterable[Recording]) -> Baseline:
        checked = [(each, each.faults()) for each in recordings if each.label]
        among_healthy = [faults for each, faults in checked if each.label == HEALTHY]
        counts = Counter(channel for faults in among_healthy for channel in faults)
        common = {channel for channel, count in counts.items() if count > len(among_healthy) / 2}
        found = (pair for faults in among_healthy for pair in faults.items())
        baseline = cls(excluded={k: f"{why} in the baseline" for k, why in found if k in common})
        typical = np.median([each.duration for each, _ in checked] or [0])
        for recording, faults in checked:
            if set(faults) - common or recording.duration < typical / 2:
                baseline.skipped += 1
            elif recording.label == HEALTHY:
                baseline.healthy.append(recording)
            else:
                baseline.damaged.append(recording)
        return baseline

    @property
    def is_enough(self) -> bool:
        return len(self.healthy) >= MIN_HEALTHY and bool(self.sound.any())

    @property
    def sound(self) -> Array:
        return ~np.isin(np.arange(len(self.healthy[0].signals)), list(self.excluded))

    @property
    def sample_rate(self) -> float:
        return float(np.quantile([each.sample_rate for each in self.healthy], 0.5, method="lower"))

    @property
    def duration(self) -> float:
        return float(np.median([each.duration for each in self.healthy]))

    @property
    def temperatures(self) -> tuple[float, float] | None:
        known = [each.temperature for each in self.healthy if each.temperature is not None]
        return (min(known), max(known)) if known else None

    def _spectrum(self, recording: Recording, duration: float) -> Spectrum:
        return Spectrum.of(windows(recording, duration, self.sound), recording.sample_rate)

    def spectra(self, duration: float) -> list[Spectrum]:
        """Give the spectra of enough healthy recordings to find the modes in."""
        full_band = [each for each in self.healthy if each.sample_rate >= self.sample_rate]
        return [self._spectrum(each, duration) for each in full_band[:: 1 + len(full_band) // 100]]

    def identify(self, model: ModeSet, duration: float) -> tuple[ModeSet, Array]:
        """Give the model's modes as the structure shows them, and their indices.

        A sensor that was reversed or wrongly scaled all along is excluded: damage would show in it
        otherwise than simulated.
        """
        sound = self.sound
        real, shared = identification.near(model, self.spectra(duration), sound)
        drawn = model.shapes[shared]
        gains = (real.shapes * drawn).sum(axis=0) / (drawn**2).sum(axis=0).clip(1e-12)
        telling = sound & ((drawn**2).sum(axis=0) > 0.1 * len(drawn) / len(sound))
        gains /= np.median(gains[telling])
        wrong = np.flatnonzero(telling & ((gains < 1 / 3) | (gains > 3)))
        if not 0 < len(wrong) <= len(sound) / 3:
            return real, shared
        worst = int(wrong[abs(gains[wrong] - 1).argmax()])
        fault = "reversed" if gains[worst] < 0 else "wrongly scaled"
        self.excluded[worst] = f"{fault} in the baseline"
        return self.identify(model, duration)

    def observe(
        self, modes: ModeSet, duration: float
    ) -> tuple[list[Observation], list[tuple[str, Observation]]]:
        """Give the healthy recordings in which every mode shows, and the damaged ones by label."""

        def seen(each: Recording) -> Observation:
            return modes.observe(self._spectrum(each, duration), self.sound, each.temperatures)

        labelled = ((str(each.label), seen(each)) for each in self.damaged)
        return (
            [o for o in map(seen, self.healthy) if o.clarity.min() >= FAINT / 2],
            [(label, o) for label, o in labelled if o.usable.any()],
        )
