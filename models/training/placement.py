"""The `placement` job."""

from typing import Any

import numpy as np
import tensorflow.experimental.numpy as tnp

from models.arrays import Array
from models.loads import ExpectedLoad, TrafficLoad
from models.network.network import Network
from models.placement import candidates
from models.placement.damage import DamageDesign
from models.placement.description import Placement
from models.placement.fields import FieldDesign
from models.placement.search import Design, propose
from models.plate.traffic import WHEEL, random_traffic
from models.progress import Progress, within
from models.structure import Structure
from models.training.prior import principal_shapes

CASES, MOST_CASES = 300, 2000
TYPICAL_LOAD = 5e3
DENSITY = 14, 14
"""Of neurons: enough to rank layouts, which differ by far more than the network's error."""


def _cases(network: Network, expected: ExpectedLoad | None, prior: Array) -> Array:
    """Output weights under lorries where there are lanes, and else under loads from the prior."""
    plate, rng = network.plate, np.random.default_rng(0)
    count = min(CASES * (len(plate.spans) + 3), MOST_CASES)
    if not isinstance(expected, TrafficLoad):
        return np.asarray(TYPICAL_LOAD * rng.normal(size=(count, prior.shape[1])) @ prior)
    loads = [random_traffic(plate, expected.lanes, rng).patches for _ in range(count)]
    x, y, force = np.transpose([(p.x, p.y, p.force) for patches in loads for p in patches])
    # Each wheel is two points each way, which has its centre and its spread.
    offsets = np.array([[-1], [1]]) * WHEEL / 12**0.5
    along, across = (
        np.mean([axis.features(each.clip(0, axis.lines[-1]))[0] for each in at + offsets], axis=0)
        for axis, at in ((network.along, x - y * plate.tan_skew), (network.across, y))
    )
    wheels = np.split(np.arange(len(force)), np.cumsum([*map(len, loads)])[:-1])
    forces = np.stack([along[own].T * force[own] @ across[own] for own in wheels], axis=1)
    return network.respond(forces, tolerance=1e-3, xp=tnp)


def place(structure: Structure, asked: Placement, progress: Progress) -> dict[str, Any]:
    asked.require_possible(structure)
    design: Design
    if asked.goal == "fields":
        progress(0, "training on the expected loads")
        existing, new = structure.gauges, candidates.gauges(structure, asked)
        network = Network.initial(structure.plate, DENSITY)
        prior = principal_shapes(network, structure.load)
        progress(0.25, "simulating loads")
        cases = _cases(network, structure.load, prior)
        design = FieldDesign(network, prior, cases, existing + new, asked.quantities)
    else:
        existing = [sensor for sensor in structure.channels if sensor.quantity == "acceleration"]
        new = candidates.accelerometers(structure, asked)
        design = DamageDesign(structure, existing + new, within(progress, 0, 0.5))
    found = propose(
        design, existing, new, asked.budget, asked.keep_existing, within(progress, 0.5, 1)
    )
    return {"goal": asked.goal} | found
