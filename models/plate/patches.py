"""Quadrature over the part of a wheel patch that lies on the plate."""

import math

import numpy as np

from models.arrays import Array
from models.errors import ModelError
from models.loads import Load, Patch
from models.plate.description import Plate

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_OUTERMOST = float(1 + _NODES[0]) / 4
"""How far inside a patch its first strip lies at most, as a share of its width."""


def gauss_rule(breaks: Array) -> tuple[Array, Array]:
    """Points and weights of a Gauss rule on each interval between `breaks` (the last axis)."""
    half = np.diff(breaks)[..., None] / 2
    shape = (*breaks.shape[:-1], -1)
    points = breaks[..., :-1, None] + half * (1 + _NODES)
    return points.reshape(shape), (half * _WEIGHTS).reshape(shape)


def patch_rule(plate: Plate, patch: Patch, step: float) -> tuple[Array, Array, Array]:
    """`y` [strip], and `u` and the force it carries [strip, point], for cells of about `step`.

    What overhangs an edge rests on the road or the abutment and does not load the plate.
    """
    half = patch.size / 2
    low, high = np.clip([patch.y - half, patch.y + half], 0, plate.width)
    y, dy = gauss_rule(np.linspace(low, high, math.ceil((high - low) / step) + 2))
    centre = patch.x - y * plate.tan_skew
    start, end = np.clip([centre - half, centre + half], 0, plate.length)
    cells = math.ceil((end - start).max() / step) + 1
    u, du = gauss_rule(np.linspace(start, end, cells + 1, axis=-1))
    area = du * dy[:, None]
    if area.sum() <= 0:
        raise ModelError(f"the patch at ({patch.x:g}, {patch.y:g}) is off the structure")
    return y, u, area * patch.force / patch.size**2


def require_on_plate(plate: Plate, load: Load) -> None:
    """Only a patch that is not plainly on the plate is integrated: a load test has thousands."""
    length, skew = sum(plate.spans), plate.tan_skew
    for patch in load.patches:
        half = patch.size / 2
        low, high = max(patch.y - half, 0), min(patch.y + half, plate.width)
        inset = (high - low) * _OUTERMOST
        centres = [patch.x - y * skew for y in (low + inset, high - inset)]
        if not (low < high and min(centres) - half < length and max(centres) + half > 0):
            patch_rule(plate, patch, step=patch.size)
