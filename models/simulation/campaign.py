"""The simulations of one `damage` job, cut into parts that any worker can run."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from models.damage.features import ModeSet, Observation
from models.damage.recording import Recording
from models.damage.spectra import Spectrum
from models.mechanics.dynamics import Condition, Dynamics
from models.mechanics.reduction import Reduced
from models.simulation.study import Scenario, Study

DAMPING_SPREAD = 0.25  # Of its logarithm, for each mode. By judgement: it is never known well.
HEALTHY_REGION = -1
Kind = Literal["features", "signals", "full_order"]


@dataclass(frozen=True)
class Run:
    region: int
    severity: float
    observation: Observation | None = None
    recording: Recording | None = None


@dataclass(frozen=True)
class Part:
    kind: Kind
    first: int
    count: int
    total: int
    """Scenarios of this kind, which together form one Latin hypercube."""


def parts_of(kind: Kind, total: int, size: int) -> list[Part]:
    return [Part(kind, first, min(size, total - first), total) for first in range(0, total, size)]


def simulate(
    study: Study,
    model: Dynamics,
    scenario: Scenario,
    damages: list[tuple[int, float]],
    *,
    noisy: bool,
) -> list[Recording]:
    """Simulate the same weather, shaking and damping, once for each (region, severity)."""
    inputs, rng = study.shake(scenario), np.random.default_rng([scenario.seed, 1])
    damping = study.model.damping_ratio * np.exp(rng.normal(0, DAMPING_SPREAD, 200))
    noise = np.array([[s.si_noise if noisy and s.noise else 0] for s in study.structure.channels])
    recordings = []
    for region, severity in damages:
        modes = model.modes(Condition(scenario.boundary, None if region < 0 else region, severity))
        signals = study.record(modes, inputs, damping[: len(modes.angular)])
        if noise.any():
            signals = rng.normal(signals, noise)
        recordings.append(Recording(signals, study.sample_rate, modes.temperatures))
    return recordings


@dataclass(frozen=True)
class Campaign:
    study: Study
    reduced: Reduced
    modes: ModeSet
    parts: list[Part]

    def observe(self, recording: Recording) -> Observation:
        spectrum = Spectrum.of(recording.signals[None], recording.sample_rate)
        sound = np.ones(len(recording.signals), bool)
        return self.modes.observe(spectrum, sound, recording.temperatures)

    def _features(self, index: int, scenario: Scenario) -> list[Run]:
        """Simulate it healthy, then three zones and one region elsewhere to compare with it."""
        zones = len(self.study.damage.zones)
        patches = len(self.reduced.regions) - zones
        regions = [(3 * index + k) % zones for k in range(3)]
        regions += [zones + index % patches] if patches else []
        damages = [(HEALTHY_REGION, 0.0), *zip(regions, scenario.severities.tolist(), strict=False)]
        recordings = simulate(self.study, self.reduced, scenario, damages, noisy=False)
        return [
            Run(*damage, self.observe(each))
            for damage, each in zip(damages, recordings, strict=True)
        ]

    def _recording(self, index: int, scenario: Scenario, model: Dynamics) -> Run:
        region = index % (len(self.study.damage.zones) + 1) - 1
        damage = region, 0.0 if region < 0 else float(scenario.severities[0])
        [recording] = simulate(self.study, model, scenario, [damage], noisy=True)
        compact = replace(recording, signals=recording.signals.astype(np.float32))
        return Run(*damage, recording=compact)

    def run(self, number: int) -> list[Run]:
        part = self.parts[number]
        seed = 10 + get_args(Kind).index(part.kind)
        scenarios = self.study.scenarios(part.total, self.reduced.thermal.shape[1], seed)
        chosen = list(enumerate(scenarios))[part.first : part.first + part.count]
        if part.kind == "features":
            return [run for each in chosen for run in self._features(*each)]
        model = self.reduced if part.kind == "signals" else self.study.full
        return [self._recording(*each, model) for each in chosen]
