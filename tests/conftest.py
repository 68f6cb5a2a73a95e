import os
import shutil
import uuid
from contextlib import ExitStack

import psycopg
import pytest
from pydantic_core import to_json
from threadpoolctl import threadpool_limits

from app.cli.local import local_service
from app.database import Database
from app.demo.damage import as_body
from app.settings import Settings
from app.storage import retention, structures
from app.storage.structures import Site
from models.times import SECOND
from tests import servers
from tests.references import CASES, slab

pytest_plugins = ["tests.evaluating"]
BACKENDS = ["sqlite", "postgresql"]
threadpool_limits(1, "blas")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two processes: one has the tests that share a running service, and so starts it only once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            group = "service" if "service" in item.fixturenames else "own"
            item.add_marker(pytest.mark.xdist_group(group))


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def cases():
    require(CASES.exists(), "the shared cases beside the checkout")
    return CASES


@pytest.fixture(scope="session")
def postgres():
    require(servers.postgres_programs() and shutil.which("redis-server"), "PostgreSQL and Redis")
    with servers.postgres() as server:
        yield server.url


def fresh_database(server):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server.rpartition('/')[0]}/{name}"


def backend_settings(request, stack):
    if request.param == "sqlite":
        return {}
    database = fresh_database(request.getfixturevalue("postgres"))
    return {"database_url": database, "broker_url": stack.enter_context(servers.redis()).url}


@pytest.fixture(params=BACKENDS)
def backend(request):
    """The settings of an empty installation."""
    with ExitStack() as stack:
        yield backend_settings(request, stack)


@pytest.fixture(scope="session", params=BACKENDS)
def service(request, tmp_path_factory):
    """The real API and worker, shared by many tests, each with its own structures."""
    with ExitStack() as stack:
        settings = backend_settings(request, stack)
        yield stack.enter_context(local_service(tmp_path_factory.mktemp("service"), **settings))


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """The API alone on SQLite, for what is the same with any database."""
    with local_service(tmp_path_factory.mktemp("api"), "--no-worker") as running:
        yield running


def database_of(service):
    environment = service.environment
    url = environment.get("SPANSENSE_DATABASE_URL")
    return Database(Settings(data=environment["SPANSENSE_DATA"], database_url=url).database)


class Bridge:
    """One structure's routes."""

    def __init__(self, service, description):
        self.service, self.id = service, uuid.uuid4().hex
        self.path = f"/structures/{self.id}"
        self.call("PUT", json=description)

    def call(self, method, path="", **request):
        return self.service.call(method, self.path + path, **request)

    def refusal(self, method, path="", **request):
        """The status and detail of a request that must fail with a problem document."""
        response = self.service.http.request(method, self.path + path, **request)
        assert response.headers["content-type"] == "application/problem+json", response.text
        assert response.json()["status"] == response.status_code
        return response.status_code, response.json()["detail"]

    def post_csv(self, body, **params):
        return self.service.send("POST", f"{self.path}/readings", body, "text/csv", params=params)

    def upload(self, content, name="file", **params):
        return self.call("POST", "/files", files={"file": (name, content)}, params=params)

    def stored(self, **params):
        page = self.call("GET", "/readings", params=params)
        readings = page["readings"]
        while page["next"]:
            page = self.service.call("GET", page["next"])
            readings += page["readings"]
        return readings

    def retire(self):
        """Apply its retention, which waits until the readings have been looked at for alarms."""
        servers.eventually(lambda: self.call("GET", "/state")["unchecked_seconds"] is None)
        with database_of(self.service).write() as connection:
            structure = structures.get(connection, self.id, lock=True)
            return retention.retire(Site(connection, self.id, structure))

    def post_recordings(self, structure, recordings, *, labelled=True, day=0):
        """A day apart, from this day of 2026."""
        for offset, recording in enumerate(recordings, day):
            body = as_body(structure, recording, (1_767_225_600 + 86_400 * offset) * SECOND)
            label = recording.label if labelled else None
            self.call("POST", "/recordings", content=to_json(body | {"label": label}))

    def diagnose(self, structure, recording):
        return self.call("POST", "/diagnose", content=to_json(as_body(structure, recording, 0)))

    def train(self, task="field", method=None):
        return self.service.train(self.id, task, method=method)


@pytest.fixture
def bridge(service):
    return Bridge(service, slab())
