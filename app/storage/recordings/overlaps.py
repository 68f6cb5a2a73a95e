"""What a stored recording has in common with a new one of the same start and rate."""

from dataclasses import dataclass

import numpy as np

from app.storage.recordings import store
from app.storage.recordings.schemas import Posted
from app.storage.structures import Site


@dataclass(frozen=True)
class Overlap:
    id: str
    label: str | None
    samples: dict[str, int]
    """Both have so many, by sensor."""
    differs: bool
    has_all: bool
    """The stored one has all of the new one's samples."""
    is_part: bool
    """The new one has all of the stored one's."""


def _count(posted: Posted) -> int:
    return sum(int(np.isfinite(signal).sum()) for signal in posted.channels.values())


def _compared(name: str, stored: Posted, new: Posted) -> Overlap:
    samples, differs = {}, False
    for sensor in stored.channels.keys() & new.channels.keys():
        length = min(len(stored.channels[sensor]), len(new.channels[sensor]))
        there, given = stored.channels[sensor][:length], new.channels[sensor][:length]
        samples[sensor] = int(np.isfinite(there - given).sum())
        differs |= bool((abs(there - given) > 1e-12 * abs(there)).any())
    common = sum(samples.values())
    return Overlap(
        name, stored.label, samples, differs, common == _count(new), common == _count(stored)
    )


def find(site: Site, posted: Posted) -> Overlap | None:
    """Compare it with the stored recording that agrees best, if any shares a sample."""
    found = [
        _compared(name, stored, posted.resolved(site.structure))
        for name, stored in store.alike(site, posted)
    ]
    shared = [each for each in found if any(each.samples.values())]
    return max(
        shared, key=lambda each: (not each.differs, sum(each.samples.values())), default=None
    )
