"""One look at what has arrived for a structure: every sample, against every limit."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import Connection, bindparam, delete, insert, select

from app import times
from app.alarms import arrivals, limits, store, traces
from app.alarms.memory import Memory, Rhythm
from app.damage import diagnoses
from app.database import Database
from app.fields.estimators import estimator_of
from app.problems import Conflict, reason
from app.readings import computed, queries, stretches
from app.readings.values import Values
from app.recordings import store as recordings
from app.structures import store as structures
from app.tables import Record, watches
from models.alarms.episodes import Episode, Trace, episodes
from models.calibration.history import Instants
from models.errors import ModelError
from models.field.batch import batches
from models.field.estimator import Estimator

LIVE = 2 * times.DAY
"""Older readings are an archive: nobody waits for more of them."""
NAMED = 20
_OWN = watches.c.structure == bindparam("id")
_MEMORY = select(watches.c.memory).where(_OWN)
_FORGET, _REMEMBER = delete(watches).where(_OWN).returning(watches.c.silent_at), insert(watches)


class Look:
    def __init__(self, database: Database, structure_id: str) -> None:
        self._database, self._id = database, structure_id
        with database.read() as connection:
            self._structure = structures.get(connection, structure_id)
            self._arrivals = arrivals.oldest(connection, structure_id)
            stored = connection.scalar(_MEMORY, {"id": structure_id})
            open_alarms = store.still_open(connection, structure_id)
        self._memory, self._limits = Memory(**stored or {}), self._structure.limits_in_force
        self._open = {a.name: (a.start, a.last) for a in open_alarms if a.kind == "limit"}
        self._episodes: list[tuple[str, Episode]] = []
        self._unwatched: dict[str, str | None] = {}
        """Why the limits on the fields, or on damage, could not be applied."""

    def _judge(self, name: str, trace: Trace) -> None:
        if not len(trace.times):
            return
        limit = self._limits[name]
        trace = self._memory.continued(name, trace, limit.samples)
        start, last = self._open.get(name, (times.LATEST, None))
        for episode in episodes(limit, trace, last if start <= trace.times[-1] else None):
            self._episodes.append((name, episode))
            start = min(start, episode.start) if episode.level else start
            if episode.cleared is None and start < times.LATEST:
                self._open[name] = start, episode.last
            elif last is None or episode.last >= last:
                self._open.pop(name, None)

    def _readings(self, parts: list[Values]) -> None:
        structure, memory, every = self._structure, self._memory, parts
        if structure.computed:
            with self._database.read() as connection:
                made = computed.evaluate(connection, self._id, structure, structure.computed, parts)
            every = [Values.join([*parts, made]).in_order()]
        arrived, self._unwatched["fields"] = traces.Arrived.of(structure, every), None
        on_fields = [k for k, each in self._limits.items() if traces.needs_model(structure, each)]

        @cache
        def modelled() -> tuple[Estimator, Instants] | None:
            """Only when it is needed: in a large fleet the model may have to be read first."""
            with self._database.read() as connection:
                where = connection, self._id, structure
                try:
                    return estimator_of(*where).model, stretches.instants(*where, parts)
                except (Conflict, ModelError) as error:
                    self._unwatched["fields"] = reason(error) if on_fields else None
                    return None

        memory.hear(arrived.names, arrived.times, arrived.usable)
        if memory.is_due(arrived.times[-1]) and (both := modelled()):
            memory.examine(*both)
        for name, limit in self._limits.items():
            if sensor := structure.sensor_named(limit.sensor or ""):
                self._judge(name, traces.of_sensor(sensor, arrived, modelled))
        for batch in batches(*both) if on_fields and (both := modelled()) else ():
            for name in on_fields:
                self._judge(name, traces.of_field(structure, self._limits[name], batch))

    def _recordings(self, rows: Sequence[Record]) -> None:
        first, last = min(row.first for row in rows), max(row.last for row in rows)
        with self._database.read() as connection:
            before = last, recordings.AFTER_EVERY_ID
            found = recordings.newest(connection, self._id, first, before, arrivals.AT_ONCE)
        found = [row for row in reversed(found) if row.label is None]
        self._unwatched["damage"] = None
        try:
            answers = diagnoses.of_stored(self._database, self._id, [row.id for row in found])
        except (Conflict, ModelError) as error:
            if any(limit.damage for limit in self._structure.limits.values()):
                self._unwatched["damage"] = reason(error)
            return
        for name, limit in self._limits.items():
            if limit.damage:
                try:
                    self._judge(
                        name, traces.of_diagnoses(limit, [row.start for row in found], answers)
                    )
                except ModelError as error:
                    self._unwatched["damage"] = str(error)

    def _conditions(self, connection: Connection) -> None:
        """Only those that have a message, or an open alarm, cost a query."""
        memory, structure = self._memory, self._structure
        silent = memory.silent(structure)
        listed = ", ".join(silent[:NAMED]) + f" and {len(silent) - NAMED} more" * (
            len(silent) > NAMED
        )
        messages = {("silence", "sensors"): f"No usable readings from {listed}" if silent else None}
        messages["silence", "gateway"] = None
        for name, standing in memory.standings.items():
            is_faulty = standing.fault and name in {gauge.id for gauge in structure.gauges}
            messages["fault", name] = f"{name} {standing.fault}" if is_faulty else None
        for name, why in self._unwatched.items():
            messages["unwatched", name] = (
                why and f"The limits on {name} are not being applied: {why}"
            )
        raised = {(alarm.kind, alarm.name) for alarm in store.still_open(connection, self._id)}
        for (kind, name), message in messages.items():
            if message or (kind, name) in raised:
                extent = len(silent) if kind == "silence" else 1
                store.set_condition(connection, self._id, kind, name, message, extent)  # type: ignore[arg-type]

    def run(self) -> None:
        memory, now = self._memory, times.now()
        for start, end in arrivals.periods([row for row in self._arrivals if row.size]):
            with self._database.read() as connection:
                headers = stretches.outline(connection, self._id, start, end)
            for period in stretches.cut(headers, start, end):
                with self._database.read() as connection:
                    parts = list(queries.period(connection, self._id, self._structure, *period))
                for run in stretches.narrowed(parts, len(traces.watched(self._structure))):
                    self._readings(run)
        if recorded := [row for row in self._arrivals if not row.size]:
            self._recordings(recorded)
        memory.gateway = memory.gateway or Rhythm(last=now)
        memory.gateway.hear(now, now - memory.gateway.last)
        memory.tails = {name: tail for name, tail in memory.tails.items() if name in self._limits}
        is_live = any(row.last > now - LIVE for row in self._arrivals)
        silent_at = now + memory.gateway.patience(self._structure) if is_live else None
        with self._database.write() as connection:
            structures.get(connection, self._id, lock=True)
            if not arrivals.take(connection, self._arrivals):
                return
            for name, episode in self._episodes:
                limits.record(connection, self._id, self._structure, name, episode)
            self._conditions(connection)
            awaited = connection.scalar(_FORGET, {"id": self._id})
            row = {
                "structure": self._id,
                "silent_at": silent_at or awaited,
                "memory": memory.model_dump(),
            }
            connection.execute(_REMEMBER, row)
