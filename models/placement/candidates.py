"""The sensors that could be installed."""

from statistics import median
from typing import cast

import numpy as np

from models.description.loads import TrafficLoad
from models.description.sensors import TYPICAL_NOISE, Sensor
from models.description.units import UNITS
from models.mechanics.geometry import Sites
from models.placement.description import Kind, Placement
from models.structure import Structure
from models.traffic.vehicles import TRACK

_UNITS = {"strain": "microstrain", "deflection": "mm", "tilt": "mrad", "acceleration": "m/s^2"}
ACCELERATION_NOISE = 3e-4  # m/s², as in the shared cases, for the frame as built.


def _sensors(structure: Structure, asked: Placement, sites: Sites) -> list[Sensor]:
    kind = cast(Kind, sites.quantity)
    alike = [sensor.si_noise for sensor in structure.sensors if sensor.measures == kind]
    typical = median(alike or [0]) or TYPICAL_NOISE.get(kind, ACCELERATION_NOISE)
    noise = asked.noise.get(kind, typical) / UNITS[kind][_UNITS[kind]]
    common = {"quantity": kind, "unit": _UNITS[kind], "noise": float(f"{noise:.4g}")}
    places = sites.points.round(3).tolist()
    return [Sensor(id="candidate", x=x, y=y, **common | sites.mounting) for x, y in places]


def candidates(structure: Structure, asked: Placement) -> list[Sensor]:
    """List the candidates of the kinds in the budget."""
    assert structure.model is not None
    lanes = structure.load.lanes if isinstance(structure.load, TrafficLoad) else ()
    tracks = np.add.outer(lanes, [-TRACK / 2, 0, TRACK / 2]).ravel()
    wanted = {kind for kind, count in asked.budget.items() if count}
    every = structure.model.sensor_sites(tracks, structure.gauges)
    return [
        s for sites in every if sites.quantity in wanted for s in _sensors(structure, asked, sites)
    ]
