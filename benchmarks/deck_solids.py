"""The shared decks as independent solids, for the frequencies that their cases do not give."""

from itertools import pairwise, product

import numpy as np

from tests.decks import SPRINGS, around
from tests.solids import Box, Solid


def _size(given, u, y):
    if not isinstance(given, dict):
        return given + 0 * u
    return (
        np.interp(u, given["u"], given["value"])
        if "u" in given
        else np.interp(y, given["y"], given["value"])
    )


def _levels(model, u, y):
    """`z` of each face, from a kerb's top to the underside. The girders are all alike."""
    levels = [-1 + 0 * u, 0 * u, _size(model["slab"]["thickness"], u, y)]
    for girder in model.get("girders", [])[:1]:
        depth, top = _size(girder["depth"], u, y), girder.get("top_flange")
        bottom = girder.get("bottom_flange") or model["bottom_slabs"][0]
        levels += [levels[-1] + top["thickness"]] if top else []
        levels += [depth - _size(bottom["thickness"], u, y), depth]
    return np.array(levels)


def solid(model):
    """It is built with the faces of its first corner, and warped to their true levels."""
    girders, materials, width = model.get("girders", []), model["materials"], model["width"]
    _, _, soffit, *below = flat = _levels(model, np.zeros(1), np.zeros(1))[:, 0]
    whole = -model["overhang"], sum(model["spans"]) + model["overhang"]
    thickness, concrete = model["slab"]["thickness"], materials["concrete"]
    along = [whole[0], *(girders[0]["depth"]["u"] if girders else []), whole[1]]
    across = thickness["y"] if isinstance(thickness, dict) else [0, width]
    boxes = [
        Box(*plan, (0, soffit), concrete) for plan in product(pairwise(along), pairwise(across))
    ]
    boxes += [Box(whole, k["y"], (-k["height"], 0), concrete) for k in model.get("edge_beams", [])]
    for girder in girders:
        y, material = girder["y"], materials[girder["material"]]
        boxes.append(Box(whole, around(y, girder["web"]), (soffit, flat[-1]), material))
        for name, z in (("top_flange", flat[2:4]), ("bottom_flange", flat[-2:])):
            boxes += (
                [Box(whole, around(y, girder[name]["width"]), z, material)]
                if name in girder
                else []
            )
    ys, bars = [girder["y"] for girder in girders], []
    inside = girders and (ys[0] - girders[0]["web"] / 2, ys[-1] + girders[0]["web"] / 2)
    boxes += [Box(whole, inside, flat[-2:], concrete) for _ in model.get("bottom_slabs", [])]
    for beam in model.get("cross_beams", []):
        material = materials[beam["material"]]
        if "thickness" in beam:
            wall = beam["thickness"] / np.cos(np.radians(model.get("skew", 0)))
            boxes += [Box(around(u, wall), inside, (soffit, flat[-1]), material) for u in beam["u"]]
            continue
        high, low = below[:2]
        bars += [
            ((u, bay[0], ends[0]), (u, bay[1], ends[1]), beam["area"] * material["youngs_modulus"])
            for u, bay, ends in product(
                beam["u"], pairwise(ys), [(high, low), (low, high), (low, low)]
            )
        ]
    seats = [
        (each["line"], each["y"], flat[-1], each["size"], [each[k] for k in SPRINGS])
        for each in model["bearings"]
    ]

    def warp(u, y, z):
        levels = _levels(model, u, y).T
        return y, np.array([np.interp(at, flat, own) for at, own in zip(z, levels, strict=True)])

    return Solid(model, boxes, seats, bars, warp, size=2)
