"""Weeks of readings from a bridge that differs from its drawings, with the true fields."""

from dataclasses import replace

import numpy as np

from models.description.loads import Load, Patch
from models.inference.instants import Instants
from models.mechanics.dynamics import Instruments
from models.sparse import factorise
from models.structure import Structure
from models.times import SECOND, to_text
from models.traffic.vehicles import random_traffic
from tests.elements import FiniteElements, Solution
from tests.references import CONCRETE, FIELDS, grid

START, DAY = 1_767_225_600 * SECOND, 86_400 * SECOND
GIRDERS = [
    {"y": y, "bending_stiffness": 5e9, "torsional_stiffness": 1e8, "mass": 900, "height": 1.2}
    for y in (1, 3.5, 6, 8.5)
]


def bridge(*, girders=False):
    """Two unequal skew spans, as a solid slab or as a slab on four girders."""
    model = {"kind": "plate", "spans": [13, 16], "width": 9.5, "skew": -12, "thickness": 0.75}
    model |= {"material": CONCRETE | {"thermal_softening": 0.002}}
    model |= {"thickness": 0.25, "girders": GIRDERS} if girders else {}
    lean = np.tan(np.radians(-12))
    strain = {"quantity": "strain", "unit": "microstrain", "noise": 0.3} | (
        {"depth": 0.8} if girders else {}
    )
    across = (1, 3.5, 6, 8.5) if girders else (1.2, 4.75, 8.3)
    places = [(strain, u, y) for u in (3, 6, 9.5, 17.5, 21.5, 25.5) for y in across]
    places += [
        ({"quantity": "deflection", "unit": "mm", "noise": 0.02}, u, y)
        for u in (6, 22)
        for y in (1, 8.5)
    ]
    sensors = [
        kind | {"id": f"G{k}", "x": u + y * lean, "y": y}
        for k, (kind, u, y) in enumerate(places, 1)
    ]
    sensors += [
        {
            "id": face,
            "quantity": "temperature",
            "face": face,
            "x": 5,
            "y": 4,
            "unit": "degC",
            "noise": 0.1,
        }
        for face in ("top", "bottom")
    ]
    return {"model": model, "load": {"kind": "traffic", "lanes": [2.9, 6.6]}, "sensors": sensors}


