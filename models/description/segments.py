"""A fibre `F1` as sensors: its points `F1#17`, segments `F1#1-80` and extremes `F1#max`, `F1#min`.

Models use each segment's mean strain as a long gauge. Single points would repeat each other's
errors, and show cracks and welds that no elastic model has. Those show in the extremes.
"""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np

from models.arrays import Array
from models.description.base import Point
from models.description.fibres import Run
from models.description.sensors import TYPICAL_NOISE, Sensor

SEGMENT = 1.0  # m. By judgement: several cracks long, and short beside a span.
SEGMENTS = 50  # About the most in a fibre. By judgement: more add time, and no knowledge.
# Of a segment's points, for its mean to count. The rest move its middle by a tenth of it at most.
QUORUM = 0.8  # By judgement.
# Degrees from `x` within which a run counts as longitudinal: it may follow a haunch. By judgement:
# more allows a steeper haunch, and takes more inclined runs for longitudinal ones.
ALONG = 15


class OfFibre(Sensor):
    """One of its points, unless it is a `Summary`."""

    @classmethod
    def of(cls, sensor: Sensor, suffix: object, **changes: Any) -> Self:
        own = {"id": f"{sensor.id}#{suffix}", "channel": None, "formerly": ()}
        fields: dict[str, Any] = vars(sensor) | own | changes
        return cast(Self, cls.model_construct(**fields))

    @property
    def instrument(self) -> str:
        return self.id.rpartition("#")[0]

    @property
    def why_not_posted(self) -> str | None:
        return None


class Summary(OfFibre):
    @property
    def why_not_posted(self) -> str | None:
        return "this sensor is computed from its fibre's points"


class Segment(Summary):
    numbers: tuple[int, int]
    """Of its first and last point."""
    ends: tuple[Point, Point]
    """Half a spacing beyond those."""

    @property
    def size(self) -> int:
        return self.numbers[1] - self.numbers[0] + 1

    @property
    def mounting(self) -> dict[str, object]:
        return {"fibre": self.ends}

    def places(self, count: int) -> Array:
        """Give so many places evenly along it, but no more than it has points."""
        count, (start, end) = min(count, self.size), np.array(self.ends)
        return np.asarray(start + np.outer((np.arange(count) + 0.5) / count, end - start))


def _segments(sensor: Sensor, run: Run, length: float) -> Iterator[Segment]:
    (first, last), along = run.points, abs(run.end[0] - run.start[0])
    angle = math.degrees(math.acos(min(along / run.length, 1)))
    count = min(max(round(run.length / length), 1), last - first + 1)
    # Averaging removes noise, but not the errors that neighbouring points share.
    noise = sensor.si_noise / abs(sensor.gain)
    shared = min(noise, TYPICAL_NOISE["strain"] / abs(sensor.gain))
    for start, end in pairwise(
        np.linspace(first, last + 1, count + 1).round().astype(int).tolist()
    ):
        yield Segment.of(
            sensor,
            f"{start}-{end - 1}",
            **dict(zip("xyz", run.place((start + end - 1) / 2), strict=False)),
            fibre=None,
            angle=angle * (angle > ALONG),
            gauge_length=(end - start) * run.spacing,
            noise=max(noise / math.sqrt(end - start), shared),
            numbers=(start, end - 1),
            ends=(run.place(start - 0.5), run.place(end - 0.5)),
        )


class FibreSensors:
    def __init__(self, sensor: Sensor) -> None:
        assert sensor.fibre is not None
        self._sensor, self.size, runs = sensor, sensor.fibre.points, sensor.fibre.runs
        length = max(SEGMENT, sum(run.length for run in runs) / SEGMENTS)
        self.segments = [each for run in runs for each in _segments(sensor, run, length)]
        self.extremes = {name: Summary.of(sensor, name) for name in ("max", "min")}
        self.summaries: list[Sensor] = [*self.segments, *self.extremes.values()]

    @cached_property
    def points(self) -> list[str]:
        return [f"{self._sensor.id}#{k}" for k in range(1, self.size + 1)]

    @cached_property
    def segment_of(self) -> dict[str, int]:
        """The index of the segment, by the id of each point that is in a run."""
        return {
            name: index
            for index, each in enumerate(self.segments)
            for name in self.points[each.numbers[0] - 1 : each.numbers[1]]
        }

    @cached_property
    def by_suffix(self) -> dict[str, Sensor]:
        points = (OfFibre.of(self._sensor, k) for k in range(1, self.size + 1))
        return {each.id.rpartition("#")[2]: each for each in (*points, *self.summaries)}


sensors_of = lru_cache(64)(FibreSensors)
"""A description's later versions share them."""
