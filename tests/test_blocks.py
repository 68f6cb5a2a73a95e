"""The block store against a dictionary, with blocks so small that they split and merge often."""

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from app import tables
from app.database import Database
from app.settings import Settings
from app.storage import structures
from app.storage.readings import blocks, fibres, queries
from app.storage.readings.values import Values
from app.storage.structures import Site
from models.structure import Structure

NAMES = ["a", "b", "c"]


@pytest.fixture
def connection(backend, tmp_path):
    database = Database(Settings(data=tmp_path, database_url=backend.get("database_url")).database)
    database.migrate()
    with database.write() as connection:
        structures.put(connection, "s", Structure())
        yield connection
    database.engine.dispose()


def values(times, sensors, numbers):
    return Values(NAMES, np.array(times), np.array(sensors, np.uint16), np.array(numbers, float))


def test_the_migrations_build_the_declared_schema(connection):
    assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_random_writes_deletes_and_searches(connection, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 24)
    monkeypatch.setattr(blocks, "MERGE_RUN", 3)
    rng, expected = np.random.default_rng(0), {}
    for step in range(300):
        count, spread, centre = rng.choice([1, 2, 40]), rng.choice([1, 10, 900]), rng.integers(2000)
        times = centre + rng.integers(spread, size=count)
        sensors, numbers = rng.integers(3, size=count), rng.integers(2, size=count)
        outcome, before = (
            blocks.add(Site(connection, "s", Structure()), values(times, sensors, numbers)),
            len(expected),
        )
        dealt = np.flatnonzero(times < outcome.until)
        assert len(dealt)
        entries = zip(
            dealt, zip(times[dealt], sensors[dealt], numbers[dealt], strict=True), strict=True
        )
        clashes = [k for k, (t, s, n) in entries if expected.setdefault((t, NAMES[s]), n) != n]
        assert outcome.stored == len(expected) - before
        assert sorted(entry for entry, _ in outcome.conflicts) == clashes
        assert outcome.duplicates == len(dealt) - outcome.stored - len(clashes)

        time = int(rng.integers(2000))
        found = queries.nearest(Site(connection, "s", Structure()), time, {"a": 5, "b": 500})
        for name, reach in (("a", 5), ("b", 500)):
            gaps = [abs(t - time) for t, s in expected if s == name and abs(t - time) <= reach]
            assert (name in found) == bool(gaps)
            if gaps:
                assert abs(found[name][0] - time) == min(gaps)
                assert found[name][1] == expected[found[name][0], name]
        if step % 25 == 0:
            kept = {key: n for key, n in expected.items() if not time <= key[0] <= time + 99}
            assert blocks.remove(connection, "s", time, time + 99) == len(expected) - len(kept)
            expected = kept
    read = Values.join(list(queries.period(Site(connection, "s", Structure()), 0, 3000)))
    entries = zip(read.times, (read.names[s] for s in read.sensors), read.numbers, strict=True)
    assert sorted(entries) == sorted((*key, number) for key, number in expected.items())
    assert (np.diff(read.times) >= 0).all()


def test_a_rare_sensor_is_not_sought_through_the_same_blocks_again(connection, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 2)
    rng, times, rare = np.random.default_rng(0), np.arange(600), np.array([90, 91, 470])
    site = Site(connection, "s", Structure())
    blocks.add(site, values(times, np.isin(times, rare), times))
    looks, may_hold = [], fibres.may_hold
    monkeypatch.setattr(fibres, "may_hold", lambda *given: looks.append(1) or may_hold(*given))
    for time in [*range(0, 600, 3), *rng.integers(0, 600, 50).tolist()]:
        found = queries.nearest(site, time, {"b": 150, "c": 400})
        gap = abs(rare - time).min()
        assert [abs(at - time) for at, _ in found.values()] == [gap][: int(gap <= 150)]
        assert time != 597 or len(looks) < 3000
    blocks.add(site, values([301], [2], [1]))
    assert queries.nearest(site, 100, {"c": 400}) == {"c": (301, 1)}


@pytest.mark.parametrize("seed", range(5))
def test_numbered_labels_come_back_as_they_were(connection, seed):
    rng = np.random.default_rng(seed)
    kinds = "F#{}", "F#{}\x1dm/m", "G#{}", "F#0{}", "F#{}-9", "#{}#1", "T{}"
    runs = ((kinds[rng.integers(7)], rng.integers(0, 12_000)) for _ in range(30))
    names = [kind.format(k) for kind, first in runs for k in range(first, first + 40) if k % 17]
    names = [*dict.fromkeys(names)]
    given = Values(
        names, np.zeros(len(names), int), np.arange(len(names), dtype="u2"), np.ones(len(names))
    )
    blocks.add(Site(connection, "s", Structure()), given)
    assert blocks.contents(connection, "s", 0, 0)[0].names == names
    assert queries.labels(connection, "s", 0, 0) == set(names)


def test_single_rows_end_up_in_few_blocks(connection):
    for time in range(1000):
        blocks.add(Site(connection, "s", Structure()), values([time] * 3, [0, 1, 2], [1, 2, 3]))
    assert connection.scalar(select(func.count()).select_from(tables.blocks)) < 30
