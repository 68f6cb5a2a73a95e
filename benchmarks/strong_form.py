"""One compiled step of the first paper's method: SN5, on 1,213 points."""

import time

import numpy as np
import tensorflow as tf

from benchmarks.harness import report
from benchmarks.papers.slab import PLATE, POINTS, PRESSURE, truth
from models.mechanics.plate.probes import probes
from models.strong_form.description import Recipe
from models.strong_form.losses import Readings
from models.training.strong_form import RATE, scales_of, start, step

STEPS = 200

if __name__ == "__main__":
    pressures, recipe = np.full(len(POINTS), PRESSURE), Recipe()
    readings = Readings(
        probes(PLATE, "deflection", POINTS), pressures, PRESSURE * truth(False)["deflection"]
    )
    state, terms = start(scales_of(PLATE, recipe, pressures), recipe, readings)
    for done in range(1 + STEPS):
        state = step(state, tf.constant(RATE), list(terms.values()))[0].numpy()
        if not done:  # The first compiles it.
            started = time.process_time()
    report("CPU-seconds a step, on all cores", (time.process_time() - started) / STEPS, 0.05)
