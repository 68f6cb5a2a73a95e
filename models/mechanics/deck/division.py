"""Divide each part into elements, with a polynomial order in each direction that suits its size.

A plate that is thin is linear through its thickness, which makes its elements those of a shell.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.mechanics.deck.description import Deck
from models.mechanics.deck.parts import Part
from models.mechanics.deck.shapes import Line

# At a density of 1. By judgement, for accuracy against size: every job measures the error left.
PER_SPAN = 10  # Elements, at least.
LONGEST, WIDEST, HIGHEST = 3.0, 1.6, 2.5  # Of an element, m.
THIN = 0.1  # m.

type Division = tuple[tuple[Line, Line, Line], ...]
"""Each part's elements along `u`, `s` and `t`."""


class Resolution(NamedTuple):
    density: float
    order: int
    zones: tuple[Array, ...] = ()
    """Ranges of `u` at whose ends elements should meet. A short one gets its own."""


def _chosen(wishes: Iterable[tuple[Iterable[float], float]], low: float, high: float) -> Array:
    """Take breaks in order of importance, each unless it is within its distance of one before."""
    breaks = [low, high]
    for places, distance in wishes:
        for place in places:
            if low < place < high and np.abs(np.subtract(breaks, place)).min() > distance:
                breaks.append(place)
    return np.sort(breaks)


def _divided(breaks: Array, sizes: Array | float) -> Array:
    counts = np.ceil(np.diff(breaks) / sizes - 0.2).clip(1).astype(int)
    pieces = (np.linspace(*ends, n + 1) for ends, n in zip(pairwise(breaks), counts, strict=True))
    return np.unique(np.concatenate([*pieces]))


def _is_thick(wall: Part) -> bool:
    return wall.extent[1] - wall.extent[0] >= THIN


def along(deck: Deck, resolution: Resolution) -> Line:
    """Elements close up towards the bearings, where the strains change within a depth."""
    parts, density = deck.parts, resolution.density
    sizes = np.minimum(np.array(deck.spans) / PER_SPAN, LONGEST) / density
    walls, (sharp, mild) = [p for p in parts.every if p.role == "wall"], parts.kinks("u")
    wishes: list[tuple[Iterable[float], float]] = [
        (parts.joints, 0),
        (deck.u_lines, 0.01),
        (sharp, 0.005),
        ([u for wall in walls if _is_thick(wall) for u in wall.extent], 0.01),
        ({*(sum(w.extent) / 2 for w in walls if not _is_thick(w))}, THIN),
        ({brace.u for brace in parts.braces}, sizes.min() / 4),
        ([u for z in resolution.zones if np.ptp(z) < sizes.min() / 2 for u in z], 0.005),
        ([u for zone in resolution.zones for u in zone], sizes.min() / 4),
        (mild, sizes.min() / 3),
    ]
    for line, size in sorted({(s.bearing.line, s.bearing.size) for s in deck.seats}):
        for reach in (size / 2, size / 2 + deck.height / 1.5 / density)[density < 1 :]:
            wishes.append((deck.u_lines[line] + [-reach, reach], reach / 2))
    breaks = _chosen(wishes, *deck.extent)
    span = np.searchsorted(deck.u_lines[1:-1], (breaks[1:] + breaks[:-1]) / 2)
    return Line(_divided(breaks, sizes[span]), resolution.order, tuple(parts.joints.tolist()))


def _sizes(deck: Deck, part: Part) -> tuple[float, float]:
    """Give the part's median width and height."""
    u = deck.stations.clip(*part.extent)
    width = np.subtract(*part.place(u, np.array([[1], [0]]), 0.5)[0])
    height = np.subtract(*part.place(u, 0.5, np.array([[1], [0]]))[1])
    return float(np.median(width)), float(np.median(height))


def _across(deck: Deck, resolution: Resolution) -> Array:
    """Give the slab's breaks in `y`. They include each bay's middle, where girders' shares meet."""
    parts, (sharp, mild) = deck.parts, deck.parts.kinks("y")
    centres = np.array([girder.y for girder in parts.girders])
    halves = [width / 2 * (width >= THIN) for width, _ in (_sizes(deck, w) for w in parts.webs)]
    wishes: list[tuple[Iterable[float], float]] = [
        (sharp, 0.005),
        ([*(centres - halves), *(centres + halves)], 0.03),
        ((centres[1:] + centres[:-1]) / 2, 0.03),
        ([y for beam in deck.edge_beams for y in beam.y], THIN),
        (mild, WIDEST / 4),
    ]
    if not deck.girders and resolution.density >= 1:
        plates = sorted(deck.bearings or (), key=lambda each: -each.size)
        wishes += [([b.y - b.size / 2, b.y + b.size / 2], b.size / 2) for b in plates]
    size = min(WIDEST, deck.width / 4) / resolution.density
    return _divided(_chosen(wishes, 0, deck.width), size)


def _even(cells: int, order: int) -> Line:
    return Line(np.linspace(0, 1, cells + 1), order)


def _through(thickness: float) -> Line:
    return _even(1, 1 if thickness < THIN else 2)


def _lines(
    deck: Deck, part: Part, resolution: Resolution, length: Line, slab: Array
) -> tuple[Line, Line, Line]:
    """Divide `u`, `s` and `t`. A thin plate needs a cubic across it, or it bends too stiffly."""
    (width, height), (density, order, _) = _sizes(deck, part), resolution
    upright = _even(math.ceil(height * density / HIGHEST), order + 1)
    cells = math.ceil(width * density / WIDEST / 2)
    match part.role:
        case "slab":
            return length, Line(slab / deck.width, max(order, 3 * (height < THIN))), _even(1, 2)
        case "web":
            return length, _through(width), upright
        case "bottom slab":
            return length, _even(2 * cells, max(order, 3 * (height < THIN))), _through(height)
        case "wall":
            u, (first, second) = sum(part.extent) / 2, (deck.parts.feet[k] for k in part.girders)
            top, bottom = part.place(u, np.array([0, 1]), np.array([[0], [1]]))[0]
            flanges = np.array([first.place(u, 1, 1)[0], second.place(u, 0, 1)[0]])
            wishes = (flanges - bottom[0]) / np.ptp(bottom), (slab - top[0]) / np.ptp(top)
            shares = _chosen(zip(wishes, (0.02, 0.05), strict=True), 0, 1)
            own = _chosen([(length.breaks, 0.01)] * _is_thick(part), *part.extent)
            through = Line(own, order if _is_thick(part) else 1, length.cuts)
            return through, Line(shares, order), upright
    return length, _even(math.ceil(2 * width / WIDEST), 2), _through(height)


def divide(deck: Deck, resolution: Resolution) -> Division:
    length, slab = along(deck, resolution), _across(deck, resolution)
    return tuple(_lines(deck, part, resolution, length, slab) for part in deck.parts.every)
