"""Downsampling, exports, retention and backups."""

import io

import numpy as np
import pytest
from pyarrow.parquet import read_table

from app.cli.client import Client
from app.cli.local import local_service
from app.database import Database
from app.operations.backup import BackupError, back_up, restore
from app.settings import Settings
from models import times
from tests.conftest import Bridge, fresh_database
from tests.references import slab

START = 1_777_593_600
VALUES = np.random.default_rng(0).normal(size=(2 * 8640, 2))


def fill(bridge):
    """Two days of readings, every ten seconds."""
    rows = [
        {"time": START + 10 * k, "values": {"D1": a, "=D2()": b}} for k, (a, b) in enumerate(VALUES)
    ]
    bridge.call("POST", "/readings", json=rows)


def series(bridge, points):
    period = {"start": START * 1000, "end": (START + 2 * 86_400) * 1000 - 1}
    rows = bridge.call("GET", "/series", params=period | {"sensors": "d1", "points": points})
    return np.array([[row[name] for name in ("min", "mean", "max", "count")] for row in rows])


def expected(points):
    parts = VALUES[:, 0].reshape(points, -1)
    return np.column_stack(
        [parts.min(1), parts.mean(1), parts.max(1), np.full(points, parts.shape[1])]
    )


def test_series_and_exports_agree_with_the_readings(service, bridge):
    fill(bridge)
    for points in (2, 48, 576):
        assert series(bridge, points) == pytest.approx(expected(points))
    text = service.http.get(f"{bridge.path}/export").content
    assert text.startswith(b"time,D1,'=D2()\n2026-05-01T00:00:00.000000Z,")
    assert (np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1, usecols=(1, 2)) == VALUES).all()
    table = read_table(
        io.BytesIO(service.http.get(f"{bridge.path}/export", params={"format": "parquet"}).content)
    )
    assert (table["=D2()"].to_numpy() == VALUES[:, 1]).all()
    assert table["time"][1].as_py() == times.to_datetime((START + 10) * times.SECOND)


def test_retention_keeps_rollups_and_never_counts_twice(bridge):
    fill(bridge)
    for days, left in ((None, len(VALUES)), (1, 0)):
        bridge.call("PUT", json=slab() | {"retention_days": days})
        bridge.retire()
        assert len(bridge.stored()) == left
    resent = bridge.call("POST", "/readings", json={"time": START, "values": {"D1": 1}})
    assert "reduced to rollups" in resent["rejected"][0]["reason"]
    assert series(bridge, 48) == pytest.approx(expected(48))


def test_a_backup_restores_everything_into_the_other_database(postgres, tmp_path):
    question = {"points": [[1, 1]], "readings": {"D5": 0.5}}
    (tmp_path / "old").mkdir()
    with local_service(tmp_path / "old") as old:
        bridge = Bridge(old, slab())
        fill(bridge)
        bridge.train()
        viewer = old.call("POST", "/keys", json={"name": "wall", "role": "viewer"})["key"]
        before = (
            bridge.stored(),
            bridge.call("POST", "/field", json=question),
            old.call("GET", "/audit"),
        )
        back_up(
            Database(Settings(data=tmp_path / "old", database_url=None).database),
            tmp_path / "backup",
        )
    url = fresh_database(postgres)
    target = Database(Settings(database_url=url).database)
    (tmp_path / "cut").write_bytes((tmp_path / "backup").read_bytes()[:-2000])
    with pytest.raises(BackupError):
        restore(target, tmp_path / "cut")
    restore(target, tmp_path / "backup")
    with pytest.raises(BackupError, match="not empty"):
        restore(target, tmp_path / "backup")
    with local_service(tmp_path, "--no-worker", database_url=url) as new:
        bridge.service = Client(new.url, viewer)
        assert (
            bridge.stored(),
            bridge.call("POST", "/field", json=question),
            new.call("GET", "/audit"),
        ) == before
        Bridge(new, slab())
        assert len(new.call("GET", "/audit")) == len(before[2]) + 1