class RealBridge:
    """Softer, uneven concrete and stiff bearings; gauges with their own zero, gain, drift and
    response to the mean temperature. `crack` is a place at which 30% of the stiffness is lost."""

    def __init__(self, description, stiffness=0.9, crack=None):
        rng, self.structure = np.random.default_rng(4), Structure(**description)
        drawn, self.gauges = self.structure.deck, self.structure.gauges
        bearings = {"rotational_stiffness": 0.8 * drawn.longitudinal_rigidity / drawn.spans[0]}
        self.plate = Structure(model=description["model"] | {"ends": bearings}).deck
        self.elements = FiniteElements.for_modes(self.plate, 1.5)
        mesh = self.plate.dynamics(Instruments(self.gauges), 1.5)
        waves, phases = rng.normal(0, 0.25, (2, 30)), rng.uniform(0, 7, 30)

        def modulus(points):
            lost = 0 if crack is None else 0.3 * (abs(points - crack).max(axis=1) < 1.5)
            return (
                stiffness
                * (1 + 0.05 * np.cos(points @ waves + phases).sum(axis=1) / 15**0.5)
                * (1 - lost)
            )

        self.modulus, self.points = modulus, grid(drawn, 0.35)
        self.mean_stiffness = modulus(mesh.places).mean()
        self._solve = factorise(replace(mesh, modulus=modulus(mesh.places)).stiffness())
        bowing = mesh.heat.expansion[:, 0] * modulus(mesh.places)
        self.bowed = self._solution(mesh.strains.T @ bowing, drawn.thermal_curvature(1))
        self.noise = np.array([sensor.noise for sensor in self.gauges])
        self.zeros, self.warming, self.drift = (
            rng.normal(0, [[25], [3], [0.05]], (3, len(self.noise))) * self.noise
        )
        self.gains = rng.normal(1, 0.02, len(self.noise))
        loads = [random_traffic(drawn, self.structure.load.lanes, rng) for _ in range(150)]
        self.lorries = [self.under(load) for load in loads]

    def _solution(self, forces, curvature=0):
        """What the gauges read without their errors, and the true fields."""
        shape = self._solve(forces.ravel()).reshape(self.elements.u.at.c.shape[1], -1)
        solution = Solution(self.elements, shape, curvature)
        fields = solution.fields(self.points)
        fields = {
            q: fields[q] * (self.modulus(self.points) if "moment" in q else 1) for q in FIELDS[:3]
        }
        places = np.array([[sensor.x, sensor.y] for sensor in self.gauges])
        depths = np.array([sensor.depth or self.plate.thickness / 2 for sensor in self.gauges])
        is_strain = [sensor.quantity == "strain" for sensor in self.gauges]
        readings = np.where(
            is_strain,
            -1e6 * depths * solution.derivative("xx", places),
            1e3 * solution.derivative("", places),
        )
        return readings, fields

    def under(self, load):
        return self._solution(self.elements.forces(load))

    def rows(self, times, seed, loaded=0.35, responses=None):
        """Readings [instant, sensor] at times in days, and a function for the true fields."""
        rng, count = np.random.default_rng(seed), len(times)
        mean = 12 + 6 * np.sin(times / 2.3) + 3 * np.sin(2 * np.pi * times)
        difference = 0.5 + 3 * np.sin(2 * np.pi * times + 1)
        softening = self.plate.material.softening(mean)
        responses = responses or self.lorries
        which = (
            np.arange(count)
            if responses is not self.lorries
            else rng.integers(len(responses), size=count)
        )
        present = rng.random(count) < loaded
        signal = np.array([r for r, _ in responses])[which] * (present / softening)[
            :, None
        ] + np.outer(difference, self.bowed[0])
        errors = (
            self.zeros
            + np.outer(mean - 15, self.warming)
            + np.outer(np.sin(times / 60) * 60, self.drift)
        )
        faces = mean[:, None] + np.outer(difference, [0.5, -0.5])
        table = np.hstack(
            [rng.normal(self.gains * signal + errors, self.noise), rng.normal(faces, 0.1)]
        )

        def truth(row):
            load, heat = responses[which[row]][1], self.bowed[1]
            factor = {q: softening[row] if "moment" in q else 1 for q in load}
            return {
                q: (present[row] * load[q] / softening[row] + difference[row] * heat[q]) * factor[q]
                for q in load
            }

        return table, truth

    def load_test(self, day):
        """A weighed lorry at twelve places: times in days, loads, and readings."""
        places = self.plate.to_xy(
            np.linspace(3, self.plate.length - 3, 6), np.array(self.structure.load.lanes)
        )
        loads = [
            Load(
                patches=[
                    Patch(x=x + dx, y=y + dy, size=0.8, force=7e4)
                    for dx in (-0.7, 0.7)
                    for dy in (-1, 1)
                ]
            )
            for x, y in places
        ]
        times = day + (0.5 + np.arange(len(loads))) / 144
        return times, loads, self.rows(times, 99, 1, [self.under(load) for load in loads])[0]

    def csv(self, times, table):
        lines = [
            ",".join([stamp(time), *map("{:.4f}".format, row)])
            for time, row in zip(times, table.tolist(), strict=True)
        ]
        ids = [sensor.id for sensor in self.gauges + self.structure.thermometers]
        return "\n".join([",".join(["time", *ids]), *lines]).encode()

    def post_history(self, bridge, first, last, per_day=144, spoil=None):
        times = np.arange(first * per_day, last * per_day) / per_day
        table = self.rows(times, seed=int(first))[0]
        if spoil:
            spoil(times, table)
        for start in range(0, len(times), 50_000):
            bridge.post_csv(self.csv(times[start : start + 50_000], table[start : start + 50_000]))

    def post_load_test(self, bridge, day):
        times, loads, table = self.load_test(day)
        bridge.post_csv(self.csv(times, table))
        known = [
            {"time": stamp(t)} | load.model_dump(exclude_unset=True)
            for t, load in zip(times, loads, strict=True)
        ]
        bridge.call("POST", "/loads", json=known)

    def post_snapshots(self, bridge, day, count=40, spoil=None):
        """Under lorries. Gives their times and true fields."""
        times = day + np.arange(count) / 17
        table, truth = self.rows(times, seed=7, loaded=1)
        if spoil:
            spoil(times, table)
        bridge.post_csv(self.csv(times, table))
        fields = {q: np.array([truth(row)[q] for row in range(count)]) for q in FIELDS[:3]}
        return [stamp(time) for time in times], fields | {"points": self.points}


def stamp(days):
    return to_text(START + round(days * 86_400) * SECOND)


