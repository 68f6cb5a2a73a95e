"""The summaries that are kept ready for every structure: all that its monthly report needs."""

from typing import Any

from app.storage.ready import Ready
from models.assessment.crossings import Crossings
from models.assessment.envelope import Envelope
from models.assessment.rainflow import Rainflow
from models.assessment.summary import Summary
from models.description.quantities import Quantity
from models.inference.estimator import Estimator

FIELDS: list[Quantity] = [
    "deflection",
    "moment_x",
    "moment_y",
    "section_shear",
    "reaction",
    "girder_moment",
    "bearing_reaction",
]


class Standard:
    def __init__(self, version: Ready[Estimator]) -> None:
        estimator, structure, deck = version.model, version.structure, version.model.deck
        quantities = [q for q in FIELDS if q in deck.quantities]
        virtual = structure.virtual_sensors.items()
        self.fields = {q: Envelope(estimator, q, deck.survey(q)) for q in quantities}
        self.sensors = {k: Envelope(estimator, s.quantity, s.point, s.depth) for k, s in virtual}
        self.cycles = {name: Rainflow(estimator, each) for name, each in virtual if each.fatigue}
        self.checks = {
            name: Envelope(estimator, check.quantity, deck.checked(check))
            for name, check in structure.checks.items()
        }
        self.crossings = Crossings(estimator)
        self.summaries: list[Summary[Any]] = [
            *self.fields.values(),
            *self.sensors.values(),
            *self.cycles.values(),
            *self.checks.values(),
            self.crossings,
        ]
