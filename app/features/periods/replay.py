"""A structure's stored readings, replayed through its field model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from app.database import Database
from app.storage import loads, structures
from app.storage.readings import chunks, queries
from app.storage.ready import Ready, estimator_of
from app.storage.structures import Site
from models.arrays import Array
from models.description.checks import VirtualSensor
from models.inference.batch import Batch, batches
from models.inference.estimator import Estimator
from models.times import Period, to_micros

KNOWN_INSTANTS = 10  # By judgement.
"""A stored load that covers more is replayed as unknown: each instant would need its own solve."""


@dataclass(frozen=True)
class Replay:
    database: Database
    id: str
    version: Ready[Estimator]

    @classmethod
    def of(
        cls, database: Database, structure_id: str, number: int | None = None, *, keep: bool = True
    ) -> Self:
        with structures.reading(database, structure_id) as site:
            return cls(database, structure_id, estimator_of(site, number, keep=keep))

    def chunks(self, start: int, end: int) -> list[Period]:
        with self.database.read() as connection:
            return chunks.cut(chunks.outline(connection, self.id, start, end), start, end)

    def batches(self, period: Period) -> Iterator[Batch]:
        with self.database.read() as connection:
            site = Site(connection, self.id, self.version.structure)
            instants = chunks.instants(site, list(queries.period(site, *period)))
        return batches(self.version.model, instants)

    def each[T](self, work: Callable[[Batch], T], periods: Sequence[Period]) -> Iterator[T]:
        """Do the work for every batch of these chunks, in order."""
        results = chunks.side_by_side(lambda period: [*map(work, self.batches(period))], periods)
        return chain.from_iterable(results)

    def history(self, sensor: VirtualSensor, batch: Batch) -> Array:
        """Give [(value, std), instant], as if each instant had been asked for singly."""
        estimator, times = self.version.model, batch.times
        quantity, point, depth = sensor.quantity, sensor.point, sensor.depth
        history = np.array(batch.estimates(estimator.influence(quantity, point, depth), 0))
        with self.database.read() as connection:
            known = loads.in_period(connection, self.id, int(times[0]), int(times[-1]))
        for load in known:
            bounds = to_micros(load.time), to_micros(load.end or load.time) + 1
            covered = range(*np.searchsorted(times, bounds))
            for row in covered if len(covered) <= KNOWN_INSTANTS else ():
                readings, time = batch.instants.row(row), int(times[row])
                one = estimator.estimate(point, [quantity], readings, load, depth, time)
                history[:, row] = np.ravel(one.fields[quantity])
        return history
