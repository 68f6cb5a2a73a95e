"""Servers that keep their connections open and say nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest
from sqlalchemy import func, select

from app import postgres as connections
from app.cli.local import local_service
from app.database import Database
from app.settings import Settings
from tests import servers
from tests.conftest import Bridge
from tests.references import slab
from tests.servers import eventually
from tests.test_access import make_key
from tests.test_alarms import SAG, send, timeline

TOO_LONG = 25


@pytest.fixture(scope="module")
def installation(postgres, tmp_path_factory):
    """With servers of its own to freeze."""
    with ExitStack() as stack:
        database, broker = map(stack.enter_context, (servers.postgres(), servers.redis()))
        urls = {"database_url": database.url, "broker_url": broker.url}
        service = stack.enter_context(local_service(tmp_path_factory.mktemp("outages"), **urls))
        yield service, database, broker


def test_a_frozen_database_gives_503_and_everything_recovers(installation):
    service, database, _ = installation
    bridge = Bridge(service, slab() | {"limits": {"sag": SAG}, "retraining": {"every_days": 1e-4}})
    bridge.train()
    viewer, _ = make_key(service, "viewer")
    requests = [
        lambda: service.http.get(f"{service.url}/ready"),
        lambda: viewer.http.get("/me"),
        lambda: service.http.get("/events"),
        lambda: service.http.put(bridge.path, json=slab()),
        lambda: service.http.post(f"{bridge.path}/readings", json={"D1": 1}),
    ]
    with (
        service.stream("GET", "/events") as stream,
        ThreadPoolExecutor(80) as pool,
        database.frozen(),
    ):
        answers = pool.map(lambda request: request(), 16 * requests, timeout=TOO_LONG)
        assert {(a.status_code, a.headers["retry-after"]) for a in answers} == {(503, "5")}
        assert stream.read().startswith(b"retry")
        assert httpx.get(f"{service.url}/health").is_success
        eventually(lambda: "housekeeping failed" in service.log.read_text())
    eventually(lambda: requests[0]().is_success)
    send(bridge, [6, 6])
    timeline(bridge, 1)
    eventually(lambda: len(bridge.call("GET", "/models")) > 1)
    bridge.call("DELETE")


def test_jobs_wait_for_a_frozen_broker_and_nothing_else_does(installation):
    service, _, broker = installation
    bridge = Bridge(service, slab())
    with broker.frozen():
        for _ in range(60):  # More than the API has threads.
            job = bridge.call("POST", "/jobs", json={"task": "field"}, timeout=4)
        eventually(lambda: service.log.read_text().count("waits for the broker") > 60)
        assert bridge.call("GET", "/jobs")[0]["status"] == "queued"
    eventually(lambda: bridge.call("GET", "/jobs")[0]["status"] != "queued")
    service.wait(job["id"])


def test_a_long_statement_is_waited_for_and_a_frozen_connection_is_replaced(postgres, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE", 0.2)
    database = Database(Settings(database_url=postgres).database)
    with database.write() as connection:
        connection.execute(select(func.pg_sleep(1)))
        first = connection.scalar(select(func.pg_backend_pid()))
    with servers.frozen(psutil.Process(first)), database.read() as connection:
        assert connection.scalar(select(func.pg_backend_pid())) != first
    database.engine.dispose()
