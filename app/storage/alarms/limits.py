"""Keep a limit's alarms equal to its episodes, and put each difference on the timeline.

An alarm's `settled` is its episode's. One without it is sealed: no reading changes it any more.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, select, update

from app.storage.alarms import excursions, store, wording
from app.storage.alarms.excursions import Splice
from app.storage.alarms.schemas import LEVELS, Happening
from app.storage.structures import Site
from app.tables import Record, alarms
from models import times
from models.alarms.episodes import NEVER, Episode
from models.alarms.traces import Sample, severity

MOST_SENT = 5  # By judgement.
"""Of the alarms that are found together and are already over, so that an archive floods nobody."""
UNFOUNDED = "the readings as now stored do not raise it"


def _own(structure_id: str, name: str) -> ColumnElement[bool]:
    return and_(alarms.c.structure == structure_id, alarms.c.kind == "limit", alarms.c.name == name)


def cuts(site: Site, name: str) -> list[int]:
    """Find where an admin cleared one. A reading clears only after the `last` near one."""
    by_hand = alarms.c.settled.is_not(None) & (alarms.c.cleared == alarms.c.last)
    return [*site.connection.scalars(select(alarms.c.last).where(_own(site.id, name), by_hand))]


def _level(alarm: Record) -> int:
    return LEVELS.index(alarm.level) + 1


def _overlap(alarm: Record, episode: Episode) -> bool:
    return bool(alarm.start <= episode.last and episode.start <= alarm.last)


def _passes(alarm: Record) -> list[int]:
    return list(alarm.details.get("passes", [1, int(alarm.level == "critical")]))


class Reconciliation:
    def __init__(self, site: Site, name: str) -> None:
        self._connection, self._id, self._name = site.connection, site.id, name
        self._structure, self._limit = site.structure, site.structure.limits_in_force[name]

    def _rank(self, episode: Episode) -> tuple[int, float]:
        return episode.level, severity(self._limit, episode.peak and episode.peak.value)

    def _state(self, episode: Episode) -> dict[str, Any]:
        period = {"start": episode.start, "last": episode.last, "settled": episode.settled}
        details = {"passes": episode.passes, "zones": episode.zones}
        finding = wording.finding(self._structure, self._limit, episode)
        return finding | period | {"details": details}

    def _open(self, episode: Episode, note: str | None, *, sent: bool) -> None:
        where, state = (self._connection, self._id), self._state(episode)
        alarm = store.open_alarm(*where, "limit", self._name, note, sent=sent, **state)
        if episode.cleared is not None:
            store.change(self._connection, alarm, "cleared", sent=sent, cleared=episode.cleared)

    def _news(self, alarm: Record, joined: Sequence[Record], episode: Episode) -> Happening | None:
        """Give what nobody who has seen these alarms knows."""
        zones = {zone for each in joined for zone in each.details.get("zones", episode.zones)}
        passes = map(sum, zip(*map(_passes, joined), strict=True))
        if episode.level > _level(alarm) or (zones and not zones.issuperset(episode.zones)):
            return "worsened"
        if any(now > known for now, known in zip(episode.passes, passes, strict=True)):
            is_worse = self._rank(episode) > (_level(alarm), severity(self._limit, alarm.value))
            return "worsened" if is_worse and alarm.acknowledged else "recurred"
        return None

    def _update(self, alarm: Record, joined: Sequence[Record], episode: Episode) -> None:
        state, event = self._state(episode), self._news(alarm, joined, episode)
        if "highest" in alarm.details or episode.level < _level(alarm):
            state["details"]["highest"] = alarm.details.get("highest", alarm.level)
        if any(each.acknowledged is None for each in joined):
            state["acknowledged"] = None
        # One that is still waiting to be seen is not sent again for each further lorry.
        sent = event == "worsened" or (event == "recurred" and alarm.acknowledged is not None)
        if event is None:
            said = "level", "value", "passes", "doubt", "zone", "details"
            changed = {name for name in said if state[name] != getattr(alarm, name)}
            if alarm.peak_time is None and not changed & {"level", "value"}:  # From an old release.
                state = {k: state[k] for k in ("start", "last", "settled")}
            elif changed:
                event = "revised"
                sent = bool(changed & {"level", "doubt"})
            else:
                state["message"] = alarm.message
        if alarm.cleared is not None and episode.cleared is None:
            alarm = store.change(self._connection, alarm, "reopened", cleared=None)
        elif alarm.cleared is not None:
            state["cleared"] = episode.cleared
        if event or any(value != getattr(alarm, name) for name, value in state.items()):
            alarm = store.change(self._connection, alarm, event, sent=sent, **state)
        if alarm.cleared is None and episode.cleared is not None:
            store.change(self._connection, alarm, "cleared", cleared=episode.cleared)

    def _is_sealed(self, episode: Episode) -> bool:
        """It was raised under an earlier limit, and is only being seen again."""
        query = store.in_period([self._id], episode.start, episode.last)
        query = query.where(_own(self._id, self._name), store.STANDS, alarms.c.settled.is_(None))
        return episode.cleared is not None and any(
            alarm.start <= episode.start
            and episode.last <= alarm.last
            and _level(alarm) >= episode.level
            for alarm in self._connection.execute(query)
        )

    def __call__(self, spliced: Splice) -> None:
        within = alarms.c.settled.between(spliced.start, spliced.end - 1)
        query = select(alarms).where(_own(self._id, self._name), within).order_by(alarms.c.id)
        episodes = sorted(spliced.episodes, key=self._rank, reverse=True)
        heirs: list[list[Record]] = [[] for _ in episodes]
        for alarm in self._connection.execute(query).all():
            heir = next((k for k, each in enumerate(episodes) if _overlap(alarm, each)), None)
            if heir is None:
                store.withdraw(self._connection, alarm, UNFOUNDED)
            else:
                heirs[heir].append(alarm)
        new = []
        for episode, joined in zip(episodes, heirs, strict=True):
            if joined:
                kept = max(joined, key=_level)
                for alarm in (each for each in joined if each is not kept):
                    store.withdraw(self._connection, alarm, f"it is part of alarm {kept.id}")
                self._update(kept, joined, episode)
            elif not self._is_sealed(episode):
                new.append(episode)
        unsent = set([each.start for each in new if each.cleared is not None][MOST_SENT:])
        note = f"{len(unsent)} lesser ones in the same readings are listed but not sent"
        for episode in sorted(new, key=lambda each: each.start):
            sent = episode.start not in unsent
            self._open(episode, note if unsent and sent else None, sent=sent)


def _seal(connection: Connection, which: ColumnElement[bool]) -> None:
    unsealed = update(alarms).where(which, alarms.c.settled.is_not(None))
    connection.execute(unsealed.values(settled=None))


def keep_on_record(site: Site, start: int, end: int) -> None:
    """When a period's readings are deleted, what was seen and is over is not withdrawn."""
    within = (alarms.c.structure == site.id) & (alarms.c.start >= start)
    _seal(site.connection, within & (alarms.c.cleared <= end) & alarms.c.acknowledged.is_not(None))


