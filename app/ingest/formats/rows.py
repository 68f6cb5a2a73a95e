"""Gather values that arrive a row at a time, as in JSON, SenML and line protocol."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from app.ingest.clock import Faults
from app.ingest.formats.json_items import Repeated
from app.ingest.tags import Tags, label_of
from app.ingest.upload import Context, Upload, require_few
from models.arrays import Array
from models.labels import Label


def _number(value: Any) -> float | None:
    """`null` is a gap. Some gateways put their numbers in quotes."""
    with suppress(TypeError, ValueError, OverflowError):
        return np.nan if value in (None, "") else None if isinstance(value, bool) else float(value)
    return None


class Rows:
    def __init__(self, context: Context) -> None:
        self._context, self._tags = context, dict[Tags, int]()
        self._rows: list[tuple[int, int, int]] = []
        self._names: list[Any] = []
        self._numbers: list[Any] = []

    def add(self, place: int, values: Mapping[Any, object], tags: Tags = ()) -> None:
        """`values` are by name, or by `Label`."""
        self._rows.append((place, len(values), self._tags.setdefault(tags, len(self._tags))))
        self._names += values
        self._numbers += values.values()

    def series(self) -> list[object]:
        """Whose each row is."""
        starts = np.cumsum([0, *(count for _, count, _ in self._rows)]).tolist()
        return [
            (*self._names[k : k + 1], row[2]) for k, row in zip(starts, self._rows, strict=False)
        ]

    def _labels(self, tags: Array) -> tuple[list[Label], Array]:
        index = {name: place for place, name in enumerate(dict.fromkeys(self._names))}
        require_few(len(index))
        codes = np.fromiter(map(index.__getitem__, self._names), np.intp, len(self._names))
        used = np.arange(len(index))
        if len(self._tags) > 1:
            used, codes = np.unique(tags * len(index) + codes, return_inverse=True)
        names, every, labels, places = list(index), list(self._tags), dict[Label, int](), []
        for code in used.tolist():
            name, own = names[code % len(names)], every[code // len(names)]
            if isinstance(name, str):
                name = (
                    label_of(name.strip(), own, self._context.structure)
                    if own
                    else Label(name.strip())
                )
            places.append(labels.setdefault(name, len(labels)))
            require_few(len(labels))
        return list(labels), np.array(places, np.intp)[codes]

    def upload(self, stamps: Array, faults: Faults) -> Upload:
        """With each row's time, or what is wrong with it."""
        places, counts, tags = np.array(self._rows, np.intp).reshape(-1, 3).T
        (labels, sensors), rows = self._labels(tags.repeat(counts)), places.repeat(counts)
        tally, numbers, is_timed = self._context.tally, self._numbers, np.ones(len(places), bool)
        for index, reason in faults.items():
            tally.reject(places[index], None, reason, int(counts[index]))
            is_timed[index] = False
        kept = is_timed.repeat(counts)
        for entry, value in enumerate(numbers) if set(map(type, numbers)) - {float} else ():
            numbers[entry] = _number(value)
            if numbers[entry] is None and kept[entry]:
                kept[entry], name = False, labels[sensors[entry]].name
                if isinstance(value, Repeated):
                    tally.reject(rows[entry], name, "the row has this name twice", len(value))
                else:
                    tally.reject(rows[entry], name, f"{str(value)[:40]!r} is not a number")
                    tally.texts += 1
        return Upload(labels, stamps.repeat(counts), sensors, np.array(numbers, float), rows)[kept]
