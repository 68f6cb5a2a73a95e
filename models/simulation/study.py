"""Everything that simulating one structure needs, from its description alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy import fft
from scipy.special import ndtri
from scipy.stats import qmc

from models.arrays import Array, Tensor
from models.description.base import EVERYWHERE, Rectangle
from models.description.damage import Climate, Damage, Earthquake, Vibration, Zone
from models.description.loads import TrafficLoad
from models.errors import ModelError
from models.mechanics.dynamics import Condition, FullOrder, Instruments, Modes
from models.mechanics.geometry import Geometry, Superstructure
from models.mechanics.reduction import Reduced, reduce
from models.mechanics.response import respond
from models.progress import Progress
from models.reports import ReductionReport
from models.simulation import excitation
from models.structure import Structure

# °C. By judgement a central European year, for a structure that declares no climate.
TEMPERATE = Climate(monthly_mean=(2, 3, 7, 11, 15, 19, 21, 20, 16, 11, 6, 3), monthly_std=(4,) * 12)
# Zone-sized regions outside every zone, which stand for damage where nobody expected it. By
# judgement: cover against full-order solves.
PATCHES = 48
# By judgement: these bound a simulation's time and memory.
MAX_MODES = 80
MAX_SAMPLES = 200_000


@dataclass(frozen=True)
class Scenario:
    """One point of the Latin hypercube."""

    boundary: Array
    source: Array
    """Three fractions for the excitation."""
    severities: Array
    seed: int


@dataclass(frozen=True)
class Study:
    structure: Structure
    given_rate: float | None = None
    given_duration: float | None = None

    @classmethod
    def of(
        cls, structure: Structure, rate: float | None = None, duration: float | None = None
    ) -> Self:
        """Plan recordings as described, unless the real ones are slower or shorter."""
        damage = structure.damage or Damage()
        rate = min(filter(None, (rate, damage.sample_rate)), default=None)
        duration = min(filter(None, (duration, damage.duration)), default=None)
        return cls(structure, rate, duration)

    @property
    def damage(self) -> Damage:
        return self.structure.damage or Damage()

    @property
    def climate(self) -> Climate:
        return self.damage.climate or TEMPERATE

    @property
    def model(self) -> Geometry:
        assert self.structure.model is not None
        return self.structure.model

    @property
    def source(self) -> Earthquake | Vibration:
        has_traffic = self.structure.has_fields and isinstance(self.structure.load, TrafficLoad)
        return self.damage.excitation or Vibration(kind="traffic" if has_traffic else "ambient")

    @cached_property
    def roadway(self) -> excitation.Roadway | None:
        if not isinstance(self.model, Superstructure) or isinstance(self.source, Earthquake):
            return None
        load, width = self.structure.load, self.model.width
        lanes = load.lanes if isinstance(load, TrafficLoad) else (0.25 * width, 0.75 * width)
        return excitation.Roadway(self.model, lanes)

    @property
    def zones(self) -> list[Zone]:
        return [*map(self.model.narrowed, self.damage.zones.values())]

    def mesh(self, fineness: float = 1) -> FullOrder:
        sensors = self.structure.channels, self.structure.thermometers
        stations = self.roadway.stations if self.roadway else None
        return self.model.dynamics(Instruments(*sensors, stations, self.zones), fineness)

    @cached_property
    def _survey(self) -> tuple[FullOrder, Array, Array]:
        """The mesh and its lowest frequencies in Hz: all, and those that are no sway."""
        mesh = self.mesh()
        count = min(MAX_MODES, mesh.mass.shape[0] // 2)
        angular, vectors = mesh.vectors(count=count)
        return mesh, angular / (2 * np.pi), angular[mesh.are_upright(vectors)] / (2 * np.pi)

    @property
    def sample_rate(self) -> float:
        return self.given_rate or float(np.ceil(2.6 * self._survey[2][:6][-1]))

    @property
    def duration(self) -> float:
        return self.given_duration or float(np.ceil(600 / self._survey[2][0]))

    @cached_property
    def full(self) -> FullOrder:
        mesh, frequencies, upright = self._survey
        if upright[0] > 0.4 * self.sample_rate:
            raise ModelError(
                f"the first mode is at {upright[0]:.3g} Hz, which sampling at "
                f"{self.sample_rate:g} Hz cannot show"
            )
        # Modes of a like frequency swap places under damage, so the list ends at a wide gap.
        least = min(max(int((frequencies < self.sample_rate).sum()), 8), len(frequencies) - 6)
        count = least + int(np.diff(np.log(frequencies[least - 1 : least + 5])).argmax())
        zones = self.zones
        for name, zone in zip(self.damage.zones, zones, strict=True):
            if not mesh.inside(zone).size:
                raise ModelError(
                    f"damage zone {name!r} does not overlap the structure, or is too small for its "
                    "mesh"
                )
        return replace(mesh, count=count, regions=(*zones, *_patches(mesh, zones)))

    @cached_property
    def times(self) -> Array:
        """The times outlast a recording, so that the response dies before the FFT wraps it."""
        samples = round(self.duration * self.sample_rate)
        if not 64 <= samples <= MAX_SAMPLES:
            raise ModelError(f"duration × sample_rate is {samples}; it must be 64 to {MAX_SAMPLES}")
        margin = 2 if isinstance(self.source, Earthquake) else 1.05
        return np.arange(fft.next_fast_len(int(margin * samples), real=True)) / self.sample_rate

    def scenarios(self, count: int, controls: int, seed: int) -> list[Scenario]:
        climate, (low, high) = self.climate, self.damage.severity
        cube = qmc.LatinHypercube(1 + controls + 3 + 4, rng=seed).random(count)
        month = (12 * cube[:, :1]).astype(int)
        weather = ndtri(cube[:, 1 : 1 + controls]) * np.take(climate.monthly_std, month)
        boundaries = np.take(climate.monthly_mean, month) + weather
        return [
            Scenario(boundary, row[-7:-4], low + (high - low) * row[-4:], seed * 1_000_000 + index)
            for index, (boundary, row) in enumerate(zip(boundaries, cube, strict=True))
        ]

    def shake(self, scenario: Scenario) -> Tensor:
        """Give the inputs [input, time]."""
        rng, source = np.random.default_rng(scenario.seed), self.source
        if isinstance(source, Earthquake):
            motion = excitation.ground_motion(source, scenario.source, self.times, rng)
            quiet = np.clip(4 * (1.25 - self.times / self.duration), 0, 1)
            return (motion * quiet)[None]
        if self.roadway is None:
            return excitation.ambient(1, self.times, rng, size=1e-3)
        if source.kind == "traffic":
            return self.roadway.traffic(self.times, rng)
        return excitation.ambient(len(self.roadway.stations), self.times, rng, size=200)

    @cached_property
    def ground(self) -> Array:
        """How much of the input each channel feels directly, as the ground's acceleration."""
        return np.array(
            [not self.roadway and s.direction != "y" for s in self.structure.channels], float
        )

    def record(self, modes: Modes, inputs: Tensor, damping: Array | float | None = None) -> Array:
        """Give noise-free signals [channel, time]."""
        channels = self.structure.channels
        signals = respond(
            modes,
            self.model.damping_ratio if damping is None else damping,
            inputs,
            self.sample_rate,
            self.ground,
            accelerations=channels[0].quantity == "acceleration",
        )
        return signals[:, : round(self.duration * self.sample_rate)]

    def reduced(self, progress: Progress) -> tuple[Reduced, ReductionReport]:
        full, zones = self.full, len(self.damage.zones)
        controls, (low, high) = full.heat.sources.shape[1], self.damage.severity
        weather = self.scenarios(zones * 3 + PATCHES + 2 * controls + 8, controls, seed=1)
        damages: list[tuple[int | None, float]] = [(None, 0.0)] * 4
        damages += product(range(zones), ((low + high) / 2, high))
        damages += [(patch, high) for patch in range(zones, len(full.regions), 3)]
        boundaries = np.array([each.boundary for each in weather])
        built = [Condition(b, *damage) for b, damage in zip(boundaries, damages, strict=False)]
        checks = self.scenarios(min(zones, 11) + 1, controls, seed=2)
        regions = [None, *np.linspace(0, zones - 1, len(checks) - 1).round().astype(int)]
        unseen = [
            Condition(c.boundary, r, c.severities[0]) for c, r in zip(checks, regions, strict=True)
        ]
        inputs = self.shake(checks[0])
        return reduce(
            full,
            boundaries,
            built,
            unseen,
            lambda modes: self.record(replace(modes, offsets=0 * modes.offsets), inputs),
            np.pi * self.sample_rate,
            progress,
        )


def _patches(mesh: FullOrder, zones: list[Zone]) -> list[Rectangle]:
    """Place squares of a typical zone's length, as far as can be from the zones and each other."""
    places = np.unique(mesh.places, axis=0)
    across = [np.ptp(places[:, 1] if zone.y == EVERYWHERE else zone.y) for zone in zones]
    half = np.median(np.maximum([np.ptp(zone.x) for zone in zones], across)) / 2
    boxes = np.array([[zone.x, zone.y] for zone in zones])
    outside = np.maximum(boxes[..., 0] - places[:, None], places[:, None] - boxes[..., 1])
    room = outside.max(axis=2).min(axis=1) - half
    spacing = np.where(room >= 0, room + 2 * half, 0)
    patches: list[Rectangle] = []
    while len(patches) < PATCHES and spacing.max() > half / 2:
        x, y = centre = places[spacing.argmax()]
        patches.append(Rectangle(x=(x - half, x + half), y=(y - half, y + half)))
        spacing = np.minimum(spacing, np.linalg.norm(places - centre, axis=1))
    return patches
