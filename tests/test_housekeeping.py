"""The sweep that keeps summaries and surveys of movement up to date."""

import time
from types import SimpleNamespace

import pytest

from app.database import Database
from app.operations import housekeeping
from app.problems import Conflict
from app.settings import Settings
from app.storage import structures
from models.structure import Structure


@pytest.fixture
def database(tmp_path):
    database = Database(Settings(data=tmp_path).database)
    database.migrate()
    with database.write() as connection:
        for name in "abc":
            structures.put(connection, name, Structure())
    return database


def test_catching_up_with_one_import_does_not_delay_the_next_look(database, monkeypatch):
    clock = SimpleNamespace(now=0, thread_time=lambda: clock.now)
    monkeypatch.setattr(housekeeping, "time", clock)

    def catch_up(_, name):
        clock.now += 30 if name == "a" else 0.1
        return name == "a"

    assert housekeeping.sweep(database, catch_up) == pytest.approx(4)


def test_being_held_up_by_a_training_job_does_not_delay_the_next_look(database):
    assert housekeeping.sweep(database, lambda *_: time.sleep(0.2)) < 1


def test_a_failure_with_one_structure_is_logged_and_spares_the_others(database, caplog):
    seen = []

    def catch_up(_, name):
        seen.append(name)
        raise RuntimeError("broken") if name == "a" else Conflict("no model")

    housekeeping.sweep(database, catch_up)
    assert seen == ["a", "b", "c"]
    assert [each.args for each in caplog.records if each.exc_info] == [("a",)]
