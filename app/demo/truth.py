"""What the demo's bridge really does: finer elements than the service's answers come from."""

import numpy as np

from models.arrays import Array
from models.description.loads import Load
from models.description.sensors import Sensor
from models.mechanics.deck.description import Deck
from models.mechanics.deck.statics import SolidDeck
from models.structure import Structure


class Truth:
    def __init__(self, structure: Structure) -> None:
        assert isinstance(structure.model, Deck)
        self.mechanics = SolidDeck.of(structure.model, density=1, order=3)

    def read(self, sensors: list[Sensor], states: Array) -> Array:
        """Give [load, sensor], at the reference temperature."""
        is_gauge = np.array([sensor.senses_load for sensor in sensors])
        reference = self.mechanics.deck.material.reference_temperature
        values = np.full((len(sensors), states.shape[1]), reference, float)
        values[is_gauge] = self.mechanics.read([s for s in sensors if s.senses_load], states)
        return values.T

    def under(self, sensors: list[Sensor], loads: list[Load]) -> Array:
        return self.read(sensors, self.mechanics.respond(loads))
