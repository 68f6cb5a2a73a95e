"""Bridges of our own, each as a description and again as the boxes of an independent solid."""

from typing import NamedTuple

import numpy as np

from tests.solids import Box, Solid

CONCRETE = {"youngs_modulus": 35e9, "poisson_ratio": 0.2, "density": 2450}
STEEL = {
    "youngs_modulus": 205e9,
    "poisson_ratio": 0.3,
    "density": 7850,
    "thermal_expansion": 1.2e-5,
}
MATERIALS = {"concrete": CONCRETE, "steel": STEEL}
SPRINGS = ("longitudinal_stiffness", "transverse_stiffness", "vertical_stiffness")
TWIN = [
    (0, 0.25, 4, CONCRETE),
    (0.25, 0.27, 0.7, STEEL),
    (0.27, 1.37, 0.028, STEEL),
    (1.37, 1.4, 0.9, STEEL),
]
"""The layers of two plate girders under 4 m of slab: top, bottom, width and material."""
LEVELS = [0, 0.1, 0.25, 0.4, 1.4]
THERMOMETERS = [
    {"id": f"T{z}", "quantity": "temperature", "unit": "degC", "x": 15, "y": 1, "z": z}
    for z in LEVELS
]
PROFILES = [[28, 18.5, 16, 15, 15], [-5] * 5, [20, 22, 26, 25, 21]]


def bending(layers):
    """The neutral axis and EI, by beam theory."""
    axial, first, second = (
        sum(
            m["youngs_modulus"] * width * (bottom**n - top**n) / n
            for top, bottom, width, m in layers
        )
        for n in (1, 2, 3)
    )
    return first / axial, second - first**2 / axial


def read(degrees):
    return {f"T{z}": each for z, each in zip(LEVELS, degrees, strict=True)}


def expansion(degrees):
    """The strain at the neutral axis of `TWIN`, and its curvature: the section stays plane, and its
    stresses have no resultant."""
    (axis, rigidity), force, moment, axial = bending(TWIN), 0, 0, 0
    for top, bottom, width, material in TWIN:
        z = top + (bottom - top) * (np.arange(500) + 0.5) / 500
        free = material.get("thermal_expansion", 1e-5) * (np.interp(z, LEVELS, degrees) - 15)
        stiffness = material["youngs_modulus"] * width * (bottom - top)
        force += stiffness * free.mean()
        moment += stiffness * (free * (z - axis)).mean()
        axial += stiffness
    return force / axial, moment / rigidity


def warmed(degrees):
    """Points of `twin` and their values, by quantity."""
    (strain, curvature), z = expansion(degrees), np.array([0.5, 1.4])
    free = 1.2e-5 * (np.interp(z, LEVELS, degrees) - 15)
    stresses = 205e9 * (strain + curvature * (z - bending(TWIN)[0]) - free)
    return {
        "deflection": ([[15, 1]], np.array([curvature * 30**2 / 8])),
        "stress_x": ([[15, 1, each] for each in z], stresses),
    }


class Example(NamedTuple):
    model: dict
    lanes: list
    solid: Solid
    soffits: list
    """`y` and `z` of each girder's underside, in the solid."""


def deck(**changes):
    model = {"kind": "deck", "spans": [20], "width": 6, "materials": MATERIALS}
    return model | {"slab": {"thickness": 0.25, "material": "concrete"}} | changes


def plate_girder(name, y, **changes):
    flanges = {
        "top_flange": {"width": 0.35, "thickness": 0.02},
        "bottom_flange": {"width": 0.45, "thickness": 0.03},
    }
    return {"id": name, "y": y, "material": "steel", "depth": 1.4, "web": 0.014} | flanges | changes


def beam(name, y, **changes):
    return {"id": name, "y": y, "material": "concrete", "depth": 1.2, "web": 0.4} | changes


def twin(**changes):
    """`TWIN` on a span of 30 m."""
    girders = [plate_girder(name, y, **changes) for name, y in (("A", 1), ("B", 3))]
    walls = [{"u": [0, 30], "thickness": 0.02, "material": "steel"}]
    return deck(spans=[30], width=4, overhang=0.3, girders=girders, cross_beams=walls)


def _bearings(solid):
    return [
        {"line": line, "y": solid.as_asked([[0, y, z]])[0, 1], "size": size}
        | dict(zip(SPRINGS, springs, strict=True))
        for line, y, z, size, springs in solid.bearings
    ]


def around(centre, size):
    return centre - size / 2, centre + size / 2


