"""The simply supported slab by DeepXDE and by spansense. Needs the `deepxde` dependency group.

DeepXDE gets the form that suits it best: two Poisson equations in place of the fourth-order one,
boundary conditions built into the network, float64, and Adam followed by L-BFGS.
"""

import os
import sys
from contextlib import redirect_stdout

import numpy as np

from benchmarks.accuracy import ask
from benchmarks.harness import report, service, timed
from models.structure import Structure
from tests.conftest import Bridge
from tests.references import grid, navier, relative_error, slab

os.environ["DDE_BACKEND"] = "pytorch"
import deepxde as dde

DESCRIPTION = slab(spans=[4], width=4)
PLATE = Structure(**DESCRIPTION).deck
POINTS = grid(PLATE, 0, 41, 41)


def with_deepxde():
    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)

    def second(out, x, component, axis):
        return dde.grad.hessian(out, x, component=component, i=axis, j=axis)

    def residuals(x, out):
        """On the unit square, scaled so that both outputs are of order one."""
        w, m = (second(out, x, k, 0) + second(out, x, k, 1) for k in (0, 1))
        return [w / 20 + out[:, 1:], m / 20 + 1]

    def moment(x, out):
        return -(second(out, x, 0, 0) + PLATE.material.poisson_ratio * second(out, x, 0, 1))

    square = dde.geometry.Rectangle([0, 0], [1, 1])
    network = dde.nn.FNN([2, 32, 32, 32, 2], "tanh", "Glorot normal")
    network.apply_feature_transform(lambda x: 2 * x - 1)
    network.apply_output_transform(lambda x, out: 16 * (x * (1 - x)).prod(1, keepdim=True) * out)
    model = dde.Model(dde.data.PDE(square, residuals, [], num_domain=1000), network)

    def train():
        model.compile("adam", lr=1e-3)
        model.train(iterations=2000)
        dde.optimizers.set_LBFGS_options(maxiter=5000)
        model.compile("L-BFGS")
        model.train()

    with redirect_stdout(sys.stderr):
        seconds = timed(train)
    side, unit = PLATE.width, POINTS / PLATE.width
    return seconds, {
        "deflection": model.predict(unit)[:, 0] * side**4 / 400 / PLATE.rigidity,
        "moment_x": np.ravel(model.predict(unit, operator=moment)) * side**2 / 400,
    }


def with_spansense():
    with service() as api:
        bridge = Bridge(api, DESCRIPTION)
        seconds, fields = timed(bridge.train), ask(bridge, POINTS, load={"pressure": 1})
    return seconds, {name: field["value"] for name, field in fields.items()}


if __name__ == "__main__":
    exact, figures = navier(PLATE, 1, POINTS), {}
    names = ["training, s", "deflection error", "moment_x error"]
    for method, run in (("spansense", with_spansense), ("DeepXDE", with_deepxde)):
        seconds, fields = run()
        errors = [relative_error(fields[q], exact[q]) for q in ("deflection", "moment_x")]
        figures[method] = np.array([seconds, *errors])
        for name, figure in zip(names, figures[method], strict=True):
            report(f"{method}: {name}", figure)
    for name, ratio in zip(names, figures["DeepXDE"] / figures["spansense"], strict=True):
        report(f"DeepXDE / spansense: {name}", ratio, at_least=10)
