"""Sensors on a deck: whether they can be where they are, and where others could go."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from models.arrays import Array
from models.description.segments import Segment
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.deck.locating import (
    REACH,
    locate,
    on_plan,
    require_plain,
    underside,
)
from models.mechanics.deck.parts import Part
from models.mechanics.deck.places import lines, under_girders
from models.mechanics.deck.section import section_at
from models.mechanics.geometry import CrossSection, Outline, Sites
from models.mechanics.places import site_stations

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

# m. A thermometer may be in surfacing that the description leaves out. By judgement: more allows
# thicker surfacing, and misses more mistakes in `z`.
SURFACING = 0.2


def _half(deck: Deck, gauge: Sensor, part: Part, u: float, is_underneath: bool) -> Array:
    """Give (x, y, z) from a gauge's middle to one end. On a web, `y` is only that out of plane."""
    angle = math.radians(90 if gauge.direction == "y" else gauge.angle)
    first, second, down = np.eye(3)
    if gauge.angle and part.role == "wall":
        lean = float(deck.lean(u))
        first, normal = np.array([[lean, 1, 0], [-1, lean, 0]]) / math.hypot(1, lean)
        second = normal * math.copysign(1, lean) if is_underneath else down
    elif gauge.angle and part.role == "web" and not is_underneath:
        second = down * math.cos(math.radians(deck.parts.girders[part.girders[0]].inclination))
    direction = math.cos(angle) * first + math.sin(angle) * second
    return np.asarray(direction.round(9) * (gauge.gauge_length or 0) / 2)


def _require_room(deck: Deck, gauge: Sensor) -> None:
    """Its length must lie in the part that its middle is on. It follows a face that slopes."""
    spot = locate(deck, gauge.point)
    part, middle = deck.parts.every[spot.part[0]], spot.u[0]
    y, z = part.place(middle, spot.s[0], spot.t[0])
    top, bottom = part.faces(middle, y)
    dx, dy, dz = np.outer(_half(deck, gauge, part, middle, bool(bottom - z <= REACH)), [-1, 1])
    x = deck.x_of(middle, y) + dx / (1 - deck.curvature * (y - deck.width / 2))
    u = deck.u_of(np.column_stack([x, y + dy]))
    for limit in (*deck.extent, *deck.parts.joints):
        if u.min() + REACH < limit < u.max() - REACH:
            raise ModelError(
                f"its gauge_length reaches over the deck's end or joint at u = {limit + 0:g}"
            )
    follows = min(z - top, bottom - z) <= REACH or part.role in ("flange", "bottom slab")
    ranges = [
        (u, part.extent, True),
        (y + dy, part.sides(u, z), dy.any()),
        (z + dz, part.faces(u, y + dy), dz.any() or not follows),
    ]
    for ends, (low, high), counts in ranges:
        if counts and (excess := np.maximum(low - ends, ends - high).max()) > REACH:
            raise ModelError(f"its gauge_length reaches {excess:.3g} m out of {part.name}")


def require_sensor(deck: Deck, sensor: Sensor) -> None:
    if sensor.measures == "temperature":
        if sensor.z is not None and sensor.z > (deepest := deck.section.depth.max()) + REACH:
            raise ModelError(f"z = {sensor.z:g} is below the deck, which is {deepest:g} m deep")
        kerbs = (each for each in deck.parts.every if each.role == "edge beam")
        tops = (each.place(deck.stations, 0.5, 0)[1].min() - REACH for each in kerbs)
        if sensor.z is not None and sensor.z < -SURFACING and all(sensor.z < top for top in tops):
            raise ModelError(f"z = {sensor.z:g} is above the deck: z runs down from the road, in m")
        return
    quantity = sensor.reads if sensor.senses_load else "deflection"
    deck.require_quantity(quantity, sensor.point, sensor.depth)
    if isinstance(sensor, Segment):
        require_plain(deck, points := sensor.places(sensor.size))
        along = locate(deck, points).u
        for u in (each for each in deck.parts.joints if along.min() < each < along.max()):
            raise ModelError(
                f"its run crosses the joint at u = {u:g}: end it there, and begin another"
            )
    elif sensor.gauge_length:
        _require_room(deck, sensor)


def _level(deck: Deck, sensor: Sensor) -> float:
    if sensor.z is not None or sensor.face == "top":
        return sensor.z or 0
    return float(underside(deck.parts.every, deck.u_of(sensor.point), sensor.point[:, 1])[0])


def lever(deck: Deck, gauge: Sensor) -> float:
    if gauge.quantity != "strain":
        return math.inf
    axis = np.interp(deck.u_of(gauge.point)[0], deck.stations, deck.section.neutral_axis)
    return float(_level(deck, gauge) - axis) * (gauge.reads == "strain_x" and not gauge.angle)


def cross_section(deck: Deck, u: float, sensors: Sequence[Sensor]) -> CrossSection:
    [u], parts = on_plan(deck, deck.to_xy(np.array([u]), np.zeros(1)))[0], []
    for part in (each for each in deck.parts.every if each.extent[0] <= u <= each.extent[1]):
        left, right = part.place(u, np.array([0, 1]), 0)[0]
        kinks = (np.concatenate(deck.parts.kinks("y")) - left) / (right - left)
        s = np.union1d([0, 1], kinks.clip(0, 1))
        corners = np.transpose(part.place(u, np.append(s, s[::-1]), np.repeat([0, 1], len(s))))
        parts.append(Outline(name=part.name, material=part.material, corners=corners.tolist()))

    def reach(sensor: Sensor) -> float:
        return (sensor.gauge_length or 0) / 2 if isinstance(sensor, Segment) else deck.height

    placed = (each for each in sensors if each.measures and each.y is not None)
    near = (each for each in placed if abs(deck.u_of(each.point)[0] - u) <= reach(each))
    return CrossSection(
        parts=parts,
        neutral_axis=section_at(deck, np.array([u])).neutral_axis[0],
        sensors={each.id: (each.y or 0, _level(deck, each)) for each in near},
    )


def sensor_sites(deck: Deck, tracks: Array) -> list[Sites]:
    """List sites on the underside, which is where a gauge without `z` is."""

    def on(u: Array, y: Array) -> Array:
        return under_girders(deck, u) if deck.girders else deck.to_xy(u, y)

    u, few = site_stations(deck), lines(deck, 5)
    y = np.union1d(few, tracks.clip(few[0], few[-1])) if len(tracks) else lines(deck, 13)
    girders = np.array([girder.y for girder in deck.parts.girders])
    bays = (girders[1:] + girders[:-1]) / 2 if len(girders) > 1 else y
    across: dict[str, Any] = {"direction": "y"}
    if deck.parts.doubtful:  # Beside a precast beam, only `z` says that it is on the slab.
        across["z"] = round(float(np.min(deck.parts.soffit(u[:, None], bays))), 3)
    return [
        Sites("strain", on(u, y), {"direction": "x"}),
        Sites("strain", deck.to_xy(u[::2], bays), across),
        Sites("deflection", on(u[::2], y), {}),
        *(Sites("tilt", on(u[::2], few), {"direction": each}) for each in "xy"),
        Sites("acceleration", on(site_stations(deck, 13), few), {}),
    ]
