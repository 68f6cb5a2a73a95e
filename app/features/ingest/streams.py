"""Cut recordings from accelerations that arrive as readings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.features.ingest.cutting import MAX_VALUES, duration_of
from app.storage.readings import queries
from app.storage.readings.values import Values
from app.storage.recordings import store as recordings
from app.storage.recordings.schemas import Posted
from app.storage.structures import Site
from models.times import LATEST, SECOND

# The share of a stream's samples that a recording needs; the rest are interpolated. By judgement:
# recordings lost to a few dropped samples, against a distorted spectrum.
COMPLETE = 0.98
MIN_SAMPLES = 64  # In a window. By judgement: fewer make no useful spectrum.


def _from_window(values: Values, ids: list[str], duration: float) -> Posted | None:
    """Put the channels that are nearly complete on an even grid, if most are."""
    own = {
        name: values[values.sensors == values.names.index(name)]
        for name in ids
        if name in values.names
    }
    stamps = max((each.times for each in own.values()), key=len, default=np.empty(0))
    if len(stamps) < MIN_SAMPLES or not (step := np.median(np.diff(stamps))):
        return None
    # Loggers round their times, so count the steps and do not trust any single one.
    steps = int(np.round(np.diff(stamps) / step).sum())
    rate = float(f"{steps * SECOND / (stamps[-1] - stamps[0]):.5g}")
    grid = np.linspace(0, stamps[-1] - stamps[0], steps + 1) if steps < MAX_VALUES else np.empty(0)
    channels = {
        name: np.interp(grid, each.times - stamps[0], each.numbers)
        for name, each in own.items()
        if len(each) >= COMPLETE * duration * rate - 1
    }
    return (
        Posted(int(stamps[0]), rate, channels, {}, None) if 2 * len(channels) > len(ids) else None
    )


def completed(site: Site, arrived: Values) -> Iterator[tuple[str, Posted]]:
    """Yield recordings, with their ids, for the windows of time that these values complete."""
    ids = [sensor.id for sensor in site.structure.channels if sensor.quantity == "acceleration"]
    stamps = np.unique(arrived.times[np.isin(arrived.names, ids)[arrived.sensors]])
    if not len(stamps):
        return
    length = round(duration_of(site.structure) * SECOND)
    step = int(np.median(np.diff(stamps))) if len(stamps) > 1 else 0
    latest = next(queries.headers(site.connection, site.id, LATEST, later=False)).last
    windows = np.union1d(np.floor_divide(stamps, length), [(stamps[0] - SECOND) // length])
    for start in (windows * length).tolist() if step < length / MIN_SAMPLES else ():
        name = f"{start + 2**62:024x}"
        had = recordings.channels_of(site, name)
        if latest + 1.5 * step >= start + length and len(had) < len(ids):
            period = start, start + length - 1
            parts = queries.period(site, *period)
            posted = _from_window(Values.join(list(parts)), ids, length / SECOND)
            if posted is not None and len(posted.channels) > len(had):
                channels = queries.with_units(site, posted.channels, *period)
                yield name, replace(posted, channels=channels)
