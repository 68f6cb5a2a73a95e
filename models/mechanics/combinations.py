"""The quantities that are not linear: principal moments, and Wood–Armer design moments.

principal = (mx + my)/2 ± √((mx − my)²/4 + mxy²)
bottom bars along x = mx + mxy² / max(|mxy|, −my), and not below 0
"""

import numpy as np

from models.arrays import Array
from models.description.quantities import MOMENTS, Quantity


def parts_of(quantity: Quantity) -> tuple[Quantity, ...]:
    """Give the linear quantities that it is made from."""
    is_combined = quantity in ("moment_max", "moment_min") or quantity.startswith("wood_armer")
    return MOMENTS if is_combined else (quantity,)


def _sign(quantity: Quantity) -> int:
    return -1 if quantity.endswith(("min", "top")) else 1


def unclipped(quantity: Quantity, moments: Array) -> Array:
    """Give the quantity's size, as if a design moment could pass through zero."""
    if len(moments) == 1:
        return np.asarray(moments[0])
    x, y, twist = _sign(quantity) * moments
    if quantity.startswith("moment"):
        return np.asarray((x + y) / 2 + np.hypot((x - y) / 2, twist))
    own, other = (x, y) if "_x_" in quantity else (y, x)
    # Where the bars the other way are not needed, these take less of the twist.
    return np.asarray(own + twist**2 / np.maximum(abs(twist), -other).clip(1e-30))


def combine(quantity: Quantity, parts: Array) -> Array:
    """Combine the values [part, …] of `parts_of`. Design moments are for bars along `x` and `y`."""
    if len(parts) == 1:
        return np.asarray(parts[0])
    value = unclipped(quantity, parts)
    return np.asarray(_sign(quantity) * (value.clip(0) if quantity.startswith("wood") else value))


def sensitivities(quantity: Quantity, parts: Array) -> Array:
    """Give slopes [part, …]. A design moment of zero keeps its doubt: the truth may need bars."""
    parts = parts.astype(float)
    step = 1e-4 * abs(parts).max(axis=0) + 1e-6
    moved = parts[:, None, None] + np.multiply.outer(np.eye(3)[..., None] * [1, -1], step)
    more, less = unclipped(quantity, moved).swapaxes(0, 1)
    return np.asarray(_sign(quantity) * (more - less) / (2 * step))
