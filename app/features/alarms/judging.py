"""The traces of a structure's limits over a period of its stored data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from app.database import Database
from app.problems import Conflict, reason
from app.storage import diagnoses
from app.storage.diagnoses import Answer
from app.storage.readings import chunks, computed, queries
from app.storage.readings.values import Values
from app.storage.recordings import store as recordings
from app.storage.structures import Site
from app.tables import Record
from models import times
from models.alarms import watch
from models.alarms.traces import Sample, Trace
from models.alarms.watch import Watch
from models.arrays import Array
from models.damage.diagnosis import CHANGED
from models.damage.recording import HEALTHY, UNKNOWN
from models.description.limits import ANY, Limit
from models.errors import ModelError
from models.inference.batch import Batch, batches
from models.inference.conversion import possible_readings
from models.structure import Structure

SEARCHED = 20  # By judgement.
"""Stretches that are read in vain before the search for a limit's next samples is given up."""


@dataclass(frozen=True)
class Table:
    """Every sensor's readings, as they were posted or computed."""

    names: list[str]
    times: Array
    readings: Array
    usable: Array
    """[sensor, time], like `readings`: false for gaps and the impossible."""

    @classmethod
    def of(cls, structure: Structure, parts: Sequence[Values]) -> Self:
        names = [sensor.id for sensor in structure.monitored]
        moments, readings = chunks.tabulate(parts, names)
        low, high = possible_readings(structure, structure.monitored, int(moments.max(initial=0)))
        return cls(names, moments, readings, (low <= readings) & (readings <= high))


def _says_something(answer: Answer) -> bool:
    """It does not if it was not judged, or only the weather or the drawings are in doubt."""
    is_even = len(set(answer.probabilities.values())) == 1
    return answer.changed is not None and not is_even and (answer.tied or answer.state != UNKNOWN)


def _of_diagnoses(limit: Limit, answers: Sequence[tuple[int, Answer]]) -> Trace:
    """Trace a limit through diagnoses. Of recordings that begin together, the worst counts."""
    if limit.damage != ANY and any(limit.damage not in a.probabilities for _, a in answers):
        raise ModelError(f"the damage model has no class {limit.damage!r}")

    def value(answer: Answer) -> float:
        own = answer.probabilities
        return 1 - own[HEALTHY] if limit.damage == ANY else own[limit.damage or ""]

    worst = dict(sorted(answers, key=lambda pair: (pair[0], value(pair[1]))))
    states = [a.state if limit.damage == ANY else limit.damage for a in worst.values()]
    values, none = np.array([*map(value, worst.values())]), np.zeros(len(worst), int)
    zones = [None if state in (HEALTHY, CHANGED) else state for state in states]
    return Trace(np.array([*worst], np.int64), values, 0.0 * none, none, None, zones)


