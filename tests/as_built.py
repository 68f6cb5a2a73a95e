"""Structures that differ from their drawings as real ones do, and their recordings."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from models.damage.recording import HEALTHY, Recording
from models.description.base import Rectangle
from models.mechanics.dynamics import Condition
from models.mechanics.response import anti_alias
from models.simulation.study import Study
from models.sparse import factorise
from models.structure import Structure
from tests.references import CONCRETE

MATERIAL = CONCRETE | {"thermal_softening": 0.0015}
CLIMATE = {"monthly_mean": [4, 5, 8, 12, 16, 20, 22, 21, 17, 12, 8, 5], "monthly_std": [3] * 12}


def _sensors(accelerometers, thermometers):
    return [
        {"id": f"A{k}", "quantity": "acceleration", "unit": "m/s^2", "noise": 3e-4} | place
        for k, place in enumerate(accelerometers, 1)
    ] + [
        {"id": f"T{k}", "quantity": "temperature", "unit": "degC"} | place
        for k, place in enumerate(thermometers, 1)
    ]


def frame():
    """Three storeys and one bay, under distant earthquakes."""
    floors, columns = [3.2, 6.4, 9.6], [(0, 0.35), (6, 6.35)]
    zones = {
        f"{side}-column-{storey}": {"x": x, "y": [base, base + 0.7]}
        for side, x in zip(["left", "right"], columns, strict=True)
        for storey, base in enumerate([0, 3.2, 6.4], 1)
    }
    zones["first-beam"] = {"x": [0.35, 1.35], "y": [2.65, 3.2]}
    sway = [{"x": 0.17, "y": y - 0.27, "direction": "x"} for y in floors]
    sway += [{"x": x, "y": y - 1.9, "direction": "x"} for x in (0.17, 6.17) for y in floors]
    bounce = [{"x": x, "y": 2.93, "direction": "y"} for x in (1.7, 4.65)]
    return {
        "model": {
            "kind": "plane_stress",
            "members": [{"x": x, "y": [0, 9.6]} for x in columns]
            + [{"x": [0, 6.35], "y": [y - 0.55, y]} for y in floors],
            "thickness": 0.3,
            "material": MATERIAL,
            "supports": [{"y": 0, "support": "clamped"}],
            "damping_ratio": 0.03,
        },
        "damage": {
            "zones": zones,
            "severity": [0.08, 0.3],
            "sample_rate": 40,
            "duration": 30,
            "excitation": {"kind": "earthquake", "magnitude": [4.6, 5.4], "distance_km": [50, 90]},
            "climate": CLIMATE,
        },
        "sensors": _sensors(sway + bounce, [{"x": s["x"], "y": s["y"]} for s in sway[3:]]),
    }


def deck():
    """Two unequal skew spans under traffic."""
    lean = np.tan(np.radians(15))
    zones = {
        f"span-{span}-{name}": {
            "x": [u + (y + 1.7) * lean, u + 3 + (y + 1.7) * lean],
            "y": [y, y + 3.3],
        }
        for span, u in ((1, 5), (2, 24))
        for name, y in (("right", 0), ("middle", 3.35), ("left", 6.7))
    }
    zones["pier"] = {"x": [15.8, 18.8], "y": [3, 7]}
    places = [{"x": u + y * lean, "y": y} for u in (4.5, 11, 21.5, 29) for y in (0.5, 5, 9.5)]
    model = {"kind": "plate", "spans": [16, 18], "width": 10, "skew": 15, "thickness": 0.8}
    return {
        "model": model | {"material": MATERIAL},
        "load": {"kind": "traffic", "lanes": [3, 7]},
        "damage": {
            "zones": zones,
            "severity": [0.1, 0.4],
            "sample_rate": 80,
            "duration": 120,
            "climate": CLIMATE,
        },
        "sensors": _sensors(places, [{"x": 9, "y": 5, "face": face} for face in ("top", "bottom")]),
    }


class AsBuilt:
    """Softer, uneven concrete, other damping, gain errors and, on a deck, stiff bearings."""

    def __init__(self, description, seed=0, *, as_drawn=False, noise=3e-4):
        self.rng, self.noise, flaws = np.random.default_rng(seed), noise, float(not as_drawn)
        model = description["model"]
        if model["kind"] == "plate" and flaws:
            bearings = 0.4 * Structure(model=model).deck.rigidity / model["spans"][0]
            model = model | {"ends": {"rotational_stiffness": bearings}}
        self.structure = Structure(**description | {"model": model})
        self.study, self.zones = Study.of(self.structure), list(self.structure.damage.zones)
        mesh = self.study.mesh(0.7 if model["kind"] == "plane_stress" else 1.3)
        waves = self.rng.normal(0, 8 / np.ptp(mesh.places, axis=0).max(), (2, 40))
        uneven = np.cos(mesh.places @ waves + self.rng.uniform(0, 7, 40)).sum(axis=1) / 20**0.5
        modulus = 1 + flaws * (0.05 * uneven - 0.1)
        self.full = replace(
            mesh, count=self.study.full.count, modulus=modulus, regions=self.study.full.regions
        )
        self.gains = 1 + flaws * self.rng.normal(0, 0.01, (len(self.structure.channels), 1))
        self.damping = self.study.model.damping_ratio * (
            1 + flaws * self.rng.uniform(-0.4, 0.4, self.full.count)
        )

    def _scenarios(self, count):
        return self.study.scenarios(
            count, self.full.heat.sources.shape[1], int(self.rng.integers(100, 10**6))
        )

    def _record(self, full, scenario, region, severity, label, warmer=0):
        modes = full.modes(Condition(scenario.boundary + warmer, region, severity))
        signals = self.gains * self.study.record(modes, self.study.shake(scenario), self.damping)
        noisy = self.rng.normal(signals, self.noise), self.rng.normal(modes.temperatures, 0.1)
        return Recording(noisy[0], self.study.sample_rate, noisy[1], label)

    def recordings(self, label, count, severity=None, warmer=0):
        """With the severity of each."""
        region = None if label == HEALTHY else self.zones.index(label)
        damages = [
            (s, 0 if region is None else severity or s.severities[0])
            for s in self._scenarios(count)
        ]
        return [
            (self._record(self.full, s, region, loss, label, warmer), loss) for s, loss in damages
        ]

    def elsewhere(self, count, severity):
        """Damage in random zone-sized patches, outside every zone, that hold as much modal strain
        energy as the least of the zones."""
        full, zones = self.full, self.full.regions[: len(self.zones)]
        angular, vectors = full.vectors()
        heard = angular < np.pi * self.study.sample_rate
        energy = ((full.strains @ vectors[:, heard] / angular[heard]) ** 2).sum(axis=1)
        least = min(energy[full.inside(zone)].sum() for zone in zones)
        zoned = np.concatenate([full.inside(zone) for zone in zones])
        half, made = np.median([max(np.ptp(z.x), np.ptp(z.y)) for z in zones]) / 2, []
        for scenario in self._scenarios(count):
            while True:
                x, y = self.rng.choice(full.places)
                patch = Rectangle(x=(x - half, x + half), y=(y - half, y + half))
                rows = full.inside(patch)
                if energy[rows].sum() >= least and not np.isin(rows, zoned).any():
                    break
            made.append(self._record(replace(full, regions=(patch,)), scenario, 0, severity, None))
        return made


def time_stepped(study, condition, inputs, substeps):
    """The full-order model's accelerations by Newmark's method, with Rayleigh damping.

    It steps `substeps` times for each sample. Also gives the damping ratio as a function of the
    angular frequency. The inputs must begin at rest.
    """
    full, ratio = study.full, study.model.damping_ratio
    stiffness, mass = full.stiffness(condition), full.mass
    low, high = full.vectors(condition)[0][0], 2 * study.sample_rate
    alpha, beta = 2 * ratio * low * high / (low + high), 2 * ratio / (low + high)
    step = 1 / study.sample_rate / substeps
    solve = factorise((1 + alpha * step / 2) * mass + (beta * step / 2 + step**2 / 4) * stiffness)
    acting = np.flatnonzero(abs(inputs).sum(axis=1))
    spectra, length = np.fft.rfft(csr_array(inputs)[acting].toarray()), inputs.shape[1]
    u, v, a = np.zeros((3, mass.shape[0]))
    # Every input is band-limited, so its value between samples follows from its spectrum.
    delays = np.exp(2j * np.pi * np.fft.rfftfreq(length) / substeps)
    between = np.array([np.fft.irfft(spectra * delays**k, length).T for k in range(substeps)], "f4")
    forces, signals = csr_array(full.inputs[:, acting]), []
    for sample in range(length):
        for k in range(substeps):
            u, v = u + step * v + step**2 / 4 * a, v + step / 2 * a
            a = solve(forces @ between[k, sample] - alpha * (mass @ v) - stiffness @ (u + beta * v))
            u, v = u + step**2 / 4 * a, v + step / 2 * a
            if k == 0:
                signals.append(full.sensors @ a + study.ground * between[0, sample].sum())
    spectra = np.fft.rfft(np.transpose(signals)) * anti_alias(np.fft.rfftfreq(length))
    recorded = np.fft.irfft(spectra, length)[:, : round(study.duration * study.sample_rate)]
    return recorded, lambda angular: (alpha / angular + beta * angular) / 2


FAULTS = {
    "dead": lambda signal: 0 * signal,
    "clipped": lambda signal: signal.clip(-0.4 * signal.max(), 0.4 * signal.max()),
    "reversed": lambda signal: -signal,
    "wrongly scaled": lambda signal: 1.5 * signal,
}


def spoilt(recording, channel, spoil):
    signals = recording.signals.copy()
    signals[channel] = spoil(signals[channel])
    return replace(recording, signals=signals)
