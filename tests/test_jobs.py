"""Jobs and the processes that run them, through cancellations and crashes."""

import re
import subprocess
import sys

import psutil
import pytest

from app.cli.client import Client, ServiceError
from app.cli.local import free_port, local_service
from app.database import Database
from app.settings import Settings
from app.storage import jobs, leases, structures
from models.structure import Structure
from tests import servers
from tests.conftest import Bridge, fresh_database
from tests.references import plate, slab
from tests.servers import eventually

SLOW = {"model": plate(spans=[5, 6])}


def under_way(bridge):
    job = bridge.call("POST", "/jobs", json={"task": "field"})
    eventually(lambda: bridge.service.call("GET", f"/jobs/{job['id']}")["progress"] > 0)
    return job["id"]


def test_cancelled_jobs_publish_nothing_and_requests_do_not_pile_up(service):
    bridge = Bridge(service, SLOW)
    running = under_way(bridge)
    queued, again = (bridge.call("POST", "/jobs", json={"task": "field"}) for _ in range(2))
    assert (queued["status"], queued["id"]) == ("queued", again["id"])
    for job in (queued["id"], running):
        assert service.call("POST", f"/jobs/{job}/cancel")["status"] == "cancelled"
    finished = Bridge(service, slab()).train()
    assert [job["status"] for job in bridge.call("GET", "/jobs")] == ["cancelled"] * 2
    assert bridge.call("GET", "/models") == []
    with pytest.raises(ServiceError, match="already succeeded"):
        service.call("DELETE", f"/jobs/{finished['id']}")


def test_a_change_during_training_fails_the_job(service):
    bridge = Bridge(service, SLOW)
    job = under_way(bridge)
    bridge.call("PUT", json=slab())
    with pytest.raises(ServiceError, match="changed during the training"):
        service.wait(job)
    assert bridge.call("GET", "/models") == []


def test_a_plate_that_cannot_be_resolved_fails_with_its_reason(service):
    with pytest.raises(ServiceError, match="too slender"):
        Bridge(service, {"model": plate(spans=[500], width=0.1)}).train()


def test_a_job_survives_kill_9_and_sigterm_stops_everything(backend, tmp_path):
    with local_service(tmp_path, lease_seconds="2", **backend) as service:
        bridge, api = Bridge(service, SLOW), psutil.Process(service.process.pid)
        job = under_way(bridge)
        servers.child(service, "workers").kill()
        assert service.wait(job)["attempt"] == 2
        assert [version["number"] for version in bridge.call("GET", "/models")] == [1]
        worker, evaluator = api.children()
    assert service.process.returncode == 0
    assert not worker.is_running()
    assert not evaluator.is_running()


def test_a_worker_elsewhere_finds_a_job_posted_while_redis_was_down(postgres, tmp_path):
    port = free_port()
    settings = {"database_url": fresh_database(postgres), "broker_url": f"redis://127.0.0.1:{port}"}
    with local_service(tmp_path, "--no-worker", **settings) as service:
        job = Bridge(service, slab()).call("POST", "/jobs", json={"task": "field"})
        eventually(lambda: "waits for the broker" in service.log.read_text())
        command = [sys.executable, "-m", "app.command", "worker", "--data", tmp_path / "elsewhere"]
        with servers.redis(port), subprocess.Popen(command, env=service.environment) as worker:
            try:
                assert service.wait(job["id"])["model"] == 1
            finally:
                worker.terminate()
    assert not (tmp_path / "elsewhere").exists()


def test_a_lost_lease_fences_its_worker_and_a_deadly_job_is_given_up(tmp_path):
    database = Database(Settings(data=tmp_path, database_url=None).database)
    database.migrate()
    with database.write() as connection:
        structures.put(connection, "s", Structure())
        job = jobs.queue(connection, "s", "field").id
        dead, alive = leases.claim(connection, job, -1), leases.claim(connection, job, 60)
        assert leases.claim(connection, job, 60) is None
        assert not leases.finish(connection, dead, status="succeeded")
        assert leases.renew(connection, alive, -1)
        while leases.claim(connection, job, -1):
            pass
        assert "stopped 5 times" in jobs.get(connection, job).error


def test_the_first_start_shows_a_key_once_and_it_lasts(tmp_path):
    for _ in range(2):
        with local_service(tmp_path, "--no-worker", admin_key="") as service:
            [key] = re.findall(r"only this once\): (\S+)", service.log.read_text())
            assert Client(service.url, key).call("GET", "/structures") == []
    assert all(key.encode() not in file.read_bytes() for file in tmp_path.glob("spansense.db*"))
