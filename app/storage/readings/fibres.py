"""A fibre's segments and extremes. They are worked out from its points when those are read."""

from collections.abc import Iterator, Set

import numpy as np

from app.numbered import Item, labels_of, unpacked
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


def may_hold(structure: Structure, items: list[Item], ids: Set[str]) -> bool:
    """Tell from a block's packed labels whether it may have readings of any of these sensors."""
    if not structure.fibres:
        return not ids.isdisjoint(map(structure.id_of, unpacked(items)))
    for item in items:
        whole = structure.id_of(next(labels_of(item))).rpartition("#")[0]
        if whole in structure.fibres:
            if any(name.startswith(f"{whole}#") for name in ids):
                return True
        elif not ids.isdisjoint(map(structure.id_of, labels_of(item))):
            return True
    return False
