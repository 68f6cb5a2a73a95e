"""The network against closed forms and finite elements, and those against scikit-fem."""

import numpy as np
import pytest
import skfem
from skfem.helpers import dd, ddot, dot, grad, trace

from models.description.loads import Load
from models.errors import NotConvergedError
from models.mechanics.patches import gauss_rule
from models.mechanics.plate import convergence
from models.mechanics.plate.description import Plate
from models.mechanics.plate.hidden import train_hidden_layer
from models.mechanics.plate.statics import RitzPlate
from tests.elements import FiniteElements
from tests.references import CONCRETE, FIELDS, case, grid, navier, plate, relative_error

SPRINGS = {"rotational_stiffness": 2e7, "vertical_stiffness": 3e7}
GIRDERS = [
    {"y": y, "bending_stiffness": 2e8, "torsional_stiffness": 1e7, "height": 0.6}
    for y in (0, 1.7, 3.5)
]


def solve(model, load, points, quantities=FIELDS):
    network = RitzPlate.initial(model, (27, 27))
    state = network.respond([load])
    return {q: network.observe(q, points, state)[:, 0] for q in quantities}


@pytest.mark.parametrize(("span", "width"), [(4, 4), (9, 3), (0.5, 1.2)])
def test_rectangles_match_the_navier_series(span, width):
    model = Plate(**plate(spans=[span], width=width, sides="simple"))
    points = grid(model)
    fields, exact = solve(model, Load(pressure=5e3), points), navier(model, 5e3, points)
    assert relative_error(fields["deflection"], exact["deflection"]) < 1e-6
    for moment in FIELDS[1:]:
        assert relative_error(fields[moment], exact[moment]) < 1e-4


def test_a_clamped_square_matches_timoshenko():
    model = Plate(**plate(spans=[4], ends="clamped", sides="clamped"))
    fields = solve(model, Load(pressure=1), np.array([[2, 2], [0, 2]]))
    assert fields["deflection"][0] * model.rigidity / 4**4 == pytest.approx(0.00126532, rel=1e-5)
    assert fields["moment_x"][1] / 4**2 == pytest.approx(-0.05133, rel=1e-3)


def test_two_spans_without_poisson_effect_are_a_continuous_beam():
    model = Plate(**plate(spans=[5, 5], material=CONCRETE | {"poisson_ratio": 0}))
    pier = np.array([[5, 1.0]])
    assert solve(model, Load(pressure=8), pier)["moment_x"] == pytest.approx(-25)
    # A warm top would lift the beam off its pier, which holds it down: sagging.
    restrained = 1.5 * model.rigidity * model.thermal_curvature(10)
    y, weights = gauss_rule(np.linspace(0, 4, 201))
    moments = solve(model, Load(temperature_difference=10), model.to_xy(np.array([5]), y))
    assert weights @ moments["moment_x"] / 4 == pytest.approx(restrained, rel=1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"spans": [5, 7, 4], "skew": -30},
        {"spans": [5, 5], "skew": 20, "ends": ["clamped", SPRINGS], "piers": SPRINGS},
        {"ends": ["clamped", "free"], "skew": 10},
        {"ends": "free", "sides": [{"rotational_stiffness": 1e7}, SPRINGS], "skew": 25},
        {"spans": [6, 6], "girders": GIRDERS, "skew": 15},
    ],
)
@pytest.mark.parametrize(
    "load",
    [
        Load(pressure=5e3),
        Load(patches=[{"x": 3, "y": 1.2, "size": 0.8, "force": 5e4}]),
        Load(patches=[{"x": 2, "y": 0.1, "size": 1, "force": 5e4}], temperature_difference=8),
    ],
)
def test_plates_match_finite_elements(changes, load):
    model = Plate(**plate(**changes))
    points = grid(model, margin=0.3, along=40)
    truth = FiniteElements(model, 0.2).solve(load).fields(points)
    names = [name for name in truth if not (model.girders and "strain" in name)]
    for name, field in solve(model, load, points, names).items():
        limit = {"deflection": 5e-4, "tilt_x": 2e-3, "tilt_y": 2e-3}.get(name, 1.5e-2)
        assert relative_error(field, truth[name]) < limit, name


def test_skew_springs_match_morley_triangles_in_true_coordinates():
    model = Plate(**plate(skew=30, ends=SPRINGS, sides=SPRINGS))
    square = skfem.MeshTri.init_tensor(np.linspace(0, 5, 81), np.linspace(0, 4, 65))
    mesh = skfem.MeshTri(np.array([[1, model.tan_skew], [0, 1]]) @ square.p, square.t)
    basis = skfem.Basis(mesh, skfem.ElementTriMorley())

    @skfem.BilinearForm
    def bending(w, v, _):
        return model.rigidity * (0.8 * ddot(dd(w), dd(v)) + 0.2 * trace(dd(w)) * trace(dd(v)))

    @skfem.BilinearForm
    def springs(w, v, at):
        return 3e7 * w * v + 2e7 * dot(grad(w), at.n) * dot(grad(v), at.n)

    stiffness = bending.assemble(basis) + springs.assemble(basis.boundary())
    nodal = skfem.solve(stiffness, skfem.LinearForm(lambda v, _: v).assemble(basis))
    deflection = solve(model, Load(pressure=1), mesh.p.T)["deflection"]
    assert relative_error(deflection, nodal[basis.nodal_dofs[0]]) < 3e-3


@pytest.mark.parametrize("name", ["deck", "girder-deck"])
def test_shared_known_loads(cases, name):
    model, truth = Plate(**case(name)["model"]), np.load(cases / name / "known-loads.npz")
    fields = solve(model, Load(pressure=1e4), truth["points"])
    for quantity in FIELDS:
        assert relative_error(fields[quantity], truth[quantity][0]) < 2e-3


def test_training_the_hidden_layer_lowers_the_error_at_singular_corners():
    model = Plate(**plate(spans=[5, 7], skew=45))
    reference = convergence.sample_fields(RitzPlate.initial(model, (60, 60)))
    initial = RitzPlate.initial(model, (27, 27))
    trained = train_hidden_layer(initial, np.random.default_rng(0), lambda *_: None)
    before, after = (convergence.errors_of(each, reference) for each in (initial, trained))
    assert after["pressure_deflection"] < 0.8 * before["pressure_deflection"]


def test_refinement_that_runs_out_of_room_says_why(monkeypatch):
    monkeypatch.setattr(convergence, "MAX_WEIGHTS", 2000)
    model = Plate(**plate(skew=60, ends="clamped"))
    with pytest.raises(NotConvergedError, match=r"moments error is .* above"):
        convergence.converged(model, lambda *_: None)
