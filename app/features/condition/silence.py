"""The gauges and thermometers that have fallen behind the others."""

import numpy as np

from app.features.condition.recent import Recent, hours
from app.storage.readings import queries
from app.storage.structures import Site
from models.alarms import activity
from models.arrays import Array
from models.times import HOUR, to_text


def _spans(starts: Array, counts: Array) -> activity.Spans:
    """Spread the reports evenly through the hours in which it was read. Four fill one."""
    counts = np.minimum(counts, 4).astype(int)
    reports = (
        start + k * HOUR // n for start, n in zip(starts, counts, strict=True) for k in range(n)
    )
    return activity.spans_of(np.fromiter(reports, np.int64), activity.KEPT)


def silences(site: Site, start: int, time: int) -> tuple[dict[str, str], float]:
    """Find them as of `time`, each with since when; and how long the gauges may all pause, µs."""
    recent, spells = Recent.read(site, time), hours(site, start, time + HOUR)
    found, patiences = {}, []
    for name, readings, counts in zip(recent.names, recent.readings, spells.counts, strict=True):
        starts, heard = spells.starts[counts > 0], recent.times[np.isfinite(readings)].tolist()
        patiences.append(activity.patience_of(site.structure, _spans(starts, counts[counts > 0])))
        if not heard and len(starts):
            end = min(int(starts[-1]) + HOUR - 1, time)
            last = queries.nearest(site, end, {name: 2 * HOUR}, until=end)
            heard = [last[name][0] if last else end]
        if not heard:
            found[name] = "no reading in the last week of data"
        elif time - heard[-1] > patiences[-1]:
            found[name] = f"no usable reading since {to_text(heard[-1])}"
    return found, min(patiences[: len(site.structure.gauges)])
