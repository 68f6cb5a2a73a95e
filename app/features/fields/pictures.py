"""A field as a PNG."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from models.arrays import Array
from models.description.quantities import Quantity
from models.mechanics.geometry import Superstructure
from models.structure import Structure

SHOWN = {
    "m": (1e3, "mm"),
    "N·m/m": (1e-3, "kN·m/m"),
    "N·m": (1e-3, "kN·m"),
    "N/m": (1e-3, "kN/m"),
    "N": (1e-3, "kN"),
    "m/m": (1e6, "µm/m"),
    "rad": (1e3, "mrad"),
}
"""For each SI unit, the factor to the unit that engineers read, and its name."""


def plan(
    axes: Axes, deck: Superstructure, grid: Array, field: Array, unit: str, largest: float = 0
) -> None:
    """Draw a field on the deck, with the supports. One that has a sign also has its `largest`."""
    scale = Normalize(-largest, largest) if largest else Normalize(0)
    colours = "RdBu_r" if largest else "Purples"
    mesh = axes.pcolormesh(*grid, field, cmap=colours, norm=scale, shading="gouraud")
    for u in deck.u_lines:
        axes.plot(*deck.to_xy(np.array([u]), np.array([0, deck.width])).T, "k", linewidth=1.5)
    axes.set(aspect="equal", ylabel="y (m)")
    axes.figure.colorbar(mesh, ax=axes, label=unit, aspect=12, pad=0.02)


def draw(structure: Structure, answer: dict[str, Any], quantity: Quantity) -> bytes:
    """Draw the value above its standard deviation, from an answer on a grid."""
    field, shape, gauges = answer["fields"][quantity], answer["shape"], structure.gauges
    grid, (factor, unit) = np.transpose(answer["points"]).reshape(2, *shape), SHOWN[field["unit"]]
    value, std = (factor * field[part].reshape(shape) for part in ("value", "std"))
    height = 1.6 + np.clip(19 * np.ptp(grid[1]) / np.ptp(grid[0]), 2, 9)
    figure, when = Figure((11, height), layout="constrained"), answer["time"] or "known load"
    title = f"{structure.name or 'Field'}: {when}, model {answer['model']}"
    figure.suptitle(title, parse_math=False)
    above, below = figure.subplots(2)
    plan(above, structure.deck, grid, value, unit, max(abs(value).max(), np.median(std), 1e-12))
    plan(below, structure.deck, grid, std, unit)
    for axes, name in ((above, quantity), (below, "standard deviation")):
        axes.plot([s.x for s in gauges], [s.y for s in gauges], "k.", markersize=4)
        axes.set(title=name, xlabel="x (m)")
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()