def mill(*, thermometers=False):
    """A plate on three girders over 18 m, with seven gauges."""
    ys = {"A": 1.25, "B": 4.0, "C": 6.75}
    girder = {
        "bending_stiffness": 4.2e9,
        "torsional_stiffness": 1.5e8,
        "mass": 1100,
        "height": 1.25,
    }
    model = {"kind": "plate", "spans": [18], "width": 8, "thickness": 0.25}
    model["material"] = {"youngs_modulus": 35e9, "poisson_ratio": 0.2}
    model["girders"] = [girder | {"y": y} for y in ys.values()]
    gauge = {"quantity": "strain", "depth": 0.85, "unit": "microstrain"}
    sensors = [gauge | {"id": f"{k}{x}", "x": x, "y": y} for k, y in ys.items() for x in (5, 9)]
    sensors.append({"id": "sag", "quantity": "deflection", "x": 9, "y": 4.0, "unit": "mm"})
    sensors += bridge()["sensors"][-2:] if thermometers else []
    load = {"kind": "traffic", "lanes": [2.3, 5.7]}
    return {
        "name": "Mill Lane",
        "timezone": "Europe/London",
        "model": model,
        "load": load,
        "sensors": sensors,
    }


class SimpleSpan:
    """One span on girders by beam theory, through the seasons, with undeclared zeros.

    Each gauge has its own gain, wandering drift and response to the mean temperature, and the
    strain gauges share one too. There are gaps and spikes. Drift is in noises a year.
    """

    def __init__(self, description, seed=0, drift=20):
        self.structure, self._seed, self._drift = Structure(**description), seed, drift
        gauges, plate = self.structure.gauges, self.structure.deck
        self.ids = [sensor.id for sensor in gauges + self.structure.thermometers]
        self._span, self._noise = plate.length, np.array([s.si_noise / s.gain for s in gauges])
        self._x, self._y, self._depth = np.array([[s.x, s.y, s.depth or 0] for s in gauges]).T
        self._y = 2 * self._y / plate.width - 1
        self.bowed = self._read(
            plate.thermal_curvature(1) * -self._x * (self._span - self._x) / 2,
            -plate.thermal_curvature(1),
        )

    def _read(self, deflection, curvature):
        return np.where(self._depth > 0, 1e6 * self._depth * curvature, 1e3 * deflection)

    def sag(self, size):
        """As under a uniform load, with this deflection at midspan."""
        x, span = self._x / self._span, self._span
        return size * self._read(3.2 * (x - 2 * x**3 + x**4), 38.4 * x * (1 - x) / span**2)

    def lorries(self, rng, count):
        waves = np.pi * np.arange(1, 8) / self._span
        sizes = np.sin(np.outer(rng.uniform(0, self._span, count), waves)) * (waves[0] / waves) ** 4
        shapes = np.sin(np.outer(waves, self._x))
        lean = 1 + rng.normal(rng.choice([-0.9, 0.9], count), 0.1)[:, None] * self._y
        readings = self._read(sizes @ shapes, sizes * waves**2 @ shapes)
        return readings * lean * rng.uniform(5e-4, 3e-3, (count, 1))

    def rows(self, days, loaded=0.3):
        """Readings [instant, sensor] at times in days."""
        rng, count, size = np.random.default_rng(self._seed), len(days), len(self._noise)
        zeros, warming, gains = rng.normal([[0], [0], [1]], [[100], [2], [0.02]], (3, size))
        warming = warming * self._noise + rng.normal(0, 5) * (self._depth > 0)
        summer, whole = -np.cos(2 * np.pi * days / 365), days.astype(int)
        cloud, spell = rng.uniform(0.2, 1, 800)[whole], rng.normal(0, 3, 800)
        sun = np.sin(2 * np.pi * (days - 0.3))
        mean = 11 + 11 * summer + 2.5 * sun + np.interp(days / 4, range(800), spell)
        difference = (9 + 6 * summer) * cloud * sun.clip(0) ** 2 - 1 + summer
        steps = rng.standard_t(4, size) / 365 + rng.normal(0, 0.03, (800, size))
        drift = self._drift * self._noise * steps.cumsum(axis=0)[whole]
        signal = self.lorries(rng, count) * (rng.random((count, 1)) < loaded)
        signal = gains * (signal + np.outer(difference, self.bowed))
        errors = zeros * self._noise + drift + np.outer(mean - 15, warming)
        faces = rng.normal(mean[:, None] + np.outer(difference, [0.5, -0.5]), 0.1)
        table = np.hstack([rng.normal(signal + errors, self._noise), faces])[:, : len(self.ids)]
        table[:, :size] += (rng.random((count, size)) < 1e-3) * 2000 * self._noise
        table[(rng.random(800) < 0.05)[whole]] = np.nan
        return table

    def instants(self, days, table):
        read = np.isfinite(table).any(axis=1)
        times = (START + days * DAY).astype(np.int64)
        return Instants(self.ids, times, table)[read]

    def post(self, bridge, days, table):
        instants = self.instants(days, table)
        rows = [
            {"time": to_text(time), "values": instants.row(row)}
            for row, time in enumerate(instants.times.tolist())
        ]
        bridge.call("POST", "/readings", json=rows)
