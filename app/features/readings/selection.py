"""The sensors that a query names, measured, computed and virtual."""

from collections.abc import Iterable, Iterator
from itertools import chain

from app.database import Database
from app.features.periods import virtual
from app.features.periods.replay import Replay
from app.problems import Invalid
from app.storage import structures
from app.storage.readings import chunks, computed, queries
from app.storage.readings.chunks import CHUNK_VALUES
from app.storage.readings.values import Values, require_indexable
from app.storage.structures import Site
from models.times import Period


class Selection:
    """With no names, it holds every measured sensor that has readings in the period."""

    def __init__(
        self, database: Database, structure_id: str, names: list[str] | None, period: Period
    ) -> None:
        self._database, self._id, self._period = database, structure_id, period
        self.structure = structure = structures.read(database, structure_id)
        found = {name: structure.virtual_named(name) for name in names or ()}
        self.virtual = {own: structure.virtual_sensors[own] for own in found.values() if own}
        named = (structure.sensor_named(name) or name for name, own in found.items() if not own)
        ids = (structure.id_of(each) if isinstance(each, str) else each.id for each in named)
        declared = list(dict.fromkeys(ids))
        self.fibres = [name for name in declared if name in structure.fibres]
        self.real = self._as_points(declared)
        self.computed = [sensor for sensor in structure.computed if sensor.id in self.real]
        undeclared = [name for name in self.real if not structure.sensor_named(name)]
        stored = self._stored() if names is None or undeclared else []
        for name in set(undeclared) - set(stored):
            raise Invalid(f"sensors: the structure has no sensor {name!r}")
        self.real = stored if names is None else self.real
        self.columns = self.real + virtual.columns(self.virtual)
        require_indexable(self.columns)
        self.replay = Replay.of(database, structure_id) if self.virtual else None

    def _as_points(self, ids: Iterable[str]) -> list[str]:
        """A fibre stands for all of its points."""
        fibres = self.structure.fibres
        each = (fibres[name].points if name in fibres else [name] for name in ids)
        return list(dict.fromkeys(chain.from_iterable(each)))

    def _stored(self) -> list[str]:
        with self._database.read() as connection:
            labels = queries.labels(connection, self._id, *self._period)
        stored = set(map(self.structure.id_of, labels))
        declared = self._as_points(sensor.id for sensor in self.structure.sensors)
        declared = [name for name in declared if name in stored]
        return declared + sorted(stored - set(declared))

    def _of(self, period: Period) -> list[Values]:
        parts, made, wanted = [], [], set(self.real)
        if wanted:
            with self._database.read() as connection:
                site = Site(connection, self._id, self.structure)
                stored = list(queries.period(site, *period))
                parts = [each.of(wanted).compact() for each in stored]
                made = [computed.evaluate(site, self.computed, stored)] if self.computed else []
        if self.replay is not None:
            batches = self.replay.batches(period)
            made += [virtual.as_values(self.replay, self.virtual, batch) for batch in batches]
        if not made:
            return parts
        joined = Values.join([*parts, *made])
        return [joined.in_order() if wanted else joined]

    def values(self, rows: int = CHUNK_VALUES) -> Iterator[Values]:
        """Yield them in order of time. No transaction stays open while the caller reads.

        It works ahead by about as many `rows` as the caller expects to want.
        """
        with self._database.read() as connection:
            headers = chunks.outline(connection, self._id, *self._period)
        width = len(self.structure.sensors) + self.structure.fibre_points + 1
        most = min(rows * width, CHUNK_VALUES)
        periods = chunks.cut(headers, *self._period, most // (1 + len(self.virtual) // 10) + 1)
        for parts in chunks.side_by_side(self._of, periods):
            yield from parts
