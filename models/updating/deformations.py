"""The lasting shapes that a structure can take, and what its gauges would read in each.

Each family of static states is reduced to its leading shapes by the SVD of its deflections.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.inference.model import FieldModel
from models.inference.observations import Gauges
from models.mechanics.statics import GRADIENT, LinearStructure
from models.structure import Structure

# By judgement: more shapes fit more kinds of movement, and more of what is only drift.
ALONG, ACROSS = (1, 0.7, 0.5), (1, 1)
"""Sizes of the cosine waves that make up a load on one span: the even one first."""
MOST_SHAPES = 12
LINES = 5
"""Of places across the deck, which vary fastest."""
NOTICEABLE = 1e-4
"""Of the shortest span: a smaller movement is not worth telling from drift."""


@dataclass(frozen=True)
class Deformation:
    """A family of shapes. With white coefficients its largest deflection is about 1 m."""

    name: str
    readings: Array
    """[gauge, shape]."""
    deflections: Array
    """[place, shape]."""

    @classmethod
    def of(cls, name: str, readings: Array, deflections: Array) -> Self:
        largest = np.linalg.norm(deflections, axis=1).max()
        kept = np.linalg.svd(deflections, full_matrices=False)[2][:MOST_SHAPES].T / largest
        return cls(name, readings @ kept, deflections @ kept)


def _sags(mechanics: LinearStructure) -> Iterator[Array]:
    """Give states under smooth loads on each span, as creep would leave it."""
    deck, (along, across) = mechanics.deck, mechanics.roadway

    def waves(where: Array, sizes: tuple[float, ...]) -> Array:
        cosines = np.cos(np.pi * np.outer(range(len(sizes)), where))
        return np.asarray(np.array(sizes)[:, None] * cosines * (abs(where - 0.5) < 0.5)).T

    sideways = across.work @ waves(across.points / deck.width, ACROSS)
    for start, span in zip(deck.u_lines, deck.spans, strict=False):
        lengthways = along.work @ waves((along.points - start) / span, ALONG)
        work = np.einsum("ia,jb->ijab", lengthways, sideways)
        yield mechanics.solve(mechanics.on_road(work.reshape(*work.shape[:2], -1)), tolerance=1e-4)


@dataclass(frozen=True)
class Deformations:
    """All that the search for movement needs of a model. Each array is [gauge], in SI."""

    sensors: list[str]
    places: Array
    """[place, (x, y)]."""
    families: list[Deformation]
    spans: int
    """So many of the first families are each one span's sag."""
    least: float
    """The smallest movement that counts, m."""
    thermal: Array
    """For each kelvin of difference."""
    warming: Array
    """For each kelvin of mean temperature: 0 where it has not been learnt."""

    @classmethod
    def of(cls, model: FieldModel, structure: Structure) -> Self:
        gauges, mechanics, deck = Gauges(model, structure), model.coarse, model.coarse.deck
        u = np.unique(np.linspace(deck.u_lines[:-1], deck.u_lines[1:], 9))
        places = deck.to_xy(u, np.linspace(0, deck.width, LINES))
        shapes = {f"sag of span {k}": each for k, each in enumerate(_sags(mechanics), 1)}
        if len(shapes) > 1:
            shapes["sag of several spans"] = np.concatenate(list(shapes.values()), axis=1)
        for line in np.flatnonzero(deck.support_lines).tolist():
            support = "pier" if 0 < line < len(deck.spans) else "end"
            name = f"settlement of the {support} at u = {deck.u_lines[line]:g}"
            shapes[name] = mechanics.settlement(line)
        gain, gradient, warming = np.outer([1.0, 0, 0], np.ones(len(gauges.sensors)))
        for k, sensor in enumerate(gauges.sensors):
            for own in model.learnt.get(sensor.id, [])[-1:]:
                gain[k], gradient[k], warming[k] = own.gain, own.gradient, own.warming
                warming[k] += gauges.warmth[k, :1].sum()
        thermal = mechanics.read(gauges.sensors, mechanics.respond([GRADIENT]))[:, 0]
        families = [
            Deformation.of(
                name,
                gain[:, None] * mechanics.read(gauges.sensors, each),
                mechanics.observe("deflection", places, each),
            )
            for name, each in shapes.items()
        ]
        thermal = gain * thermal + gradient
        sensors, least = [s.id for s in gauges.sensors], NOTICEABLE * min(deck.spans)
        return cls(sensors, places, families, len(deck.spans), least, thermal, warming)
