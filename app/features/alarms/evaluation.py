"""One evaluation of some of what has arrived for a structure.

It reads one snapshot and works out what must change. That is written, and the arrivals are taken,
in one transaction, provided that nobody else has looked at the structure meanwhile.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection

from app.database import Database
from app.features.alarms import conditions, memory, windows
from app.features.alarms.conditions import Condition, Key
from app.features.alarms.judging import Judge
from app.features.alarms.memory import Memory, Unjudged
from app.features.condition.faults import faults
from app.storage import arrivals, retention, structures, versions
from app.storage.alarms import excursions, limits, store
from app.storage.arrivals import LARGE, SMALL, Kind
from app.storage.readings import queries
from app.storage.readings.values import Values
from app.storage.recordings import store as recordings
from app.storage.structures import Site
from app.tables import Record
from models import times
from models.alarms.episodes import NEVER
from models.alarms.faults import LOGGER
from models.alarms.traces import Trace, is_near
from models.alarms.watch import Watch
from models.times import Period

LIVE_VALUES, BACKLOG_VALUES = 3 * SMALL, 20 * SMALL
RECORDINGS = 20
EXCURSIONS = 500  # These four are by judgement.
"""What one evaluation takes on at most, so that no other bridge or writer waits long for it."""
EXAMINE_EVERY = 300 * times.SECOND  # By judgement: a fault is told late, or is dear to seek.


def _withdraw(alarm: Record, site: Site) -> None:
    store.withdraw(site.connection, alarm, "the readings were only late")


def _set(key: Key, message: str | None, members: Sequence[str], site: Site) -> None:
    store.set_condition(site.connection, site.id, *key, message, len(members) or 1, members)


class Evaluation:
    def __init__(
        self,
        database: Database,
        connection: Connection,
        standing: Record,
        raised: Sequence[Record],
        model: Callable[[], Watch | str],
    ) -> None:
        self._standing, self.id, self._raised = standing, standing.id, raised
        self._structure = structure = structures.parse(standing.description)
        self._site = Site(connection, standing.id, structure)
        self._memory = Memory.model_validate_json(standing.memory or "{}")
        self._judge = Judge(database, self._site, model)
        self._on_readings = [k for k, each in structure.limits_in_force.items() if not each.damage]
        self._writes: list[Callable[[Site], object]] = []
        self._notes: list[tuple[Kind, Period, int, int]] = []
        self._silent_at: int | None = None
        self.taken: list[Record] = []

    @property
    def changes_no_alarm(self) -> bool:
        """It changes no alarm, and so needs no lock."""
        return not (self._writes or self._notes) and self._standing.revision is not None

    def _note(self, kind: Kind, period: Period, size: int = LARGE, delay: int = 0) -> None:
        self._notes += [(kind, period, size, delay)] if period[0] <= period[1] else []

    def _take_up_changes(self) -> None:
        """After a new description or model, restart limits and look at what had to wait."""
        own, structure = self._memory, self._structure
        rules = {name: memory.rule_of(each) for name, each in structure.limits_in_force.items()}
        still_open = {alarm.name for alarm in self._raised if alarm.kind == "limit"}
        for name in sorted(own.rules.keys() | still_open):
            old, new = own.rules.get(name), rules.get(name)
            if new is None or old != new:
                gone = "its limit was changed" if new and old and old[0] != new[0] else None
                why = gone if new else "its limit was removed"
                self._writes.append(partial(self._restart, name, why))
        own.rules, hearing = rules, own.hearing
        if not self._on_readings or own.limited_since is None:
            own.limited_since = hearing.latest if self._on_readings else None
        for first, last in hearing.follow(structure):
            since = last if own.limited_since is None else min(own.limited_since + 1, last)
            self._note("review", (max(first, since), last))
        for task in [*own.unjudged]:
            if versions.current(self._site, task):
                for period in own.unjudged.pop(task).periods:
                    self._note("review" if task == "field" else "recordings", period)
        if any(alarm.kind == "fault" for alarm in self._raised):
            self._examine_in(0)

    def _restart(self, name: str, gone: str | None, site: Site) -> None:
        self._memory.tails.pop(name, None)
        if (last := limits.start_afresh(site, name, gone)) is not None:
            self._memory.tails[name] = last, last

    def _splice(self, traces: Mapping[str, Trace], period: Period, is_last: bool) -> None:
        for name, trace in traces.items():
            limit = self._structure.limits_in_force[name]
            last, wakes = self._memory.tails.get(name, (times.EARLIEST, NEVER))
            is_calm = not is_near(limit, trace.values, trace.stds).any()
            if is_calm and last < period[0] and (period[1] < wakes or not len(trace.times)):
                continue
            cuts = limits.cuts(self._site, name)
            following = None if is_last else partial(self._judge.following, name)
            spliced = excursions.splice(self._site, name, period, trace, cuts, following)
            self._memory.tails[name] = spliced.tail or (last, wakes)
            self._writes.append(partial(self._reconcile, name, spliced))

    def _reconcile(self, name: str, spliced: excursions.Splice, site: Site) -> None:
        excursions.save(site.connection, site.id, name, spliced)
        limits.Reconciliation(site, name)(spliced)

    def _wait_for_model(self, task: str, period: Period) -> None:
        is_possible = task == "damage" or self._structure.has_fields
        if (why := self._judge.lacked.get(task)) and is_possible:
            self._memory.unjudged.setdefault(task, Unjudged()).add(why, period)

    def _manageable(self, traces: Mapping[str, Trace], start: int, end: int) -> int:
        """Give the time up to which the traces come near their limits few enough times."""
        turns = [np.empty(0, np.int64)]
        for name, trace in traces.items():
            if len(trace.times) > 2:
                near = is_near(self._structure.limits_in_force[name], trace.values, trace.stds)
                turns.append(trace.times[1:][near[1:] & ~near[:-1] & (trace.times[1:] > start)])
        every = np.concatenate(turns)
        return min(int(np.sort(every)[EXCURSIONS]), end) if len(every) > EXCURSIONS else end

    def _widened(
        self, parts: list[Values], period: Period, kinds: set[str]
    ) -> tuple[list[Values], Period]:
        """Add the neighbours that these readings bear on. Distant ones are left for a review."""
        if not self._on_readings or kinds == {"review"}:
            return parts, period
        sensors = None if "deletion" in kinds else {k for p in parts for k in p.compact().names}
        first, last = windows.affected(self._site, self._memory.hearing, period, sensors)
        start, end = max(first, period[0] - windows.NEAR), min(last, period[1] + windows.NEAR)
        self._note("review", (first, start - 1))
        self._note("review", (end + 1, last))
        before = queries.period(self._site, start, period[0] - 1) if start < period[0] else ()
        after = queries.period(self._site, period[1] + 1, end) if end > period[1] else ()
        return [*filter(len, [*before, *parts, *after])], (start, end)

    def _readings(self, rows: Sequence[Record], most: int) -> None:
        own, structure, kinds = self._memory, self._structure, {row.kind for row in rows}
        hearing, latest = own.hearing, own.hearing.latest
        start, asked = min(row.first for row in rows), max(row.last for row in rows)
        arrived, end = windows.read(self._site, (start, asked), most)
        is_last = windows.is_in_order(hearing, (start, end))
        parts, period = self._widened(arrived, (start, end), kinds)
        table = self._judge.table(parts)
        traces = self._judge.readings(parts, table, self._on_readings)
        if (cut := self._manageable(traces, start, end)) < end:
            traces = {k: t.between(period[0], cut) for k, t in traces.items()}
            period = (period[0], cut)
            end = cut
        if retired := retention.horizon(self._site.connection, self.id, np.array(period)):
            period = retired + 1, period[1]
        self._splice(traces if period[0] <= period[1] else {}, period, is_last)
        self._wait_for_model("field", period)
        self._note("review" if kinds == {"review"} else "readings", (end + 1, asked))

        for row in rows:
            if row.kind == "deletion":
                hearing.forget(row.first, row.last)
            elif row.kind == "readings":
                hearing.arrival(row.last)
        names = {name for part in arrived for name in part.names}.difference(table.names)
        names.difference_update(*(fibre.points for fibre in structure.fibres.values()))
        strangers = ((k, p.of([k]).times) for p in arrived for k in names.intersection(p.names))
        periods = [(k, int(t[0]), int(t[-1])) for k, t in strangers if len(t)]
        hearing.readings(structure, table, periods)
        own.faults = {k: (at, is_late or start <= at) for k, (at, is_late) in own.faults.items()}
        is_near_end = max(end, latest) - start < windows.NEAR
        is_trickle = is_near_end and hearing.latest - latest < EXAMINE_EVERY
        if is_trickle and hearing.latest - own.examined < 2 * EXAMINE_EVERY:
            self._examine_in(round(EXAMINE_EVERY * random.uniform(0.5, 1.5)), at_latest=False)
        else:
            self._examine_in(times.SECOND * (start < latest))

    def _recordings(self, rows: Sequence[Record]) -> None:
        structure, hearing = self._structure, self._memory.hearing
        start, asked = min(row.first for row in rows), max(row.last for row in rows)
        found = recordings.unlabelled(self._site, start, asked, RECORDINGS)
        end = found[-1].start if len(found) >= RECORDINGS else asked
        answers = self._judge.diagnoses(found) if found else []
        if answers is not None:
            self._splice(self._judge.recordings(found, answers), (start, end), False)
        self._wait_for_model("damage", (start, end))
        self._note("recordings", (end + 1, asked))
        for k, row in enumerate(found):
            posted = recordings.get(self._site, row.id).resolved(structure)
            named = answers[k].sensor_faults if answers else {}
            is_alive = {
                name: bool(np.nanmax(samples, initial=-np.inf) > np.nanmin(samples, initial=np.inf))
                and not named.get(name, "").startswith("dead")
                for name, samples in posted.channels.items()
            }
            is_alive |= dict.fromkeys(posted.temperatures, True)
            hearing.recording(structure, row.start, is_alive)
            hearing.arrival(row.start)

    def _examine_in(self, delay: int, *, at_latest: bool = True) -> None:
        own, due = self._memory, times.now() + delay
        if own.examination is None or (at_latest and due < own.examination):
            own.examination = due
            self._note("examination", (0, 0), delay=delay)

    def _faults(self) -> dict[Key, Condition]:
        own, hearing, structure = self._memory, self._memory.hearing, self._structure
        own.examined, own.examination = hearing.latest, None
        time = max(map(hearing.last, structure.reaches), default=times.EARLIEST)
        model = self._judge.watch if structure.gauges else None
        at = partial(faults, self._site, model.load_model if model else None)
        found = at(time) if time > times.EARLIEST else {}
        said: dict[Key, Condition] = {}
        for alarm in (alarm for alarm in self._raised if alarm.kind == "fault"):
            name = LOGGER if alarm.name == "logger" else alarm.name
            then, is_late = own.faults.get(name, (time, False))
            never_held = name not in found and is_late and name not in at(then)
            said["fault", alarm.name] = Condition(never_held=never_held)
        for name, phrase in found.items():
            said["fault", name or "logger"] = Condition(f"{name or 'The logger'} {phrase}")
        own.faults = {name: own.faults.get(name, (time, False)) for name in found}
        return said

    def _say(self, said: Mapping[Key, Condition]) -> None:
        raised = {(alarm.kind, alarm.name): alarm for alarm in self._raised}
        for key, (message, members, never_held) in said.items():
            if (alarm := raised.get(key)) and never_held:
                self._writes.append(partial(_withdraw, alarm))
            elif message != (alarm and alarm.message):
                self._writes.append(partial(_set, key, message, members))

    def run(self, rows: Sequence[Record], *, backlog: bool) -> None:
        """Look at as many arrivals as one evaluation should take on, beginning with the first."""
        own, structure, standing = self._memory, self._structure, self._standing
        said: dict[Key, Condition] = {conditions.FAILED: Condition()}
        data = [row for row in rows if row.kind not in ("change", "examination")]
        self.taken += [row for row in rows if row.kind == "change"]
        if own.stamp != (stamp := memory.stamp(standing)):
            own.stamp = stamp
            self._take_up_changes()
        if not self._writes:  # A limit that starts afresh must be written first.
            mine = [row for row in data if backlog or row.size <= SMALL]
            if readings := [row for row in mine if row.kind != "recordings"]:
                self.taken += (chosen := windows.together(readings, own.hearing.latest))
                self._readings(chosen, BACKLOG_VALUES if backlog else LIVE_VALUES)
            if recorded := [row for row in mine if row.kind == "recordings"]:
                self.taken += (chosen := windows.together(recorded, own.hearing.latest_recording))
                self._recordings(chosen)
        left = {row.id for row in data} - {row.id for row in self.taken}
        is_whole = not left and all(kind == "examination" for kind, *_ in self._notes)
        examinations = [row for row in rows if row.kind == "examination"] if backlog else []
        if examinations and not data:
            self.taken += examinations
            said |= self._faults()
        if is_whole:
            said["silence", "sensors"] = conditions.of_sensors(structure, own)
            said["silence", "clock"] = conditions.of_clock(own)
        gateway = said["silence", "gateway"] = conditions.of_gateway(structure, own)
        self._silent_at = None if gateway.message else own.hearing.silent_at(structure)
        live = "damage" in own.unjudged and versions.live(self._site.connection, self.id, "damage")
        self._say(said | conditions.of_models(structure, own, has_had_damage_model=bool(live)))

    def commit(self, connection: Connection) -> bool:
        """Write, and tell whether it could. If so, the caller takes the arrivals at once."""
        if not self.changes_no_alarm:
            structures.get(connection, self.id, lock=True)
            if not memory.is_current(connection, self._standing):
                return False
            for write in self._writes:
                write(Site(connection, self.id, self._structure))
            for kind, period, size, delay in self._notes:
                arrivals.note(connection, self.id, kind, period, size, delay)
        return memory.save(connection, self._standing, self._memory, self._silent_at)
