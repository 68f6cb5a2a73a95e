"""The `placement` job."""

import numpy as np

from models.arrays import Array, slices
from models.description.loads import ExpectedLoad, TrafficLoad
from models.mechanics.discretise import rough
from models.mechanics.statics import LinearStructure
from models.placement.candidates import candidates
from models.placement.damage import DamageDesign
from models.placement.description import Placement
from models.placement.fields import FieldDesign
from models.placement.search import Design, propose
from models.progress import Progress, within
from models.reports import PlacementReport
from models.structure import Structure
from models.traffic.vehicles import WHEEL, random_traffic
from models.training.prior import principal_shapes

CASES, MOST_CASES = 300, 2000  # For a span, and in all. By judgement: steadiness against time.
BATCH = 64  # Loads solved together. Timed: twice as quick as all of them in TensorFlow on a CPU.
TYPICAL_LOAD = 5e3  # Pa, by judgement. It sets the ratio of signal to noise.


def _cases(mechanics: LinearStructure, expected: ExpectedLoad | None, prior: Array) -> Array:
    """Give states under lorries where there are lanes, and else under loads from the prior."""
    deck, rng = mechanics.deck, np.random.default_rng(0)
    count = min(CASES * (len(deck.spans) + 3), MOST_CASES)
    if not isinstance(expected, TrafficLoad):
        return np.asarray(TYPICAL_LOAD * prior @ rng.normal(size=(count, prior.shape[1])).T)
    loads = [random_traffic(deck, expected.lanes, rng).patches for _ in range(count)]
    wheels = np.array([(p.x, p.y, p.force) for patches in loads for p in patches])
    # Each wheel is two points each way, which has its centre and its spread.
    offsets = np.array([[-1], [1]]) * WHEEL / 12**0.5
    places = (deck.u_of(wheels), deck.length), (wheels[:, 1], deck.width)
    along, across = (
        np.mean([basis.at(each.clip(0, end)) for each in at + offsets], axis=0)
        for basis, (at, end) in zip(mechanics.roadway, places, strict=True)
    )
    rows = np.split(np.arange(len(wheels)), np.cumsum([*map(len, loads)])[:-1])
    work = np.array([along[own].T * wheels[own, 2] @ across[own] for own in rows])
    forces = mechanics.on_road(np.moveaxis(work, 0, 2))
    return np.hstack([mechanics.solve(forces[:, k], tolerance=1e-3) for k in slices(count, BATCH)])


def place(structure: Structure, asked: Placement, progress: Progress) -> PlacementReport:
    asked.require_possible(structure)
    design: Design
    new = candidates(structure, asked)
    if asked.goal == "fields":
        progress(0, "training on the expected loads")
        existing, mechanics = structure.gauges, rough(structure.deck)
        prior = principal_shapes(mechanics, structure.load)
        progress(0.25, "simulating loads")
        cases = _cases(mechanics, structure.load, prior)
        design = FieldDesign(mechanics, prior, cases, existing + new, asked.quantities)
    else:
        existing = [sensor for sensor in structure.channels if sensor.quantity == "acceleration"]
        design = DamageDesign(structure, existing + new, within(progress, 0, 0.5))
    return propose(design, existing, new, asked, within(progress, 0.5, 1))
