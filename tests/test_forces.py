"""Shears, reactions and design moments, against statics and closed forms."""

import numpy as np
import pytest

from models.description.loads import Load, Patch
from models.inference.estimator import Estimator
from models.inference.model import FieldModel
from models.mechanics.combinations import combine
from models.mechanics.plate import caveats
from models.mechanics.plate.places import survey
from models.mechanics.plate.statics import RitzPlate
from models.structure import Structure
from tests.histories import GIRDERS
from tests.references import CONCRETE, plate

WHEEL = Load(patches=[Patch(x=4.1, y=1.5, size=0.8, force=1e5)])


def estimator(profile=None, **changes):
    structure = Structure(model=plate(**changes))
    fine, coarse = (RitzPlate.initial(structure.deck, (n, n)) for n in (27, 18))
    fine, coarse = (
        RitzPlate(each.plate, each.along, each.across, profile) for each in (fine, coarse)
    )
    shapes = np.zeros((coarse.size, 1), np.float32)
    return Estimator(FieldModel(fine, coarse, shapes, {}), structure)


def value(model, quantity, points, load):
    return model.estimate(np.array(points, float), [quantity], {}, load).fields[quantity][0]


@pytest.mark.parametrize(
    "changes",
    [
        {"spans": [9, 12], "skew": 30},
        {"sides": "clamped", "ends": {"vertical_stiffness": 1e8}},
        {"sides": "simple"},
        {"ends": ["clamped", "free"]},
        {"spans": [13, 16], "width": 9.5, "girders": GIRDERS, "skew": -12},
    ],
)
def test_reactions_sum_to_the_load(changes):
    model = estimator(**changes)
    supports, area = survey(model.deck, "reaction"), model.deck.length * model.deck.width
    for load, total in [(WHEEL, 1e5), (Load(pressure=1e3, temperature_difference=8), 1e3 * area)]:
        assert value(model, "reaction", supports, load).sum() == pytest.approx(total, rel=1e-5)
        assert value(model, "total_load", [[2, 1]], load) == pytest.approx(total, rel=1e-5)


def test_a_load_is_integrated_once_however_many_points_are_asked(monkeypatch):
    model, integrated, integrate = estimator(), [], RitzPlate.patch_forces
    monkeypatch.setattr(RitzPlate, "patch_forces", lambda *a: integrated.append(1) or integrate(*a))
    value(model, "section_shear", np.tile([2, 1], (3000, 1)), WHEEL)
    assert len(integrated) == 2  # By the fine network and by the coarse one.


def test_two_spans_react_as_a_continuous_beam():
    model = estimator(spans=[10, 10], material=CONCRETE | {"poisson_ratio": 0})
    reactions = value(model, "reaction", [[0, 1], [10, 1], [20, 1]], Load(pressure=1e3))
    assert reactions == pytest.approx(4e4 * np.array([3 / 8, 10 / 8, 3 / 8]), rel=1e-5)


@pytest.mark.parametrize("profile", [None, np.array([-0.1, 0, 0.1, -0.1, 0.05])])
@pytest.mark.parametrize("girders", [[], GIRDERS])
def test_the_shear_across_a_section_is_that_of_statics(profile, girders):
    model = estimator(profile, spans=[10], width=9.5, girders=girders)
    y = np.linspace(0, 9.5, 1901)
    for x, statics in [(1, 59e3), (3, 59e3), (5.5, -41e3), (9, -41e3)]:
        line = np.column_stack([np.full(len(y), x), y])
        twist = value(model, "moment_xy", line, WHEEL)
        # A free edge carries a force as large as its twisting moment.
        summed = np.trapezoid(value(model, "shear_x", line, WHEEL), y) + twist[0] - twist[-1]
        if girders:
            summed += value(model, "girder_shear", [[x, g["y"]] for g in girders], WHEEL).sum()
        assert summed == pytest.approx(statics, rel=0.02)
        assert value(model, "section_shear", [[x, 0]], WHEEL) == pytest.approx(statics, rel=1e-4)


def test_the_edge_shear_of_a_square_slab_is_timoshenkos():
    model, load = estimator(spans=[4], sides="simple"), Load(pressure=1)
    assert value(model, "shear_x", [[0, 2]], load) == pytest.approx(0.338 * 4, rel=0.01)
    assert value(model, "shear_y", [[2, 4]], load) == pytest.approx(-0.338 * 4, rel=0.01)


def test_wood_armer_moments_are_the_least_that_cover_every_direction():
    moments, angles = np.random.default_rng(0).normal(size=(3, 500)), np.linspace(0, np.pi, 2000)
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    normal = moments[0] * cos**2 + moments[1] * sin**2 + 2 * moments[2] * cos * sin
    for face, sign in (("bottom", 1), ("top", -1)):
        x, y = (sign * combine(f"wood_armer_{way}_{face}", moments) for way in "xy")
        spare = (x * cos**2 + y * sin**2 - sign * normal).min(axis=0)
        assert min(x.min(), y.min(), spare.min()) > -1e-9
        assert spare[x + y > 0].max() < 1e-4


def test_a_deck_is_continuous_over_a_pier_without_a_rotational_spring():
    model = estimator(spans=[10, 10], width=1, piers={"rotational_stiffness": 0})
    moment = value(
        model, "moment_x", [[10, y] for y in np.arange(0.01, 1, 0.02)], Load(pressure=1e3)
    ).mean()
    assert moment == pytest.approx(-1e3 * 10**2 / 8, rel=0.02)


def test_a_slab_too_thick_for_the_theory_warns():
    def said(**changes):
        return caveats.of_plate(Structure(model=plate(thickness=0.6, **changes)).deck)

    assert not said(spans=[12])
    assert "6.7 times the depth" in said(spans=[12], sides="simple")[0]
    assert "5.0 times the depth" in said(spans=[12, 3])[0]
