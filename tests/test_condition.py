"""Faulty sensors are named, and sound ones are not."""

import uuid
from types import SimpleNamespace

import numpy as np
import pytest

from app.database import Database
from app.features.condition.faults import faults
from app.features.condition.routes import read_condition
from app.settings import Settings
from app.storage import loads, structures, versions
from app.storage.readings import blocks
from app.storage.readings.values import Values
from models import archive, times
from models.alarms.disagreement import DISAGREES
from models.alarms.faults import DEAD, FROZEN, STUCK
from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.times import DAY
from models.training.field import train_field
from models.updating.history import History
from tests import histories
from tests.conftest import BACKENDS, fresh_database
from tests.histories import START, RealBridge

TOP, BOTTOM = -2, -1


def micros(days):
    return START + (days * DAY).round().astype(int)


@pytest.fixture(scope="module")
def learnt():
    """A bridge unlike its drawings, and a model that has had six days of its readings."""
    real, days = RealBridge(histories.bridge()), np.arange(6 * 144) / 144
    names = [sensor.id for sensor in real.structure.sensors]
    traffic = Instants(names, micros(days), real.rows(days, 0)[0])
    return real, *train_field(real.structure, lambda *_: None, History(traffic, traffic[days < 0]))


class Site:
    def __init__(self, database, real, model, report):
        self.database, self.real, self.structure = database, real, real.structure
        self.estimator = Estimator(model, self.structure)
        job = SimpleNamespace(id=uuid.uuid4().hex, structure="s", task="field")
        database.migrate()
        with database.write() as connection:
            structures.put(connection, "s", self.structure)
            trained = versions.Trained(archive.dump(model), report)
            versions.publish(connection, job, self.structure, trained)

    def rows(self, hours, seconds, loaded=0.35):
        """Times and readings, from noon of the tenth day. `loaded` may depend on the hour."""
        days = 10.5 + np.arange(round(hours * 3600 / seconds)) * seconds / 86_400
        share = loaded(24 * (days - 10.5)) if callable(loaded) else loaded
        return micros(days), self.real.rows(days, 1, share)[0]

    def store(self, moments, table, at_once=None):
        """In place of the last story."""
        names = self.estimator.gauges.inputs
        sensors = np.tile(np.arange(len(names), dtype=np.uint16), len(moments))
        values = Values(names, moments.repeat(len(names)), sensors, table.ravel())
        with self.database.write() as connection:
            blocks.remove(connection, "s", times.EARLIEST, times.LATEST)
            for part in values[np.isfinite(values.numbers)].split(at_once or len(values)):
                blocks.add(structures.Site(connection, "s", self.structure), part)

    def story(self, moments, table, looks=12, *, modelled=True, at_once=None):
        """The faults at so many times, without those that repeat the last."""
        self.store(moments, table, at_once)
        estimator, told = self.estimator if modelled else None, [{}]
        with self.database.read() as connection:
            for time in moments[np.linspace(0, len(moments) - 1, looks).astype(int)].tolist():
                found = faults(structures.Site(connection, "s", self.structure), estimator, time)
                told += [found] * (found != told[-1])
        return told[1:]

    def unsound(self, moments=None, table=None):
        if table is not None:
            self.store(moments, table)
        self.answer = read_condition(self.database, "s").model_dump()
        every = self.answer["sensors"] | self.answer["thermometers"]
        return {name: each["status"] for name, each in every.items() if each["status"] != "sound"}


@pytest.fixture
def site(request, learnt, tmp_path):
    is_shared = getattr(request, "param", None) == "postgresql"
    url = fresh_database(request.getfixturevalue("postgres")) if is_shared else None
    return Site(Database(Settings(data=tmp_path, database_url=url).database), *learnt)


def by_day(hours):
    return 0.5 * (hours % 24 < 10)


def coarse(site, table):
    steps = np.append(5 * site.real.noise, [1, 1])
    return (table / steps).round() * steps


@pytest.mark.parametrize(("hours", "seconds"), [(1.5, 0.5), (40, 60), (200, 3600)])
def test_a_healthy_bridge_has_no_faults(site, hours, seconds):
    moments, table = site.rows(hours, seconds, by_day)
    rng = np.random.default_rng(0)
    table[rng.random(table.shape) < 0.002] += 500
    table[rng.random(table.shape) < 0.002] = np.nan
    kept = np.arange(len(table)) * 10 // len(table) != 4
    assert site.story(moments[kept], table[kept]) == []
    assert site.story(moments, coarse(site, table), 40, modelled=False) == []


