"""The summaries that are kept ready for every structure: all that its monthly report needs."""

from typing import Any

from app.versions.ready import Ready
from models.field.estimator import Estimator
from models.periods.crossings import Crossings
from models.periods.envelope import Envelope
from models.periods.rainflow import Rainflow
from models.periods.summary import Summary
from models.plate.places import survey
from models.plate.quantities import Quantity


class Standard:
    def __init__(self, version: Ready[Estimator]) -> None:
        estimator, structure, plate = version.model, version.structure, version.model.plate
        quantities: list[Quantity] = [
            "deflection",
            "moment_x",
            "moment_y",
            "section_shear",
            "reaction",
        ]
        if plate.girders:
            quantities.append("girder_moment")
        virtual = structure.virtual_sensors.items()
        self.fields = {q: Envelope(estimator, q, survey(plate, q)) for q in quantities}
        self.sensors = {k: Envelope(estimator, s.quantity, s.point, s.depth) for k, s in virtual}
        self.cycles = {name: Rainflow(estimator, each) for name, each in virtual if each.fatigue}
        self.checks = {
            name: Envelope(estimator, check.quantity, check.points(plate))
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
