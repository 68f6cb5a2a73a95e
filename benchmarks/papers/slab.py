"""Al-Adly and Kripakaran's three case studies of a slab, and their study of collocation points."""

import csv
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.papers import slab_report
from benchmarks.papers.common import arguments, quiet
from models.description.loads import Load
from models.inference.estimator import Estimator
from models.mechanics.plate.probes import probes
from models.strong_form.description import Recipe
from models.strong_form.losses import Readings
from models.structure import Structure
from models.training.field import as_drawn
from models.training.strong_form import scales_of, train_deep
from tests.elements import FiniteElements
from tests.references import CASES, navier

MODEL = {
    "kind": "plate",
    "spans": [4],
    "width": 4,
    "thickness": 0.2,
    "sides": "simple",
    "material": {"youngs_modulus": 31.724e9, "poisson_ratio": 0.2},
}
PLATE, PRESSURE, SPRING = Structure(model=MODEL).deck, 9480, {"rotational_stiffness": 8_261_458}
SENSORS = [(2, 2), (1, 1), (3, 1), (1, 3), (3, 3), (2, 1), (2, 3), (1, 2), (3, 2)]
POINTS = np.array([*SENSORS, (2, 3.5), (3.5, 2), (2, 0.5), (0.5, 2)], float)
QUANTITIES = "deflection", "moment_x", "moment_y"
TRAINED_LOADS, TESTED_LOADS = np.linspace(0, 400e3, 54), (150e3, 250e3, 350e3, 450e3, 550e3)


@dataclass(frozen=True)
class Case:
    study: str
    scenario: str
    """SN1 to SN5, or `default`."""
    sensors: int = 9
    data: str = "clean"
    """Or a signal-to-noise ratio, or the name of a row of the published readings."""
    interior: int = 800
    edge: int = 100


@cache
def truth(semi_rigid):
    """Under 1 Pa: Navier's series, or finite elements."""
    if not semi_rigid:
        return navier(PLATE, 1, POINTS)
    plate = Structure(model=MODEL | {"ends": SPRING, "sides": SPRING}).deck
    return FiniteElements(plate, 0.25).solve(Load(pressure=1)).fields(POINTS)


@cache
def default(sensors):
    described = [
        {"id": f"S{k}", "quantity": "deflection", "x": x, "y": y, "unit": "m", "noise": 3e-6}
        for k, (x, y) in enumerate(SENSORS[:sensors], 1)
    ]
    structure = Structure(model=MODEL, load={"kind": "uniform"}, sensors=described)
    return Estimator(as_drawn(structure, quiet)[0], structure)


def measured(case, seed, published):
    """Deflections at the sensors for each pascal. No method is told of the springs."""
    if case.data in published:
        return published[case.data] / PRESSURE
    clean = truth(case.study == "3")["deflection"][: case.sensors]
    if case.data == "clean":
        return clean
    noise = np.sqrt(np.mean(clean**2) / 10 ** (float(case.data.split()[0]) / 10))
    return np.random.default_rng(seed).normal(clean, noise)


def predictor(case, seed, steps, deflections):
    if case.scenario == "default":

        def predict(pressure):
            readings = {f"S{k}": pressure * w for k, w in enumerate(deflections, 1)}
            # In the second study the readings are from other loads than the one asked about.
            given = {} if case.study == "2" else readings
            fields = default(case.sensors).estimate(
                POINTS, QUANTITIES, given, Load(pressure=pressure)
            )
            return [fields.fields[quantity][0] for quantity in QUANTITIES]

        return predict
    loads = TRAINED_LOADS if case.study == "2" else np.array([PRESSURE], float)
    where = probes(PLATE, "deflection", np.tile(POINTS[: case.sensors], (len(loads), 1)))
    readings = Readings(where, loads.repeat(case.sensors), np.outer(loads, deflections).ravel())
    sizes = {"interior_points": case.interior, "edge_points": case.edge}
    recipe = Recipe(
        scenario=case.scenario, steps=steps * (4 if case.study == "2" else 1), seed=seed, **sizes
    )
    network = train_deep(scales_of(PLATE, recipe, loads), recipe, readings, quiet)[0]
    return lambda pressure: [network(probes(PLATE, q, POINTS), pressure) for q in QUANTITIES]