def curved_steel(size=1.5):
    """Three braced plate girders on a radius of 90 m, with heavier flanges over the pier."""
    ys, braced, whole = (1.5, 4.5, 7.5), [5.5, 11, 16.5, 27.6, 33.2, 38.8, 44.4], (-0.4, 50.4)
    steps = {"u": [17.5, 17.5, 26.5, 26.5], "value": [0.03, 0.05, 0.05, 0.03]}
    heavier = {"bottom_flange": {"width": 0.45, "thickness": steps}}
    model = deck(
        spans=[22, 28],
        width=9,
        radius=-90,
        overhang=0.4,
        girders=[plate_girder(name, y, **heavier) for name, y in zip("ABC", ys, strict=True)],
        cross_beams=[
            {"u": [0, 22, 50], "thickness": 0.016, "material": "steel"},
            {"u": braced, "area": 0.002, "material": "steel"},
        ],
    )
    boxes = [Box(whole, (0, 9), (0, 0.25), CONCRETE)]
    for y in ys:
        boxes += [
            Box(whole, around(y, 0.35), (0.25, 0.27), STEEL),
            Box(whole, around(y, 0.014), (0.27, 1.37), STEEL),
            Box(whole, around(y, 0.45), (1.37, 1.4), STEEL),
            Box((17.5, 26.5), around(y, 0.45), (1.35, 1.37), STEEL),
        ]
    boxes += [Box(around(u, 0.016), (1.493, 7.507), (0.25, 1.4), STEEL) for u in (0, 22, 50)]
    bars = [
        ((u, y, top), (u, y + 3, bottom), 0.002 * STEEL["youngs_modulus"])
        for u in braced
        for y in ys[:2]
        for top, bottom in ((0.27, 1.37), (1.37, 0.27), (1.37, 1.37))
    ]
    seats = [(line, y, 1.4, 0.35, (2e6, 2e6, 3e9)) for line in range(3) for y in ys]
    solid = Solid(model, boxes, seats, bars, size=size)
    return Example(
        model | {"bearings": _bearings(solid)}, [2.7, 6.3], solid, [(y, 1.4) for y in ys]
    )


def two_cell_box(size=1.5):
    """Its outer webs slope, and each support line has its own skew."""
    ys, whole, slope = (2.5, 6.5, 10.5), (-0.7, 58.7), np.tan(np.radians(15))
    girders = [
        beam(name, y, depth=1.8, inclination=angle)
        for name, y, angle in zip("ABC", ys, (15, 0, -15), strict=True)
    ]
    model = deck(
        spans=[27, 31],
        width=13,
        skew=[0, 10, 20],
        overhang=0.7,
        girders=girders,
        bottom_slabs=[
            {"between": [*pair], "thickness": 0.2, "material": "concrete"} for pair in ("AB", "BC")
        ],
        cross_beams=[{"u": [0, 27, 58], "thickness": 1.0, "material": "concrete"}],
    )
    wide = 0.4 * np.hypot(1, slope)
    webs = [around(y, each) for y, each in zip(ys, (wide, 0.4, wide), strict=True)]
    inside = webs[0][0], webs[2][1]
    boxes = [Box(whole, (0, 13), (0, 0.25), CONCRETE), Box(whole, inside, (1.6, 1.8), CONCRETE)]
    boxes += [Box(whole, web, (0.25, 1.8), CONCRETE) for web in webs]
    boxes += [
        Box(around(u, 1 / np.cos(np.radians(skew))), inside, (0.25, 1.8), CONCRETE)
        for u, skew in ((0, 0), (27, 10), (58, 20))
    ]

    def warp(u, y, z):
        return y + slope * (z - 0.25).clip(0) * np.interp(
            y, np.ravel(webs), [1, 1, 0, 0, -1, -1]
        ), z

    seats = [(line, y, 1.8, 0.4, (4e6, 4e6, 6e9)) for line in range(3) for y in ys[::2]]
    solid = Solid(model, boxes, seats, warp=warp, size=size)
    return Example(
        model | {"bearings": _bearings(solid)}, [4.6, 8.4], solid, [(y, 1.8) for y in ys]
    )


def jointed_t_beams(size=1.5, spans=(16, 18, 16)):
    """Simple spans on a skew, with kerbs and with cross beams at their ends."""
    ys, lines = (1.05, 3.35, 5.65, 7.95), np.cumsum([0, *spans]).tolist()
    whole, kerbs, wall = (-0.3, lines[-1] + 0.3), [(0, 0.5), (8.5, 9)], 0.3 / np.cos(np.radians(25))
    model = deck(
        spans=[*spans],
        width=9,
        skew=25,
        overhang=0.3,
        joints=[*range(1, len(spans))],
        slab={"thickness": 0.2, "material": "concrete"},
        girders=[beam(name, y) for name, y in zip("ABCD", ys, strict=True)],
        edge_beams=[{"y": each, "height": 0.25, "material": "concrete"} for each in kerbs],
        cross_beams=[{"u": lines, "thickness": 0.3, "material": "concrete"}],
    )
    boxes = [Box(whole, (0, 9), (0, 0.2), CONCRETE)]
    boxes += [Box(whole, each, (-0.25, 0), CONCRETE) for each in kerbs]
    boxes += [Box(whole, around(y, 0.4), (0.2, 1.2), CONCRETE) for y in ys]
    boxes += [
        Box(around(u, wall * (1 + (u in lines[1:-1]))), (0.85, 8.15), (0.2, 1.2), CONCRETE)
        for u in lines
    ]
    seats = [(line, y, 1.2, 0.35, (2e6, 2e6, 1.5e9)) for line in range(len(lines)) for y in ys]
    solid = Solid(model, boxes, seats, size=size)
    return Example(
        model | {"bearings": _bearings(solid)}, [2.7, 6.3], solid, [(y, 1.2) for y in ys]
    )
