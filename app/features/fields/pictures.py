"""A field as a PNG."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from models.arrays import Array
from models.description.quantities import place_of
from models.mechanics.geometry import Superstructure
from models.structure import Structure

SHOWN = {
    "m": (1e3, "mm"),
    "N·m/m": (1e-3, "kN·m/m"),
    "N·m": (1e-3, "kN·m"),
    "N/m": (1e-3, "kN/m"),
    "N": (1e-3, "kN"),
    "Pa": (1e-6, "MPa"),
    "m/m": (1e6, "µm/m"),
    "rad": (1e3, "mrad"),
}
"""For each SI unit, the factor to the unit that engineers read, and its name."""


def plan(
    axes: Axes,
    deck: Superstructure,
    grid: Array,
    field: Array,
    unit: str,
    largest: float = 0,
    *,
    apart: bool = False,
) -> None:
    """Draw a field on the deck, with the supports. One that has a sign also has its `largest`.

    With `apart` there is nothing between its points.
    """
    mesh: ScalarMappable
    scale = Normalize(-largest, largest) if largest else Normalize(0)
    colours = "RdBu_r" if largest else "Purples"
    ground = np.moveaxis(deck.on_ground(np.moveaxis(grid, 0, -1)), -1, 0)
    if apart:
        outline = deck.to_xy(deck.stations, np.array([0, deck.width])).reshape(-1, 2, 2)
        axes.plot(*np.moveaxis(deck.on_ground(outline), 2, 0), "grey", linewidth=0.8)
        mesh = axes.scatter(
            ground[0], ground[1], 70, field, marker="s", cmap=colours, norm=scale, zorder=2
        )
    else:
        mesh = axes.pcolormesh(*ground, field, cmap=colours, norm=scale, shading="gouraud")
    for u in deck.u_lines:
        line = deck.to_xy(np.array([u]), np.linspace(0, deck.width, 9))
        axes.plot(*deck.on_ground(line).T, "k", linewidth=1.5)
    axes.set(aspect="equal", ylabel="y (m)")
    axes.figure.colorbar(mesh, ax=axes, label=unit, aspect=12, pad=0.02)


def draw(structure: Structure, answer: dict[str, Any]) -> bytes:
    """Draw the first field above its standard deviation, from an answer on a grid."""
    quantity = next(iter(answer["fields"]))
    field, shape, deck = answer["fields"][quantity], answer["shape"], structure.deck
    points, (factor, unit) = np.array(answer["points"])[:, :2], SHOWN[field["unit"]]
    grid, (length, width) = points.T.reshape(2, *shape), np.ptp(deck.on_ground(points), axis=0)
    gauges = deck.on_ground(np.reshape([(s.x, s.y) for s in structure.gauges], (-1, 2)))
    value, std = (factor * field[part].reshape(shape) for part in ("value", "std"))
    height = 1.6 + np.clip(19 * width / (length or 1), 2, 9)
    figure, when = Figure((11, height), layout="constrained"), answer["time"] or "known load"
    title = f"{structure.name or 'Field'}: {when}, model {answer['model']}"
    figure.suptitle(title, parse_math=False)
    above, below = figure.subplots(2)
    largest = max(abs(value).max(), np.median(std), 1e-12)
    is_partial = shape[1] == 1 or bool(np.ptp(points[:, 1]) < deck.width)
    apart = is_partial or any(place_of(each) == "girder" for each in answer["fields"])
    plan(above, deck, grid, value, unit, largest, apart=apart)
    plan(below, deck, grid, std, unit, apart=apart)
    for axes, name in ((above, quantity), (below, "standard deviation")):
        axes.plot(*gauges.T, "k.", markersize=4)
        axes.set(title=name, xlabel="x (m)")
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()