def run(case, seeds, steps, published):
    """A row for each seed, load and quantity. The paper's metrics are over its 13 points.

    From the published readings, deflections are judged against its own clean ones, at the sensors.
    """
    rows = []
    is_random = case.scenario != "default" or (case.data != "clean" and case.data not in published)
    for seed in range(seeds if is_random else 1):
        predict = predictor(case, seed, steps, measured(case, seed, published))
        for pressure in TESTED_LOADS if case.study == "2" else [PRESSURE]:
            for quantity, values in zip(QUANTITIES, predict(pressure), strict=True):
                exact = pressure * truth(case.study == "3")[quantity]
                if case.data in published and quantity == "deflection":
                    clean = "study 1" if case.study == "1" else "study 3 clean"
                    values, exact = values[: len(SENSORS)], published[clean]
                rmse = np.sqrt(np.mean((values - exact) ** 2))
                metrics = {
                    "RMSE": rmse * (1e3 if quantity == "deflection" else 1),
                    "CV": 100 * rmse / exact.mean(),
                    "NMBE": 100 * (values - exact).sum() / exact.sum(),
                }
                rows.append(
                    vars(case)
                    | {"seed": seed, "load": pressure / 1e3, "quantity": quantity}
                    | metrics
                )
    return rows


def cases(full, published):
    every, methods = ["SN1", "SN2", "SN3", "SN4", "SN5", "default"], ["SN4", "SN5", "default"]
    found = [Case("1", s, n) for s in every for n in (0, 1, 5, 9) if (s, n) != ("SN1", 0)]
    found += [Case("2", s, n) for s in ("SN4", "default") for n in (1, 5, 9)]
    noises = ["10 dB", "20 dB", "30 dB", "40 dB", "clean"] if full else ["10 dB", "40 dB", "clean"]
    found += [Case("3", s, data=noise) for s in methods for noise in noises]
    rows = [name for name in published if name.removeprefix("study 3 ") in [*noises, "study 1"]]
    found += [Case(name[6], s, data=name) for s in methods for name in rows]
    interior, edge = (range(400, 1001, 100), range(60, 101, 10)) if full else ((400, 800), (100,))
    found += [Case("collocation", "SN5", interior=n, edge=50) for n in interior]
    return found + [Case("collocation", "SN5", edge=n) for n in edge]


def save(rows, path):
    """After every case, so that a run which is cut short keeps what it has."""
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def main():
    parser = arguments("slab", __doc__)
    parser.add_argument("--seeds", type=int, help="default: 2, or 3 with --full; the paper has 10")
    parser.add_argument("--steps", type=int, help="default: 300, or 1,500 with --full")
    parser.add_argument("--published", type=Path, default=CASES / "slab" / "published.csv")
    given, published = parser.parse_args(), {}
    if given.published.exists():
        with given.published.open() as file:
            published = {
                name: np.array(row, float) / 1e3 for name, *row in list(csv.reader(file))[1:]
            }
    else:
        print(f"{given.published} is absent, so the published readings are left out.")
    seeds, steps = (
        given.seeds or (3 if given.full else 2),
        given.steps or (1500 if given.full else 300),
    )
    os.environ |= {"TF_NUM_INTRAOP_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    todo, rows = cases(given.full, published), []
    given.output.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(min(os.cpu_count(), 8), get_context("spawn")) as pool:
        futures = [pool.submit(run, case, seeds, steps, published) for case in todo]
        for done, future in enumerate(futures, 1):
            rows += future.result()
            save(rows, given.output / "runs.csv")
            print(f"{done} of {len(todo)} cases", end="\r", flush=True)
    slab_report.write(
        rows, given.output, f"{seeds} seeds of {steps} steps; {4 * steps} in the second study"
    )


if __name__ == "__main__":
    main()
