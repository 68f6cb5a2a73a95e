"""Who has been heard from and when, and so where a structure is blind."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain

import numpy as np
from pydantic import BaseModel

from app.features.alarms.judging import Table
from models import times
from models.alarms import activity
from models.alarms.activity import Spans, patience_of
from models.structure import Structure
from models.times import Period

LIVE = 2 * times.DAY  # By judgement: a gateway that was off for a weekend still counts.
"""Older readings are an archive: nobody waits for more of them."""
MOST_STRANGERS = 200  # It bounds the memory that is saved at each evaluation.


class Hearing(BaseModel):
    """All but `gateway` is in the times of the data, and does not depend on their order."""

    gateway: Spans = []
    """When live data arrived, by our clock."""
    sensors: dict[str, Spans] = {}
    """When each gave usable readings."""
    recorded: set[str] = set()
    """The sensors that have come in recordings."""
    strangers: dict[str, Period] = {}
    """Names that are no sensor's."""
    first: int = times.LATEST
    latest: int = times.EARLIEST
    """Of any data at all, but for those dated in the future."""
    latest_recording: int = times.EARLIEST
    ahead: dict[str, int] = {}
    """The sensors whose newest reading was dated in the future, and its date."""
    silences: dict[str, tuple[int, int]] = {}
    """Of each sensor that the open alarm has named: from when its spans must be searched for the
    silence, and the longest pause in those that are no longer kept."""

    def last(self, name: str) -> int:
        return self.sensors[name][-1][1] if self.sensors.get(name) else times.EARLIEST

    def _hear(self, names: Iterable[str], spans: Spans) -> None:
        for name in names if spans else ():
            if self.ahead and spans[-1][1] > self.last(name):
                self.ahead.pop(name, None)
            every = activity.united(self.sensors.get(name, []) + spans)
            self.sensors[name] = kept = every[-activity.KEPT :]
            if name in self.silences and len(every) > len(kept):
                since, longest = self.silences[name]
                passed = activity.longest_pause(every[: 1 - activity.KEPT], since)
                self.silences[name] = max(since, kept[0][1]), max(longest, passed)

    def _extend(self, first: int, last: int) -> None:
        self.first, self.latest = min(self.first, first), max(self.latest, last)

    def arrival(self, last: int) -> None:
        if last > (now := times.now()) - LIVE:
            self.gateway = activity.united([*self.gateway, (now, now)])[-activity.KEPT :]

    def readings(
        self, structure: Structure, table: Table, strangers: Iterable[tuple[str, int, int]]
    ) -> None:
        count = int(table.times.searchsorted(times.now() + times.FUTURE, "right"))
        moments, usable = table.times[:count], table.usable[:, :count].copy()
        for row, sensor in enumerate(structure.monitored) if count > 1 else ():
            # A live accelerometer is never still.
            if sensor.quantity == "acceleration" and usable[row].sum() > 1:
                usable[row] &= np.ptp(table.readings[row, :count][usable[row]]) > 0
        if count:
            self._extend(int(moments[0]), int(moments[-1]))
            is_whole = usable.all(axis=1)
            spans_of = partial(activity.spans_of, most=count if self.silences else activity.KEPT)
            self._hear(np.compress(is_whole, table.names).tolist(), spans_of(moments))
            for row in np.flatnonzero(~is_whole & usable.any(axis=1)).tolist():
                self._hear([table.names[row]], spans_of(moments[usable[row]]))
        for row in np.flatnonzero(table.usable[:, count:].any(axis=1)).tolist():
            self.ahead[table.names[row]] = int(table.times[table.usable[row]][-1])
        for name, first, last in strangers:
            if name in self.strangers or len(self.strangers) < MOST_STRANGERS:
                known = self.strangers.get(name, (first, last))
                self.strangers[name] = min(known[0], first), max(known[1], last)

    def recording(self, structure: Structure, start: int, is_alive: Mapping[str, bool]) -> None:
        declared = [name for name in is_alive if structure.sensor_named(name)]
        alive = [name for name in declared if is_alive[name]]
        if start > times.now() + times.FUTURE:
            self.ahead |= dict.fromkeys(alive, start)
            return
        self._extend(start, start)
        self.latest_recording = max(self.latest_recording, start)
        self.recorded |= set(declared)
        self._hear(alive, [(start, start)])

    def forget(self, start: int, end: int) -> None:
        """Forget a period whose readings were deleted."""
        for name in self.sensors.keys() - self.recorded:
            self.sensors[name] = activity.without(self.sensors[name], start, end)
        self.ahead = {name: time for name, time in self.ahead.items() if not start <= time <= end}
        self.strangers = {k: p for k, p in self.strangers.items() if p[0] < start or p[1] > end}
        every = chain(self.strangers.values(), *self.sensors.values())
        heard = [period for period in every if period[1] <= self.latest]
        self.latest = max((last for _, last in heard), default=times.EARLIEST)
        self.first = max(self.first, min((first for first, _ in heard), default=times.LATEST))

    def follow(self, structure: Structure) -> list[Period]:
        """Take up a new description. Gives the periods of the strangers that it declares."""
        known, self.sensors = self.sensors, {}
        names = {*known, *self.ahead, *self.recorded}
        ids = {name: sensor.id for name in names if (sensor := structure.sensor_named(name))}
        for name in known.keys() & ids:
            self.sensors[ids[name]] = activity.united(self.sensors.get(ids[name], []) + known[name])
        self.ahead = {ids[name]: time for name, time in self.ahead.items() if name in ids}
        self.recorded = {ids[name] for name in self.recorded if name in ids}
        self.latest = max([self.latest, *map(self.last, self.sensors)])
        declared = [k for k in self.strangers if structure.sensor_named(structure.id_of(k))]
        return [self.strangers.pop(name) for name in declared]

    def silent_at(self, structure: Structure) -> int | None:
        """Tell when the gateway will count as silent."""
        return self.gateway[-1][1] + patience_of(structure, self.gateway) if self.gateway else None

    def _is_late(self, structure: Structure, name: str, since: int, until: int) -> bool:
        spans = self.sensors.get(name, [])
        if name not in self.recorded:
            return until > since and until - since > patience_of(structure, spans)
        # Recordings may wait for traffic, so only another of them shows at once that one is due.
        patience, pause = patience_of(structure, []), activity.usual_pause(spans)
        patience = max(patience, activity.PAUSES * pause)
        is_missing = min(until, self.latest_recording) - since > patience
        return is_missing or until - since > max(patience, times.DAY)

    def silent(self, structure: Structure) -> dict[str, int]:
        """Give the sensors that have not kept up with the other data, and since when.

        One that has never reported counts if it has a limit or was dead in a recording. If none
        has ever reported, all do at once.
        """
        until, is_deaf = min(self.latest, times.now()), not any(self.sensors.values())
        limited = (structure.sensor_named(each.sensor or "") for each in structure.limits.values())
        awaited = self.recorded | {sensor.id for sensor in limited if sensor}
        found = {}
        for name in (sensor.id for sensor in structure.monitored if sensor.id not in self.ahead):
            spans = self.sensors.get(name)
            since = spans[-1][1] if spans else self.first
            is_late = (spans or name in awaited) and self._is_late(structure, name, since, until)
            if is_late or (is_deaf and self.first <= self.latest):
                found[name] = since
        return found

    def was_silent(self, structure: Structure, name: str) -> bool:
        """Tell whether a silence that is over was real, or its readings were only late."""
        spans, (since, longest) = self.sensors.get(name, []), self.silences[name]
        if not spans or patience_of(structure, []) < activity.LULL:  # Too short to have left a gap.
            return True
        return max(longest, activity.longest_pause(spans, since)) > patience_of(structure, spans)
