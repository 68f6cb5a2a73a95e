"""An evaluator that runs only when it is told to, beside an API that has none."""

import pytest

from app.cli.local import local_service
from app.features.alarms.evaluator import Evaluator
from app.settings import Settings
from app.tables import arrivals, promotions, structures, versions
from models.times import SECOND, now, to_text
from tests import streams
from tests.conftest import Bridge, database_of
from tests.streams import START


class Bench:
    def __init__(self, service):
        self.service, self.database = service, database_of(service)
        self.evaluator = None
        self.restart()

    def restart(self):
        if self.evaluator:
            self.evaluator.leave()
        self.evaluator = Evaluator(self.database, Settings())

    def settle(self, *, examinations=True):
        """Until nothing is left, without waiting for what is not yet due."""
        waiting = arrivals.c.kind != ("" if examinations else "examination")
        while True:
            with self.database.write() as connection:
                if not connection.execute(
                    arrivals.update().where(waiting).values(due=now())
                ).rowcount:
                    return
            assert self.evaluator.evaluate_live_data() | self.evaluator.evaluate_backlog()

    def bridge(self, description):
        return Watched(self, description)


class Watched(Bridge):
    def __init__(self, bench, description):
        super().__init__(bench.service, description)
        self.bench = bench

    def post(self, rows, start=START):
        """Pairs of seconds after `start` and values; a bare value is D1's."""
        body = [
            {
                "time": to_text(start + round(seconds * SECOND)),
                "values": values if isinstance(values, dict) else {"D1": values},
            }
            for seconds, values in rows
        ]
        self.call("POST", "/readings", json=body)

    def send(self, rows, start=START):
        self.post(rows, start)
        self.bench.settle()

    def alarms(self, state="all", kind=None):
        """Oldest first."""
        self.bench.settle()
        listed = self.call("GET", "/alarms", params={"state": state, "limit": 1000})
        listed = [each for each in listed if kind in (None, each["kind"])]
        return sorted(listed, key=lambda each: (each["start"], each["name"]))

    def raised(self):
        return {(each["kind"], each["name"]): each["message"] for each in self.alarms("open")}

    def events(self):
        self.bench.settle()
        return self.call("GET", "/timeline", params={"limit": 1000})[::-1]

    def acknowledge(self):
        for alarm in self.alarms("active"):
            self.call("POST", f"/alarms/{alarm['id']}/acknowledge", json={"note": "seen"})


@pytest.fixture(scope="session")
def unevaluated(tmp_path_factory):
    with local_service(tmp_path_factory.mktemp("bench"), "--no-evaluator") as service:
        yield service


@pytest.fixture
def bench(unevaluated):
    own = Bench(unevaluated)
    yield own
    own.evaluator.leave()


@pytest.fixture(scope="session")
def demo_model(unevaluated):
    """The id of a structure that has one."""
    bridge = Bridge(unevaluated, streams.description())
    bridge.train()
    return bridge.id


def copy_model(database, source, target):
    with database.write() as connection:
        for table in (versions, promotions):
            row = connection.execute(table.select().filter_by(structure=source)).one()._asdict()
            own = {"structure": target, "job": target}
            connection.execute(
                table.insert(), {k: own.get(k, v) for k, v in row.items() if k != "id"}
            )
        connection.execute(structures.update().filter_by(id=target).values(last_version=1))


@pytest.fixture
def trained(bench, demo_model):
    """Makes the example slab bridge, with a field model."""

    def make(**changes):
        bridge = bench.bridge(streams.description(**changes))
        copy_model(bench.database, demo_model, bridge.id)
        return bridge

    return make
