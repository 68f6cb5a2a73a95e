"""Closed forms, example structures and the shared cases, for the tests and the benchmarks."""

import csv
import json
from pathlib import Path

import numpy as np

CASES = Path(__file__).parents[2] / "shared" / "cases"
FIELDS = ["deflection", "moment_x", "moment_y", "moment_xy"]
CONCRETE = {"youngs_modulus": 33e9, "poisson_ratio": 0.2, "density": 2500}


def case(name):
    return json.loads((CASES / name / "structure.json").read_text())


def case_rows(path):
    """A shared CSV file as {time: {sensor: value}}."""
    with (CASES / path).open() as file:
        return {
            row.pop("time"): {name: float(value) for name, value in row.items()}
            for row in csv.DictReader(file)
        }


def plate(**changes):
    model = {"kind": "plate", "spans": [5], "width": 4, "thickness": 0.2, "material": CONCRETE}
    return model | changes


def slab(**changes):
    """Simply supported all round, with nine deflection sensors and two thermometers."""
    model = plate(**{"sides": "simple"} | changes)
    places = [
        (model["spans"][0] * i / 4, model["width"] * j / 4) for i in (1, 2, 3) for j in (1, 2, 3)
    ]
    sensors = [
        {"id": f"D{k}", "quantity": "deflection", "x": x, "y": y, "unit": "mm", "noise": 0.003}
        for k, (x, y) in enumerate(places, 1)
    ] + [
        {"id": f"T{k}", "quantity": "temperature", "face": face, "x": 1, "y": 1, "unit": "degC"}
        for k, face in enumerate(["top", "bottom"], 1)
    ]
    return {"model": model, "load": {"kind": "uniform"}, "sensors": sensors}


def grid(plate, margin=0.0, along=41, across=15):
    u = np.linspace(margin, plate.length - margin, along)
    return plate.to_xy(u, np.linspace(margin, plate.width - margin, across))


def relative_error(value, truth, axis=None):
    return np.linalg.norm(np.subtract(value, truth), axis=axis) / np.linalg.norm(truth, axis=axis)


def navier(plate, pressure, points, terms=1000):
    """The double sine series for a simply supported rectangle under a uniform pressure."""
    odd = np.arange(1, 2 * terms, 2)
    m, n = odd * np.pi / plate.length, odd * np.pi / plate.width
    load = 16 * pressure / np.pi**2 / np.outer(odd, odd)
    w = load / plate.rigidity / np.add.outer(m**2, n**2) ** 2

    def series(amplitudes, wave=np.sin):
        along, across = wave(np.outer(points[:, 0], m)), wave(np.outer(points[:, 1], n))
        return (along @ amplitudes * across).sum(axis=1)

    d, nu = plate.rigidity, plate.material.poisson_ratio
    return {
        "deflection": series(w),
        "moment_x": d * series(w * np.add.outer(m**2, nu * n**2)),
        "moment_y": d * series(w * np.add.outer(nu * m**2, n**2)),
        "moment_xy": -d * (1 - nu) * series(w * np.outer(m, n), np.cos),
    }
