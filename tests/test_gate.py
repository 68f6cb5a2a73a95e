"""The rules by which a version goes live, on reports alone."""

from models.calibration.gate import OBJECTIONS


def field(stiffness, last="2026-06-01", changes=()):
    return {
        "calibrated": True,
        "stiffness": {"overall": {"value": stiffness}},
        "changes": [{"kind": kind, "time": time, "message": "changed"} for kind, time in changes],
        "data": {"last": last},
        "comparison": None,
    }


def test_a_loss_cannot_creep_in_by_small_steps():
    steps = [(field(0.9), False), (field(0.885), False)]
    assert OBJECTIONS["field"](field(0.885), steps[:1]) == []
    assert "from 0.900 to 0.870" in OBJECTIONS["field"](field(0.87), steps)[0]
    assert OBJECTIONS["field"](field(0.87), [steps[0], (field(0.885), True)]) == []


def test_a_change_holds_every_retrain_until_an_admin_has_seen_it():
    changed = field(0.9, changes=[("traffic", "2026-05-20")])
    assert OBJECTIONS["field"](changed, [(changed, False)])
    assert OBJECTIONS["field"](changed, [(field(0.9), True)])
    assert not OBJECTIONS["field"](changed, [(changed, True)])
    assert OBJECTIONS["field"](field(0.9, changes=[("traffic", "2026-07-01")]), [(changed, True)])
    assert not OBJECTIONS["field"](field(0.9, changes=[("zero", "2026-07-01")]), [(changed, True)])


def test_a_classifier_that_is_softer_or_less_accurate_waits():
    live = {
        "tied": True,
        "frequencies": [3, 8],
        "confusion": {"accuracy": 0.99},
        "comparison": None,
    }

    def objections(**changes):
        return " ".join(OBJECTIONS["damage"](live | changes, [(live, False)]))

    assert objections(frequencies=[2.99, 8.01, 14]) == ""
    assert "fell by 2.0%" in objections(frequencies=[2.94, 7.84])
    assert "full-order" in objections(confusion={"accuracy": 0.88})
    assert "lost the baseline" in objections(tied=False)
