"""Draw an estimate beside the truth."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from app.demo.sensing import SHOWN, Snapshot
from app.features.fields.pictures import plan
from models.description.quantities import BAND
from models.structure import Structure


def draw(structure: Structure, snapshot: Snapshot, path: Path) -> None:
    deck = structure.deck
    sensors = np.array([(s.x, s.y) for s in structure.sensors if s.senses_load]).T
    wheels = np.array([(patch.x, patch.y) for patch in snapshot.load.patches]).T
    figure = Figure(figsize=(13, 7.4), layout="constrained")
    figure.suptitle(f"{structure.name}: lorries of unknown weight and place", weight="bold")
    columns = figure.subplots(4, 2, height_ratios=[1, 1, 1, 1.3], sharex=True).T
    for quantity, (*plans, section) in zip(SHOWN, columns, strict=False):
        x, y = grid = snapshot.points[quantity].T.reshape(2, len(deck.stations), -1)
        truth, estimate, std = snapshot.shown[quantity].reshape(3, *x.shape)
        apart = deck.is_on_members(quantity)
        unit, largest = SHOWN[quantity][1], float(abs(truth).max())
        plan(plans[0], deck, grid, truth, unit, largest, apart=apart)
        plan(plans[1], deck, grid, estimate, unit, largest, apart=apart)
        plan(plans[2], deck, grid, std, unit, apart=apart)
        plans[0].set_title(f"True {quantity}, by finer elements (■ wheels)")
        plans[1].set_title(f"Estimate from {sensors.shape[1]} sensors (•)")
        plans[2].set_title("Its standard deviation")
        plans[0].plot(*wheels, "ks", markersize=4)
        plans[1].plot(*sensors, "k.", markersize=5)
        line = abs(truth).max(axis=0).argmax()
        low, high = estimate[:, line] + BAND * np.outer([-1, 1], std[:, line])
        section.fill_between(x[:, line], low, high, alpha=0.25, label="95% band")
        section.plot(x[:, line], estimate[:, line], label="estimate")
        section.plot(x[:, line], truth[:, line], "k--", linewidth=1, label="truth")
        section.set(title=f"Along y = {y[0, line]:g} m", xlabel="x (m)", ylabel=unit)
        section.invert_yaxis()
        section.legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=100)