def retire(site: Site, time: int) -> None:
    """Seal what ends by a time, up to which readings have given way to their rollups."""
    _seal(site.connection, (alarms.c.structure == site.id) & (alarms.c.settled <= time))
    excursions.retire(site.connection, site.id, time)


def _carried(alarm: Record) -> Episode:
    time = alarm.last if alarm.peak_time is None else alarm.peak_time
    peak = Sample(time, alarm.value, alarm.std, x=alarm.x, y=alarm.y)
    zones = alarm.details.get("zones", [])
    return Episode(alarm.last, _level(alarm), alarm.start, peak, _passes(alarm), zones)


def start_afresh(site: Site, name: str, gone: str | None) -> int | None:
    """Restart a limit that was changed. What was raised before stands.

    An open alarm is cleared if its limit is `gone`, and otherwise goes on under the new one. Then
    the time of its last sample is given.
    """
    own = _own(site.id, name)
    _seal(site.connection, own)
    still_open = select(alarms).where(own, store.IS_OPEN)
    for alarm in site.connection.execute(still_open).all() if gone else ():
        store.change(site.connection, alarm, "cleared", gone, cleared=max(times.now(), alarm.last))
    site.connection.execute(update(alarms).where(own, store.IS_OPEN).values(settled=NEVER))
    carried = [*map(_carried, site.connection.execute(still_open))]
    excursions.restart(site.connection, site.id, name, carried)
    return max((episode.last for episode in carried), default=None)
