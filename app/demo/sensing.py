"""The virtual-sensing scene: fields under unknown lorries, beside the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.cli.client import Client
from app.cli.display import progress_bar, show_table
from models.arrays import Array
from models.description.loads import Load, TrafficLoad
from models.mechanics.plate.description import Plate
from models.mechanics.plate.elements import FiniteElements
from models.simulation.readings import simulate_readings
from models.structure import Structure
from models.traffic.vehicles import random_traffic

INSTANTS = 40  # By judgement: a steady median error, against the demo's length.
GRID = 101, 21  # Points along and across. By judgement: enough for a smooth picture.
SHOWN = {"deflection": (1e3, "mm"), "moment_x": (1e-3, "kN·m/m"), "moment_y": (1e-3, "kN·m/m")}
"""The factor from SI and the unit in which each quantity is shown."""


@dataclass(frozen=True)
class Snapshot:
    load: Load
    points: Array
    truth: dict[str, Array]
    answer: Any

    def shown(self, quantity: str) -> Array:
        """Give truth, estimate and standard deviation in the unit of `SHOWN`."""
        field = self.answer["fields"][quantity]
        rows = self.truth[quantity], field["value"], field["std"]
        return np.asarray(np.multiply(rows, SHOWN[quantity][0]))

    def error(self, quantity: str) -> float:
        truth, estimate, _ = self.shown(quantity)
        return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def compare(client: Client, structure_id: str, structure: Structure) -> list[Snapshot]:
    """The service is told the readings alone, never the load."""
    assert isinstance(structure.load, TrafficLoad)
    plate, rng = structure.deck, np.random.default_rng(2)
    assert isinstance(plate, Plate)
    elements, snapshots = FiniteElements(plate, 0.4), []
    points = plate.to_xy(
        np.linspace(0, plate.length, GRID[0]), np.linspace(0, plate.width, GRID[1])
    )
    with progress_bar() as bar:
        for _ in bar.track(range(INSTANTS), description="asking for fields"):
            solution = elements.solve(load := random_traffic(plate, structure.load.lanes, rng))
            question = {
                "points": points.tolist(),
                "quantities": list(SHOWN),
                "readings": simulate_readings(structure, solution, rng),
            }
            answer = client.call("POST", f"/structures/{structure_id}/field", json=question)
            snapshots.append(Snapshot(load, points, solution.fields(points), answer))
    return snapshots


def typical(snapshots: list[Snapshot]) -> Snapshot:
    """Pick the one with the median error in moment_x."""
    return sorted(snapshots, key=lambda each: each.error("moment_x"))[len(snapshots) // 2]


def show_comparison(snapshots: list[Snapshot]) -> None:
    peaks, overall, snapshot = [], [], typical(snapshots)
    for quantity, (_, unit) in SHOWN.items():
        truth, estimate, std = snapshot.shown(quantity)
        for name, k in (("highest", truth.argmax()), ("lowest", truth.argmin())):
            place = "{:.1f}, {:.1f}".format(*snapshot.points[k])
            band = f"{estimate[k]:.2f} ± {1.96 * std[k]:.2f}"
            peaks.append([f"{name} {quantity}", place, f"{truth[k]:.2f}", band, unit])
        truth, estimate, std = np.hstack([each.shown(quantity) for each in snapshots])
        covered = np.mean(abs(estimate - truth) <= 1.96 * std)
        error = np.median([each.error(quantity) for each in snapshots])
        overall.append([quantity, f"{error:.1%}", f"{covered:.1%}"])
    show_table(["", "x, y (m)", "truth", "estimate (95% band)", ""], peaks, "A typical instant")
    title = f"All {len(snapshots)} instants, {len(snapshot.points):,} points each"
    show_table(["", "median error", "truth inside the 95% band"], overall, title)
