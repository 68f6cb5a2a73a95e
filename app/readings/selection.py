"""The sensors that a query names, real and virtual."""

import json
from collections.abc import Iterator

import numpy as np
from sqlalchemy import Text, cast, select

from app.database import Database
from app.periods import virtual
from app.periods.replay import Replay
from app.problems import Invalid
from app.readings import queries, stretches
from app.readings.blocks import TOUCHED
from app.readings.stretches import STRETCH_VALUES, Period
from app.readings.values import Values
from app.structures import store as structures
from app.tables import blocks


class Selection:
    """With no names, every real sensor that has readings in the period."""

    def __init__(
        self, database: Database, structure_id: str, names: list[str] | None, period: Period
    ) -> None:
        self._database, self._id, self._period = database, structure_id, period
        self.structure = structure = structures.read(database, structure_id)
        found = {name: structure.virtual_named(name) for name in names or ()}
        self.virtual = {own: structure.virtual_sensors[own] for own in found.values() if own}
        self.real = list(dict.fromkeys(structure.id_of(k) for k, own in found.items() if not own))
        undeclared = [name for name in self.real if not structure.sensor_named(name)]
        stored = self._stored() if names is None or undeclared else []
        for name in set(undeclared) - set(stored):
            raise Invalid(f"sensors: the structure has no sensor {name!r}")
        self.real = stored if names is None else self.real
        self.columns = self.real + virtual.columns(self.virtual)
        self.replay = Replay.of(database, structure_id) if self.virtual else None

    def _stored(self) -> list[str]:
        start, end = self._period
        query = select(cast(blocks.c.sensors, Text)).where(TOUCHED).distinct()
        with self._database.read() as connection:
            lists = connection.scalars(query, {"id": self._id, "start": start, "end": end})
            stored = {self.structure.id_of(name) for each in lists for name in json.loads(each)}
        declared = [sensor.id for sensor in self.structure.sensors if sensor.id in stored]
        return declared + sorted(stored - set(declared))

    def _of(self, period: Period) -> list[Values]:
        parts = []
        if self.real:
            with self._database.read() as connection:
                stored = queries.period(connection, self._id, self.structure, *period)
                parts = [each[np.isin(each.names, self.real)[each.sensors]] for each in stored]
        if self.replay is None:
            return parts
        made = (
            virtual.as_values(self.replay, self.virtual, b) for b in self.replay.batches(period)
        )
        both = Values.join([*parts, *made])
        return [both[both.times.argsort(kind="stable")] if parts else both]

    def values(self, rows: int = STRETCH_VALUES) -> Iterator[Values]:
        """In order of time. No transaction stays open while the caller reads.

        It works ahead by about as many `rows` as the caller expects to want.
        """
        with self._database.read() as connection:
            headers = stretches.outline(connection, self._id, *self._period)
        most = min(rows * (len(self.structure.sensors) + 1), STRETCH_VALUES)
        periods = stretches.cut(headers, *self._period, most // (1 + len(self.virtual) // 10) + 1)
        for parts in stretches.side_by_side(self._of, periods):
            yield from parts
