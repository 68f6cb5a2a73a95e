"""The first paper's method: its derivatives, its terms, and as a job."""

import numpy as np
import pytest
import tensorflow as tf

from benchmarks.papers import slab as paper
from models.description.loads import Load
from models.mechanics.plate.probes import equilibrium, probes
from models.strong_form.description import Recipe
from models.strong_form.losses import Readings, _edges, conditions
from models.strong_form.network import DeepNetwork, Scales, measure
from models.structure import Structure
from tests.conftest import Bridge
from tests.elements import FiniteElements
from tests.references import grid, navier, plate, relative_error, slab

PLATE = Structure(model=plate(sides="simple")).deck


def test_forward_derivatives_equal_nested_tapes():
    rng, scales = np.random.default_rng(0), Scales(PLATE, 1e3, False)
    layers = tuple(
        (rng.normal(0, 0.3, shape), rng.normal(0, 0.3, shape[1]))
        for shape in ((2, 64), (64, 64), (64, 1))
    )
    points = rng.uniform(0, 4, (5, 2))

    def w(x, y):
        z = tf.stack([2 * x / 5 - 1, y / 2 - 1], 1)
        for kernel, bias in layers[:-1]:
            z = tf.tanh(z @ kernel + bias)
        return scales.deflection * (z @ layers[-1][0] + layers[-1][1])[:, 0]

    def taped(axes, place=tuple(map(tf.constant, points.T))):  # noqa: B008
        if not axes:
            return w(*place)
        with tf.GradientTape() as tape:
            tape.watch(place)
            inner = taped(axes[1:])
        return tape.gradient(inner, place["xy".index(axes[0])])

    network, d = DeepNetwork(scales, layers), PLATE.rigidity
    assert network(probes(PLATE, "moment_xy", points), 1e3) == pytest.approx(
        -0.8 * d * taped("xy").numpy()
    )
    assert network(probes(PLATE, "shear_y", points), 1e3) == pytest.approx(
        -d * (taped("xxy") + taped("yyy")).numpy()
    )
    balance = measure(layers, *scales.arguments(equilibrium(PLATE, points), np.full(5, 1e3), 3))
    assert balance == pytest.approx(d * (taped("xxxx") + 2 * taped("xxyy") + taped("yyyy")).numpy())


def test_finite_elements_meet_the_edge_conditions():
    model = Structure(
        model=plate(sides={"rotational_stiffness": 2e7}, ends=["clamped", "simple"])
    ).deck
    solution, edge = (
        FiniteElements(model, 0.3).solve(Load(pressure=1)),
        _edges(model, 20, np.random.default_rng(0))[1],
    )
    points, orders = (
        np.column_stack([edge.u, edge.y]),
        {"x": (1, 0), "y": (0, 1), "xx": (2, 0), "yy": (0, 2)},
    )
    residual = sum(
        edge.weights[:, a, b] * solution.derivative(name, points) for name, (a, b) in orders.items()
    )
    assert abs(residual).max() < 2e-3 * abs(solution.fields(points)["moment_x"]).max()


def test_each_scenario_has_its_terms():
    readings = Readings(probes(PLATE, "deflection", np.ones((1, 2))), np.ones(1), np.ones(1))
    found = [
        "".join(
            sorted(
                name[:2]
                for name in conditions(
                    Scales(PLATE, 1, n == 4),
                    Recipe(scenario=f"SN{n}"),
                    readings,
                    np.random.default_rng(0),
                )
            )
        )
        for n in range(1, 6)
    ]
    assert found == ["da", "dade", "damo", "dadelimo", "dadeeqmo"]


def test_load_as_an_input_carries_beyond_the_trained_loads():
    rows = paper.run(paper.Case("2", "SN4"), 1, 200, {})
    assert max(row["CV"] for row in rows if row["quantity"] == "deflection") < 8


def test_as_a_job_with_an_honest_band(service):
    bridge, points = Bridge(service, slab()), grid(PLATE, 0.3, 9, 7)
    job = service.train(
        bridge.id,
        method="strong_form",
        options={"steps": 500, "interior_points": 100, "edge_points": 25},
    )
    assert list(
        bridge.call("GET", f"/models/{job['model']}")["report"]["strong_form"]["weights"]
    ) == ["deflection", "moment", "equation"]
    question, truth = (
        {"points": points.tolist(), "load": {"pressure": 5e3}},
        navier(PLATE, 5e3, points),
    )
    for quantity, field in bridge.call("POST", "/field", json=question)["fields"].items():
        assert 1e-4 < relative_error(field["value"], truth[quantity]) < 0.2
        assert np.all(abs(field["value"] - truth[quantity]) < 1.96 * np.array(field["std"]))
    wheel = {"patches": [{"x": 1, "y": 1, "size": 1, "force": 1}]}
    assert (
        "uniform pressure" in bridge.refusal("POST", "/field", json=question | {"load": wheel})[1]
    )
    bridge.call("PUT", json=slab(sides="free"))
    assert (
        "all four edges"
        in bridge.refusal("POST", "/jobs", json={"task": "field", "method": "strong_form"})[1]
    )
