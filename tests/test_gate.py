"""The rules by which a version goes live, on reports alone."""

from models.updating.gate import OBJECTIONS


def field(stiffness, last="2026-06-01", changes=()):
    return {
        "calibrated": True,
        "stiffness": {"overall": {"value": stiffness}},
        "changes": [{"kind": kind, "time": time, "message": "changed"} for kind, time in changes],
        "data": {"last": last},
        "comparison": None,
        "springs": {},
        "gauges": {},
        "unchecked": {},
        "quiet_instants": 0,
    }


def test_supports_and_gains_cannot_take_up_a_loss():
    def fitted(spring, gain):
        parts = {
            "springs": {"bearing": {"value": spring, "std": 5}},
            "gauges": {"G": {"gain": gain}},
        }
        return field(0.9) | parts

    def objections(*now):
        return " ".join(OBJECTIONS["field"](fitted(*now), [(fitted(100, 1.02), False)]))

    assert objections(85, 1.05) == objections(200, 1) == ""
    assert objections(50, 1.02) == "the bearing fell by 50%"
    assert "known loads changed by +37%" in objections(100, 1.4)


def test_a_check_that_cannot_be_made_is_an_objection_until_an_admin_has_seen_it():
    live = field(0.9) | {"quiet_instants": 900, "validation": {"G": {}}}
    sound = live | {"comparison": {"worse": False}}
    blind = sound | {"unchecked": {"gradient": "no thermometer"}}
    unlearnt = sound | {"quiet_instants": 0, "gauges_not_learnt": "never empty"}
    assert OBJECTIONS["field"](sound, [(live, False)]) == []
    assert OBJECTIONS["field"](blind, [(live, False)]) == ["no thermometer"]
    assert OBJECTIONS["field"](blind, [(blind, True)]) == []
    assert "lost the gauges' zeros" in OBJECTIONS["field"](unlearnt, [(live, False)])[0]
    assert "no held-out readings" in OBJECTIONS["field"](live, [(live, False)])[0]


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
        "temperatures": [5, 20],
        "excluded_sensors": {},
        "confusion": {"accuracy": 0.99},
        "comparison": None,
    }

    def objections(**changes):
        return " ".join(OBJECTIONS["damage"](live | changes, [(live, False)]))

    assert objections(frequencies=[2.99, 8.01, 14]) == ""
    assert "fell by 2.0%" in objections(frequencies=[2.94, 7.84])
    assert "full-order" in objections(confusion={"accuracy": 0.88})
    assert objections(temperatures=[2, 24]) == ""
    assert "labelled healthy at -8 °C" in objections(temperatures=[-8, 20])
    assert "A2 is dead" in objections(excluded_sensors={"A2": "dead in the baseline"})
    assert "lost the baseline" in objections(tied=False)
