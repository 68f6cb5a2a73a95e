"""The virtual-sensing scene: fields under unknown lorries, beside the truth."""

from dataclasses import dataclass

import numpy as np

from app.cli.client import Client
from app.cli.display import progress_bar, show_table
from app.demo.truth import Truth
from models.arrays import Array
from models.description.loads import Load, TrafficLoad
from models.description.quantities import BAND, Quantity
from models.simulation.readings import as_read
from models.structure import Structure
from models.traffic.vehicles import random_traffic

INSTANTS = 40  # By judgement: a steady median error, against the demo's length.
SHOWN: dict[Quantity, tuple[float, str]] = {
    "deflection": (1e3, "mm"),
    "girder_moment": (1e-3, "kN·m"),
    "stress_x": (1e-6, "MPa"),
}
"""The factor from SI and the unit in which each quantity is shown."""


@dataclass(frozen=True)
class Snapshot:
    load: Load
    points: dict[Quantity, Array]
    shown: dict[Quantity, Array]
    """Truth, estimate and standard deviation, in the unit of `SHOWN`."""

    def error(self, quantity: Quantity) -> float:
        truth, estimate, _ = self.shown[quantity]
        return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def compare(client: Client, name: str, structure: Structure, truth: Truth) -> list[Snapshot]:
    """The service is told the readings alone, never the load."""
    assert isinstance(structure.load, TrafficLoad)
    deck, rng = structure.deck, np.random.default_rng(2)
    loads = [random_traffic(deck, structure.load.lanes, rng) for _ in range(INSTANTS)]
    states, sensors = truth.mechanics.respond(loads), structure.gauges + structure.thermometers
    points = {quantity: deck.survey(quantity) for quantity in SHOWN}
    exact = {q: truth.mechanics.observe(q, own, states) for q, own in points.items()}
    table, snapshots = as_read(sensors, truth.read(sensors, states), rng).tolist(), []
    with progress_bar() as bar:
        for k in bar.track(range(INSTANTS), description="asking for fields"):
            readings, shown = dict(zip((s.id for s in sensors), table[k], strict=True)), {}
            for quantity, own in points.items():
                question = {"points": own.tolist(), "quantities": [quantity], "readings": readings}
                answer = client.call("POST", f"/structures/{name}/field", json=question)
                field = answer["fields"][quantity]
                rows = exact[quantity][:, k], field["value"], field["std"]
                shown[quantity] = np.multiply(rows, SHOWN[quantity][0])
            snapshots.append(Snapshot(loads[k], points, shown))
    return snapshots


def typical(snapshots: list[Snapshot]) -> Snapshot:
    """Pick the one with the median error in the girders' moments."""
    return sorted(snapshots, key=lambda each: each.error("girder_moment"))[len(snapshots) // 2]


def show_comparison(snapshots: list[Snapshot]) -> None:
    peaks, overall, snapshot = [], [], typical(snapshots)
    for quantity, (_, unit) in SHOWN.items():
        truth, estimate, std = snapshot.shown[quantity]
        for name, k in (("highest", truth.argmax()), ("lowest", truth.argmin())):
            place = "{:.1f}, {:.1f}".format(*snapshot.points[quantity][k])
            band = f"{estimate[k]:.2f} ± {BAND * std[k]:.2f}"
            peaks.append([f"{name} {quantity}", place, f"{truth[k]:.2f}", band, unit])
        truth, estimate, std = np.hstack([each.shown[quantity] for each in snapshots])
        covered = np.mean(abs(estimate - truth) <= BAND * std)
        error = np.median([each.error(quantity) for each in snapshots])
        overall.append([quantity, f"{error:.1%}", f"{covered:.1%}"])
    show_table(["", "x, y (m)", "truth", "estimate (95% band)", ""], peaks, "A typical instant")
    title = f"All {len(snapshots)} instants"
    show_table(["", "median error", "truth inside the 95% band"], overall, title)
