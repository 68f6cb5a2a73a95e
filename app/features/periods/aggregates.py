"""Summaries of a period, from the stored ones of its days and hours and from the readings between.

A stored summary carries a stamp of the model and of the blocks that it was made from. Late or
deleted readings, a new model and a corrected sensor all change the stamp, so it is never stale.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import delete, insert, select

from app.features.periods.replay import Replay
from app.storage import retention, structures
from app.storage.readings import chunks
from app.tables import aggregates
from models import archive
from models.assessment.summary import Summary
from models.times import Period

_BASIS = {"sensors", "sensor_history", "freshness", "sheltered"}
_REVISION = 2
"""Raised when the same readings are summarised differently, so that all is made again."""


class Aggregates:
    """Of one structure from `start` to `end`. Results are None where no gauge was read."""

    def __init__(
        self, replay: Replay, summaries: Sequence[Summary[Any]], start: int, end: int
    ) -> None:
        self._replay, self._summaries, self._period = replay, summaries, (start, end)
        self._keys, structure = {summary.key for summary in summaries}, replay.version.structure
        self._reach = max(structure.reaches.values(), default=0)
        basis = f"{_REVISION} {replay.version.number} {structure.model_dump_json(include=_BASIS)}"
        self._basis = hashlib.sha256(basis.encode())
        self._own = (aggregates.c.structure == replay.id) & aggregates.c.key.in_(self._keys)
        query = select(aggregates.c.first, aggregates.c.last, aggregates.c.stamp).where(self._own)
        query = query.where(aggregates.c.first >= start, aggregates.c.last <= end)
        with replay.database.read() as connection:
            reached = start - self._reach, end + self._reach
            self.headers = chunks.outline(connection, replay.id, *reached)
            self.retired = retention.last_retired(connection, replay.id)
            counts = Counter(map(tuple, connection.execute(query)))
        self.current = sorted(
            (first, last)
            for (first, last, stamp), count in counts.items()
            if first <= self.retired
            or (count == len(self._keys) and stamp == self._stamp(first, last))
        )
        """The periods whose stored summaries hold. Those of retired readings are all there is."""

    def _stamp(self, first: int, last: int) -> str:
        start = self.headers[:, 1].searchsorted(first - self._reach)
        end = self.headers[:, 0].searchsorted(last + self._reach, "right")
        stamp = self._basis.copy()
        stamp.update(self.headers[start:end].tobytes())
        return stamp.hexdigest()[:24]

    def _merged(self, parts: Iterable[list[Any]]) -> list[Any]:
        totals: list[Any] = [None] * len(self._summaries)
        for part in parts:
            totals = [
                (total or later) if None in (total, later) else summary.merge(total, later)
                for summary, total, later in zip(self._summaries, totals, part, strict=True)
            ]
        return totals

    def _replayed(self, start: int, end: int) -> Iterator[list[Any]]:
        periods = chunks.cut(self.headers, start, end)
        return self._replay.each(lambda batch: [s.of(batch) for s in self._summaries], periods)

    def _parts(self) -> Iterator[list[Any]]:
        start, end = self._period
        for first, last in self.current:
            query = select(aggregates.c.key, aggregates.c.data).filter_by(first=first, last=last)
            with self._replay.database.read() as connection:
                data = dict(connection.execute(query.where(self._own)).all())
            if first >= start and (len(data) == len(self._keys) or first <= self.retired):
                yield from self._replayed(start, first - 1)
                yield [
                    data.get(s.key) and archive.load(s.kind, data[s.key]) for s in self._summaries
                ]
                start = last + 1
        yield from self._replayed(start, end)

    def total(self) -> list[Any]:
        return self._merged(self._parts())

    def store(self, period: Period) -> None:
        """Store a period's summaries in place of whatever was stored for any part of it."""
        (first, last), replay = period, self._replay
        results = zip(self._summaries, self._merged(self._replayed(first, last)), strict=True)
        data = {summary.key: result and archive.dump(result) for summary, result in results}
        row = {"structure": replay.id, "first": first, "last": last, "stamp": self._stamp(*period)}
        rows = [row | {"key": key, "data": each} for key, each in data.items()]
        with structures.writing(replay.database, replay.id) as site:
            site.connection.execute(forgetting(replay.id, first, last))
            site.connection.execute(insert(aggregates), rows)


def forgetting(structure_id: str, start: int, end: int) -> Any:
    """Give the statement that deletes the summaries which a period touches."""
    touched = (aggregates.c.first <= end) & (aggregates.c.last >= start)
    return delete(aggregates).where(aggregates.c.structure == structure_id, touched)
