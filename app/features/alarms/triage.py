"""In a busy fleet, look first at the bridges whose new readings are unlike their usual ones.

It decides the order alone. Every other evaluation goes to the bridge that has waited longest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from app.tables import Record

ORDINARY = 3  # The usual three sigma.
"""Root mean squares from the usual loudness, within which a reading waits its turn."""
FADING = 0.01  # By judgement: the last hundred arrivals or so are what is usual.


@dataclass
class _Usual:
    mean: float
    variance: float = 0
    count: int = 1


class Triage:
    def __init__(self) -> None:
        self._usual: dict[str, _Usual] = {}

    def _score(self, waiting: Record) -> float:
        if waiting.loudest is None or (usual := self._usual.get(waiting.structure)) is None:
            return 0
        distance = max(waiting.loudest - usual.mean, usual.mean - waiting.quietest)
        return float(distance / (usual.variance**0.5 or 1e-300))

    def in_order(self, waiting: Sequence[Record]) -> list[str]:
        """Order the rows of `arrivals.with_live_data`, which begin with the longest waiting."""
        scores = {each.structure: self._score(each) for each in waiting}
        unusual = sorted((k for k in scores if scores[k] > ORDINARY), key=lambda k: -scores[k])
        turns = chain.from_iterable(zip_longest(unusual, scores))
        return [*dict.fromkeys(filter(None, turns))]

    def learn(self, taken: Iterable[Record]) -> None:
        for row in (row for row in taken if row.loudness is not None):
            usual = self._usual.setdefault(row.structure, _Usual(row.loudness))
            usual.count += 1
            weight, step = max(1 / usual.count, FADING), row.loudness - usual.mean
            usual.mean += weight * step
            usual.variance += weight * (step * step - usual.variance)
