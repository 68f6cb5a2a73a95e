"""Gather values that arrive a row at a time, as in JSON, SenML and line protocol."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, compress
from typing import Any

import numpy as np

from app.features.ingest.clock import Faults
from app.features.ingest.formats.json_items import Repeated
from app.features.ingest.tags import Tags, label_of
from app.features.ingest.tally import Tally
from app.features.ingest.upload import Context, Upload, require_few
from models.arrays import Array
from models.description.labels import Label


def _number(value: Any) -> float | None:
    """`null` is a gap. Some gateways put their numbers in quotes."""
    if value is None or value == "":
        return np.nan
    try:
        return None if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        return None


def with_numbers(upload: Upload, given: list[Any], tally: Tally) -> Upload:
    """Give each entry its value, and reject the entries whose value is no number."""
    if set(map(type, given)) <= {float}:
        return replace(upload, numbers=np.fromiter(given, float, len(given)))
    numbers, kept = [*map(_number, given)], np.ones(len(given), bool)
    for entry, number in enumerate(numbers):
        if number is None:
            kept[entry], value = False, given[entry]
            where = upload.rows[entry], upload.labels[upload.sensors[entry]].name
            if isinstance(value, Repeated):
                tally.reject(*where, "the row has this name twice", len(value))
            else:
                tally.reject(*where, f"{str(value)[:40]!r} is not a number")
                tally.texts += 1
    return replace(upload, numbers=np.array(numbers, float))[kept]


class Rows:
    def __init__(self, context: Context) -> None:
        self._context, self._tags = context, dict[Tags, int]()
        self._places, self._counts, self._whose = list[int](), list[int](), list[int]()
        self._names: list[str] = []
        self._numbers: list[Any] = []

    def add(self, place: int, values: Mapping[str, object], tags: Tags = ()) -> None:
        self._places.append(place)
        self._counts.append(len(values))
        self._whose.append(self._tags.setdefault(tags, len(self._tags)))
        self._names += values
        self._numbers += values.values()

    def series(self) -> list[object]:
        """Tell whose each row is."""
        rows = zip(accumulate(self._counts, initial=0), self._whose, strict=False)
        return [(*self._names[start : start + 1], whose) for start, whose in rows]

    def _labels(self, tags: Array) -> tuple[list[Label], Array]:
        given, count = self._names, len(self._counts)
        first = given[: sum(self._counts[:1])]
        is_regular = len(first) * count == len(given) and first * count == given
        index = {name: k for k, name in enumerate(dict.fromkeys(first if is_regular else given))}
        require_few(len(index), self._context.structure)
        if is_regular:
            codes = np.arange(len(given)) % max(len(first), 1)
        else:
            codes = np.fromiter(map(index.__getitem__, given), np.intp, len(given))
        used = np.arange(len(index))
        if len(self._tags) > 1:
            used, codes = np.unique(tags * len(index) + codes, return_inverse=True)
        names, every = [name.strip() for name in index], list(self._tags)
        labels, places, structure = dict[Label, int](), [], self._context.structure
        for code in used.tolist():
            name, own = names[code % len(names)], every[code // len(names)]
            label = label_of(name, own, structure) if own else Label(name)
            places.append(labels.setdefault(label, len(labels)))
            require_few(len(labels), self._context.structure)
        return list(labels), np.array(places, np.intp)[codes]

    def upload(self, stamps: Array, faults: Faults) -> Upload:
        """Finish the rows, given each one's time or what is wrong with it."""
        places, counts, tags = np.array([self._places, self._counts, self._whose], np.intp)
        (labels, sensors), rows = self._labels(tags.repeat(counts)), places.repeat(counts)
        kept = self._context.tally.reject_rows(places, counts, faults)
        unread = Upload(labels, stamps.repeat(counts), sensors, np.empty(len(rows)), rows)
        given = list(compress(self._numbers, kept)) if faults else self._numbers
        return with_numbers(unread[kept], given, self._context.tally)
