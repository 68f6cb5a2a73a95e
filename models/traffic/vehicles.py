"""Lorries: axles at fixed spacings that keep their lane and their speed."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.description.loads import Load, Patch
from models.mechanics.geometry import Superstructure

LORRIES = (
    ((0, 70e3), (4.5, 130e3)),
    ((0, 70e3), (4.2, 120e3), (5.5, 120e3)),
    ((0, 70e3), (3.2, 150e3), (8.4, 90e3), (9.7, 90e3), (11.0, 90e3)),
    ((0, 70e3), (3.4, 140e3), (9.4, 90e3), (11.2, 90e3)),
)
"""Distance from the first axle (m) and weight (N) of each axle, after EN 1991-2 fatigue model 4."""
TRACK = 2.0  # Between the wheels of an axle, m, as in EN 1991-2.
WHEEL = 0.8  # Side of a tyre's footprint, m, spread to the middle of a usual slab by judgement.


def random_traffic(
    deck: Superstructure, lanes: tuple[float, ...], rng: np.random.Generator
) -> Load:
    """Draw one instant with a part-laden lorry in one lane, and perhaps others beside it."""
    patches: list[Patch] = []
    while not patches:
        for lane in rng.permutation(lanes)[: rng.integers(1, len(lanes) + 1)]:
            centre, laden = lane + rng.normal(0, 0.25), rng.uniform(0.4, 1.1)
            heading = rng.choice([-1, 1])
            front = rng.uniform(-3, deck.length + 3) + float(deck.x_of(0, lane))
            for behind, weight in LORRIES[rng.integers(len(LORRIES))]:
                x = front - heading * behind
                patches += [
                    Patch(x=x, y=y, size=WHEEL, force=laden * weight / 2)
                    for y in (centre - TRACK / 2, centre + TRACK / 2)
                    if 0 < y < deck.width and 0 < deck.u_of(np.array([x, y])) < deck.length
                ]
    return Load(patches=tuple(patches))


@dataclass(frozen=True)
class Lorry:
    arrives: float
    """When its first axle reaches the deck, s. Odd lanes run against `x`."""
    lane: int
    axles: tuple[tuple[float, float], ...]
    speed: float = 20

    @property
    def weight(self) -> float:
        return sum(weight for _, weight in self.axles)

    def places(self, times: Array, length: float) -> Array:
        """Give `u` [axle, time] on a deck of this length, or beyond its ends."""
        travelled = self.speed * (times - self.arrives) - np.array(self.axles)[:, :1]
        return np.asarray(length - travelled if self.lane % 2 else travelled)


def random_lorries(
    seconds: float, headway: float, lanes: int, rng: np.random.Generator
) -> list[Lorry]:
    """Draw part-laden lorries `headway` seconds apart on average, and never under half of that."""
    arrivals = np.cumsum(headway * (1 + rng.exponential(size=int(2 * seconds / headway) + 1)) / 2)
    lorries = []
    for time in arrivals[arrivals < seconds].tolist():
        laden, axles = rng.uniform(0.4, 1.1), LORRIES[rng.integers(len(LORRIES))]
        weighed = tuple((behind, laden * weight) for behind, weight in axles)
        lorries.append(Lorry(time, int(rng.integers(lanes)), weighed, rng.uniform(15, 25)))
    return lorries
