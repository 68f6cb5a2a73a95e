"""Quadrature over the part of a wheel patch that lies on the deck.

`∫ p·f dA ≈ Σ force[s, k]·f(u[s, k], y[s])`, by Gauss–Legendre rules on strips of constant `y`.
"""

import math

import numpy as np

from models.arrays import Array
from models.description.loads import Load, Patch
from models.errors import ModelError
from models.mechanics.geometry import Superstructure

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)  # Exact to degree 11; six by judgement.
_OUTERMOST = float(1 + _NODES[0]) / 4
"""How far inside a patch its first strip lies at most, as a share of its width."""
OVERHANG = 0.01  # The share of a load that may miss the deck without a warning, by judgement.


def gauss_rule(breaks: Array) -> tuple[Array, Array]:
    """Give Gauss points and weights on each interval between `breaks` (the last axis)."""
    half = np.diff(breaks)[..., None] / 2
    shape = (*breaks.shape[:-1], -1)
    points = breaks[..., :-1, None] + half * (1 + _NODES)
    return points.reshape(shape), (half * _WEIGHTS).reshape(shape)


def patch_rule(deck: Superstructure, patch: Patch, step: float) -> tuple[Array, Array, Array]:
    """Give `y` [strip], and `u` and its force [strip, point], for cells of about `step`.

    What overhangs an edge rests on the road or the abutment and does not load the deck.
    """
    half = patch.size / 2
    low, high = np.clip([patch.y - half, patch.y + half], 0, deck.width)
    y, dy = gauss_rule(np.linspace(low, high, math.ceil((high - low) / step) + 2))
    start, end = np.clip([[patch.x - half], [patch.x + half]], *deck.ends_at(y))
    cells = math.ceil((end - start).max() / step) + 1
    x, dx = gauss_rule(np.linspace(start, end, cells + 1, axis=-1))
    u, area = deck.u_of(np.dstack(np.broadcast_arrays(x, y[:, None]))), dx * dy[:, None]
    if area.sum() <= 0:
        raise ModelError(f"the patch at ({patch.x:g}, {patch.y:g}) is off the structure")
    return y, u, area * patch.force / patch.size**2


def load_before(deck: Superstructure, load: Load, points: Array) -> Array:
    """Give the load [point] between the deck's start and the section through each point."""
    until = deck.to_uy(points)[0]
    middle = deck.width / 2
    total = load.pressure * deck.width * (deck.x_of(until, middle) - deck.ends_at(middle)[0])
    for patch in load.patches:
        _, u, force = patch_rule(deck, patch, patch.size / 8)
        order = u.argsort(axis=None)
        u, force = u.ravel()[order], force.ravel()[order]
        total += np.interp(until, u, force.cumsum() - force / 2, 0, force.sum())
    return np.asarray(total)


def require_on_deck(deck: Superstructure, load: Load) -> None:
    """Only a patch that is not plainly on the deck is integrated: a load test has thousands."""
    starts, ends = zip(deck.ends_at(0), deck.ends_at(deck.width), strict=True)
    first, last = max(starts), min(ends)
    for patch in load.patches:
        if first < patch.x < last and 0 < patch.y < deck.width:
            continue
        half = patch.size / 2
        low, high = max(patch.y - half, 0), min(patch.y + half, deck.width)
        inset = (high - low) * _OUTERMOST
        starts, ends = zip(deck.ends_at(low + inset), deck.ends_at(high - inset), strict=True)
        if not (low < high and patch.x - half < max(ends) and patch.x + half > min(starts)):
            patch_rule(deck, patch, step=patch.size)


def _overhang(deck: Superstructure, patch: Patch) -> float:
    """Give the size of the force that misses the deck."""
    half = patch.size / 2
    starts, ends = zip(deck.ends_at(patch.y - half), deck.ends_at(patch.y + half), strict=True)
    if half <= patch.y <= deck.width - half and max(starts) + half <= patch.x <= min(ends) - half:
        return 0
    return abs(patch.force - float(patch_rule(deck, patch, patch.size)[2].sum()))


def overhang_caveats(deck: Superstructure, load: Load) -> list[str]:
    lost = sum(_overhang(deck, patch) for patch in load.patches)
    if lost <= OVERHANG * sum(abs(patch.force) for patch in load.patches):
        return []
    return [f"{lost / 1e3:.3g} kN of the patches overhangs an edge, and does not load the deck"]