class Judge:
    """`model` gives the field model, or why there is none. It is asked only when needed."""

    def __init__(self, database: Database, site: Site, model: Callable[[], Watch | str]) -> None:
        self._database, self._site, self._model = database, site, model
        self._structure, self._limits = site.structure, site.structure.limits_in_force
        self.lacked: dict[str, str] = {}
        """By task, why its model could not answer for something that needed it."""

    @cached_property
    def watch(self) -> Watch | None:
        if isinstance(model := self._model(), str):
            self.lacked["field"] = model
            return None
        return model

    def table(self, parts: Sequence[Values]) -> Table:
        structure = self._structure
        if structure.computed and parts:
            made = computed.evaluate(self._site, structure.computed, parts)
            parts = [Values.join([*parts, made]).in_order()]
        return Table.of(structure, parts)

    def _batches(self, model: Watch, parts: Sequence[Values], table: Table) -> list[Batch]:
        found = [*batches(model.load_model, chunks.instants(self._site, parts))]
        if untrained := model.load_model.gauges.untrained:
            read = table.times[table.usable[np.isin(table.names, [*untrained])].any(axis=0)]
            if not np.isin(read, np.concatenate([[], *(batch.times for batch in found)])).all():
                self.lacked["field"] = "the model knows none of the gauges that report; train again"
        return found

    def readings(
        self, parts: Sequence[Values], table: Table, names: Collection[str]
    ) -> dict[str, Trace]:
        """Trace these limits. Those on fields are left out where there is no model."""
        structure, traces, fields, doubted = self._structure, {}, {}, []
        for name in names:
            limit = self._limits[name]
            if of := watch.field_of(structure, limit):
                fields[name] = of
            elif sensor := structure.sensor_named(limit.sensor or ""):
                usable = table.usable[row := table.names.index(sensor.id)]
                trace = watch.of_sensor(sensor, table.times[usable], table.readings[row, usable])
                traces[name], beyond = trace, watch.beyond(limit, trace)
                doubted += [(sensor, trace, beyond)] if len(beyond) and sensor.senses_load else []
        if not len(table.times):
            return traces | dict.fromkeys(fields, Trace.empty())
        if (fields or doubted) and (model := self.watch):
            found = self._batches(model, parts, table)
            for batch in found:
                for each in doubted:
                    model.cross_check(*each, batch)
            for name, of in fields.items():
                traces[name] = Trace.join([model.trace(of, batch) for batch in found])
        return traces

    def diagnoses(self, rows: Sequence[Record]) -> list[Answer] | None:
        try:
            return diagnoses.of_stored(self._database, self._site.id, [row.id for row in rows])
        except (Conflict, ModelError) as error:
            self.lacked["damage"] = reason(error)
            return None

    def recordings(self, rows: Sequence[Record], answers: Sequence[Answer]) -> dict[str, Trace]:
        """Trace the limits on damage."""
        judged = [(r.start, a) for r, a in zip(rows, answers, strict=True) if _says_something(a)]
        traces: dict[str, Trace] = {}
        for name, limit in self._limits.items():
            try:
                traces |= {name: _of_diagnoses(limit, judged)} if limit.damage else {}
            except ModelError as error:
                self.lacked["damage"] = str(error)
        return traces

    def _next_recordings(self, name: str, time: int, count: int) -> tuple[Trace, int | None]:
        rows = recordings.unlabelled(self._site, time, times.LATEST, count)
        answers = self.diagnoses(rows) if rows else None
        trace = self.recordings(rows, answers).get(name) if answers else None
        return (trace, rows[-1].start + 1) if trace else (Trace.empty(), None)

    def _next_readings(self, name: str, time: int, count: int) -> tuple[Trace, int | None]:
        structure = self._structure
        sensor = structure.sensor_named(self._limits[name].sensor or "")
        own = [sensor] if sensor else structure.gauges
        if sensor and sensor.formula:
            own = [*filter(None, map(structure.sensor_named, sensor.formula.terms))]
        reach = {each.id: 2**62 for each in own}
        found = queries.nearest(self._site, time, reach, any_one=True, since=time)
        if not found:
            return Trace.empty(), None
        first = min(at for at, _ in found.values())
        [part] = islice(queries.period(self._site, first, times.LATEST), 1)
        last = int(np.unique(part.of(reach).times)[:count][-1])
        parts = [part[part.times <= last]]
        trace = self.readings(parts, self.table(parts), [name]).get(name)
        return (trace, last + 1) if trace else (Trace.empty(), None)

    def following(self, name: str, start: int, count: int) -> list[Sample]:
        limit, horizon = self._limits[name], times.now() + times.FUTURE
        step = self._next_recordings if limit.damage else self._next_readings
        found: list[Sample] = []
        time: int | None = start
        for attempt in range(count + SEARCHED):
            if time is None or len(found) >= count:
                break
            trace, time = step(name, time, count - len(found) << min(attempt, 5))
            found += trace.samples(limit, horizon)
        return found[:count]
