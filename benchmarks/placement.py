"""Proposed layouts against hand-made and random ones, under lorries that the job never saw."""

import numpy as np

from benchmarks.harness import report, service, timed
from models.description.quantities import MOMENTS
from models.inference.batch import Batch
from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.inference.model import FieldModel, gauge_of
from models.mechanics.plate.statics import RitzPlate
from models.structure import Structure
from models.traffic.vehicles import random_traffic
from models.training.prior import with_prior
from tests import histories
from tests.conftest import Bridge
from tests.elements import FiniteElements
from tests.plates import simulate_readings
from tests.references import case, grid, relative_error


class Trial:
    """Finite elements give the truth and the readings; the estimator has each layout's prior."""

    def __init__(self, description, instants=400):
        self.description, structure = description, Structure(**description)
        plate, self.rng = structure.deck, np.random.default_rng(11)
        elements, self.points = FiniteElements(plate, 0.6), grid(plate, 0.35)
        loads = (random_traffic(plate, structure.load.lanes, self.rng) for _ in range(instants))
        self.solutions, self.network = (
            [*map(elements.solve, loads)],
            RitzPlate.initial(plate, (18, 18)),
        )
        fields = [solution.fields(self.points) for solution in self.solutions]
        self.truth = np.array([[each[quantity] for each in fields] for quantity in MOMENTS])

    def errors(self, sensors):
        """Median over the instants: of moment_x, and of the three moments together."""
        # The layouts leave out the thermometers, which would say that these loads have no gradient.
        structure = Structure(**self.description | {"sensors": sensors, "sheltered": True})
        gauges = {sensor.id: gauge_of(sensor) for sensor in structure.gauges}
        model = with_prior(FieldModel(self.network, self.network, np.empty(0), gauges), structure)
        estimator, count = Estimator(model, structure), len(self.solutions)
        table = [
            [*simulate_readings(structure, each, self.rng).values()] for each in self.solutions
        ]
        batch = Batch(estimator, Instants(list(gauges), np.arange(count), np.array(table)))
        values = np.array([batch.values(estimator.influence(q, self.points)).T for q in MOMENTS])
        alone, together = (
            relative_error(values[0], self.truth[0], 1),
            relative_error(values, self.truth, (0, 2)),
        )
        return np.median(alone), np.median(together)

    def scattered(self, sensors):
        """The same sensors, anywhere."""
        plate = self.network.plate
        u, y = self.rng.uniform(
            0.35, [plate.length - 0.35, plate.width - 0.35], (len(sensors), 2)
        ).T
        return [
            s | {"x": a + b * plate.tan_skew, "y": b} for s, a, b in zip(sensors, u, y, strict=True)
        ]


def proposed(api, description):
    """A quarter fewer of each kind: the job's result, the hand-made gauges, and its seconds."""
    made = [s for s in description["sensors"] if s["quantity"] in ("strain", "deflection")]
    kinds, fewer = [s["quantity"] for s in made], int(0.75 * len(made))
    budget = {"deflection": int(0.75 * kinds.count("deflection"))}
    budget["strain"], bridge = fewer - budget["deflection"], Bridge(api, description)
    seconds = timed(lambda: api.train(bridge.id, "placement", options={"budget": budget}))
    return bridge.call("GET", "/jobs")[0]["result"], made, seconds


if __name__ == "__main__":
    with service() as api:
        for name, description in (
            ("shared deck", case("deck")),
            ("own bridge", histories.bridge()),
        ):
            result, made, seconds = proposed(api, description)
            report(f"{name}: job, s", seconds, 60)
            trial, sensors = Trial(description), result["sensors"]
            ours, hand = trial.errors(sensors), trial.errors(made)
            best = np.min([trial.errors(trial.scattered(sensors)) for _ in range(100)], axis=0)
            for k, what in enumerate(("moment_x", "all moments")):
                report(f"{name}, {what}: {len(made)} hand-placed gauges", hand[k])
                report(f"{name}, {what}: best of 100 random layouts of {len(sensors)}", best[k])
                report(f"{name}, {what}: {len(sensors)} proposed", ours[k], min(hand[k], best[k]))
            report(f"{name}: the job's own expectation for its proposal", result["error"])
            report(f"{name}: and for the hand-made layout", result["existing"]["error"])
