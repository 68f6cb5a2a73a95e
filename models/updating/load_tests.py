"""Whether the structure was the same throughout a load test.

Each load gives a weighted median of `reading / expected`. A change is a step in its logarithm.
"""

import numpy as np

from models.arrays import Array
from models.description.loads import Load
from models.inference.instants import Instants
from models.inference.model import FieldModel
from models.inference.observations import Gauges
from models.mechanics.statics import GRADIENT
from models.structure import Structure
from models.times import DAY
from models.updating.changes import Change

# By judgement: lower limits find a smaller change, and take more mistakes in the loads for one.
PAUSE = DAY / 24
"""Known loads further apart than this are separate visits."""
LEAST = {True: 0.05, False: 0.2}
"""A change counts from this fraction between visits, and from that within one."""
SCATTER = 0.01
SIGNIFICANT = 4


def _responses(model: FieldModel, structure: Structure, tests: Instants) -> Array:
    """Give [(ratio to the model's, its std), load]. One wild gauge moves neither."""
    gauges, mechanics = Gauges(model, structure), model.coarse
    loads = [Load(pressure=k.pressure, patches=k.patches) for k in tests.known_loads.values()]
    readings = mechanics.read(gauges.sensors, mechanics.respond([GRADIENT, *loads], 1e-5))
    observed, found = gauges.observe(tests), np.full((2, len(tests)), np.inf)
    for row, load in enumerate(tests.known_loads.values()):
        used, weather = np.isfinite(observed.values[:, row]), observed.heat[row]
        values, noise = observed.values[used, row], observed.noise[used, observed.regimes[row]]
        thermal, expected = readings[used][:, [0, 1 + row]].T
        known = load.temperature_difference
        heat = thermal * (weather.difference if known is None else known)
        expected = expected / mechanics.deck.material.softening(weather.mean) + 1e-30
        weights = expected**2 / (noise**2 + (0.1 * heat) ** 2)
        if weights.sum() > 100:
            ratios, votes = (values - heat) / expected, weights.clip(max=1 / 0.03**2)
            ratio = np.quantile(ratios, 0.5, weights=votes, method="inverted_cdf")
            found[:, row] = ratio, weights.sum() ** -0.5
    return found


def change_during(model: FieldModel, structure: Structure, tests: Instants) -> Change | None:
    """Find the likeliest step in the response to known loads, which one fit to all would blur."""
    if len(tests) < 2:
        return None
    ratios, stds = _responses(model, structure, tests)
    telling = np.isfinite(ratios) & (ratios > 0)
    logs, times = np.log(ratios[telling]), tests.times[telling]
    stds = np.hypot(stds[telling] / ratios[telling], SCATTER)
    found = []
    for first in range(1, len(logs)):
        parts = np.split(logs, [first])
        before, after = map(np.median, parts)
        misfits = abs(np.concatenate([parts[0] - before, parts[1] - after]))
        variances = np.split(np.maximum(stds, 1.483 * np.median(misfits)) ** 2, [first])
        error = 1.25 * np.sqrt(sum(1 / (1 / each).sum() for each in variances))
        least = LEAST[bool(times[first] - times[first - 1] > PAUSE)]
        if abs(after - before) > max(least, SIGNIFICANT * error):
            change = Change(None, int(times[first]), "load_test", float(np.expm1(after - before)))
            found.append((misfits.sum(), change))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def since_the_change(tests: Instants, change: Change | None) -> Instants:
    """A later visit is a test of its own. A change within one may be a mistake in the loads."""
    if change is None:
        return tests
    is_later = tests.times >= change.time
    return tests[is_later] if change.time - tests.times[~is_later][-1] > PAUSE else tests