@pytest.mark.parametrize(("hours", "seconds"), [(4, 1), (40, 60), (300, 3600)])
def test_each_fault_is_found_once_and_clears(site, hours, seconds):
    moments, table = site.rows(hours, seconds, 1 if seconds > 60 else by_day)
    spell = slice(len(table) // 8, 3 * len(table) // 4)
    table[spell, 4], table[spell, 9], table[spell, TOP] = 0, 5000, 85
    table[spell, 13] += 20
    broken = {"G5": STUCK, "G10": STUCK, "top": STUCK, "G14": DISAGREES}
    told = site.story(moments, table, 27)
    assert (broken in told, told[-1]) == (True, {})
    assert all(each.items() <= broken.items() for each in told)
    for name in broken:
        assert np.diff([name in each for each in [{}, *told]]).sum() == 2


def test_a_gauge_that_shows_only_noise_stays_dead_through_the_night(site):
    moments, table = site.rows(20, 5, by_day)
    table[1000:, 4] = np.random.default_rng(0).normal(7, 0.3, len(table) - 1000)
    assert site.story(moments, table, modelled=False) == [{"G5": DEAD}]


def test_a_frozen_logger_is_one_fault_however_its_rows_arrived(site):
    moments, table = site.rows(3, 10)
    table[:, 4], table[500:] = 0, table[500] * (np.arange(table.shape[1]) != 4)
    told = site.story(moments, table)
    assert told == [{"G5": STUCK}, {"": FROZEN}] == site.story(moments, table, at_once=70)
    assert set(site.unsound().values()) == {"sensor fault"}


def test_a_gauge_at_the_threshold_does_not_flap(site):
    moments, table = site.rows(12, 60)
    table[:20, 4] += 20
    table[np.random.default_rng(0).random(len(table)) < 0.5, 4] += 20
    assert site.story(moments, table, 48) == [{"G5": DISAGREES}]


@pytest.mark.parametrize("site", BACKENDS, indirect=True)
def test_the_condition_tells_silent_from_stuck_from_disagreeing(site):
    moments, table = site.rows(7 * 24, 60)
    table[1440:, 0], table[-70:, 1], table[-40:, 2], table[-200:, 3] = np.nan, np.nan, np.nan, -1e6
    table[-2000:, 4] = 0
    table[-30:, 13] += 20
    table[np.arange(len(table)) % 360 != 100, 6] = np.nan
    assert site.unsound(moments, table) == dict.fromkeys(["G1", "G2", "G4"], "silent") | {
        "G5": "sensor fault",
        "G14": "sensor fault or local damage",
    }
    gauges = site.answer["sensors"]
    assert times.to_text(moments[1439]) in gauges["G1"]["detail"]
    assert (gauges["G7"]["detail"][:11], gauges["G8"]["detail"]) == ("not checked", None)
    assert not site.answer["current"]
    assert "no gauge has been read for" in site.answer["warnings"][0]

    site.unsound(moments[-5:] + times.now() - moments[-1], table[:5])
    assert (site.answer["current"], site.answer["warnings"]) == (True, [])


@pytest.mark.parametrize(
    ("faces", "reading", "status"),
    [([TOP], np.nan, "silent"), ([BOTTOM], 0, "sensor fault"), ([TOP, BOTTOM], -999, "silent")],
)
def test_a_dead_thermometer_is_named_and_no_gauge_blamed(site, faces, reading, status):
    moments, table = site.rows(5 * 24, 600)
    table[20:, faces] = reading
    names = [site.estimator.gauges.inputs[face] for face in faces]
    assert site.unsound(moments, table) == dict.fromkeys(names, status)
    assert not site.answer["retrain_suggested"]
    assert names[0] in site.answer["warnings"][1]


def test_instants_with_a_stored_load_are_judged_under_it(site):
    days, applied, table = site.real.load_test(10)
    moments = micros(days)
    table[:, 13] += 30
    site.store(moments, table)
    known = {
        loads.Entry(moment, moment, load.model_dump_json())
        for moment, load in zip(moments.tolist(), applied, strict=True)
    }
    with site.database.write() as connection:
        loads.add(connection, "s", known)
        assert (
            faults(
                structures.Site(connection, "s", site.structure), site.estimator, int(moments[-1])
            )
            == {}
        )
    assert site.unsound() == {"G14": "sensor fault or local damage"}
    assert site.answer["sensors"]["G1"]["figures"]["instants"] == 12
