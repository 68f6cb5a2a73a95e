"""A field as a PNG."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from models.description.quantities import Quantity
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


def draw(structure: Structure, answer: dict[str, Any], quantity: Quantity) -> bytes:
    """Draw the value above its standard deviation, from an answer on a grid."""
    deck, field, shape = structure.deck, answer["fields"][quantity], answer["shape"]
    (x, y), (factor, unit) = np.transpose(answer["points"]).reshape(2, *shape), SHOWN[field["unit"]]
    value, std = (factor * field[part].reshape(shape) for part in ("value", "std"))
    largest = max(abs(value).max(), np.median(std), 1e-12)
    figure = Figure(
        figsize=(11, 1.6 + np.clip(19 * np.ptp(y) / np.ptp(x), 2, 9)), layout="constrained"
    )
    title = (
        f"{structure.name or 'Field'}: {answer['time'] or 'known load'}, model {answer['model']}"
    )
    figure.suptitle(title, parse_math=False)
    panels = (
        (quantity, value, "RdBu_r", -largest, largest),
        ("standard deviation", std, "Purples", 0, None),
    )
    for plan, (name, shown, colours, low, high) in zip(figure.subplots(2), panels, strict=True):
        mesh = plan.pcolormesh(x, y, shown, cmap=colours, vmin=low, vmax=high, shading="gouraud")
        for u in deck.u_lines:
            plan.plot(*deck.to_xy(np.array([u]), np.array([0, deck.width])).T, "k", linewidth=1.5)
        plan.plot(
            [s.x for s in structure.gauges], [s.y for s in structure.gauges], "k.", markersize=4
        )
        plan.set(title=name, aspect="equal", xlabel="x (m)", ylabel="y (m)")
        figure.colorbar(mesh, ax=plan, label=unit, aspect=12, pad=0.02)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()
