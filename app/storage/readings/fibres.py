"""A fibre's segments and extremes. They are worked out from its points when those are read."""

from collections.abc import Collection, Iterator

import numpy as np

from app.storage.readings import rollups
from app.storage.readings.values import Values
from models.description.segments import QUORUM, FibreSensors
from models.structure import Structure


def _summaries(fibre: FibreSensors, values: Values) -> Iterator[Values]:
    segments = np.array([fibre.segment_of.get(name, -1) for name in values.names], np.intp)
    bonded = values[segments[values.sensors] >= 0]
    if not len(bonded):
        return
    times, scans = np.unique(bonded.times, return_inverse=True)
    ids, sizes = zip(*((each.id, each.size) for each in fibre.segments), strict=True)
    own = segments[bonded.sensors].astype(np.uint16)
    records = rollups.of_values(Values(ids, scans, own, bonded.numbers), 1)
    whole = records[records["count"] >= QUORUM * np.array(sizes)[records["sensor"]]]
    yield Values(ids, times[whole["time"]], whole["sensor"], whole["sum"] / whole["count"])
    records["sensor"] = 0
    records = rollups.merged(records, 1)
    for name, sensor in fibre.extremes.items():
        yield Values([sensor.id], times, records["sensor"], records[name])


def summarised(structure: Structure, values: Values) -> Values:
    """Add them to resolved values that are in order of time."""
    made = [part for each in structure.fibres.values() for part in _summaries(each, values)]
    return Values.join([values, *made]).in_order() if made else values


def with_points(structure: Structure, ids: Collection[str]) -> set[str]:
    """Add the points that any of these sensors is worked out from."""
    used = (f for f in structure.fibres.values() if any(each.id in ids for each in f.summaries))
    return set(ids).union(*(fibre.segment_of for fibre in used))
