"""Every route with every role."""

import asyncio
import json
import re
import time

import httpx
import pytest
from fastapi import FastAPI, Response

from app.access.keys import TRUSTED_SECONDS
from app.access.policy import Access, Policy
from app.access.tenure import KeyLostError, Tenure
from app.cli.client import Client, ServiceError
from app.cli.local import local_service
from app.problems import Unauthorized
from app.tables import keys
from tests.conftest import Bridge, database_of
from tests.references import FIELDS, slab

OWN = "/v1/structures/{id}"
WRITES = {("post", f"{OWN}/{name}") for name in ("readings", "files", "recordings", "loads")} | {
    ("post", "/api/v2/write")
}
QUESTIONS = {("post", f"{OWN}/field"), ("post", f"{OWN}/envelope"), ("post", f"{OWN}/diagnose")}


def make_key(service, role, structures=None):
    made = service.call(
        "POST", "/keys", json={"name": role, "role": role, "structures": structures}
    )
    return Client(service.url, made["key"]), made["id"]


def allowed_routes(service, headers, structure_id):
    paths = httpx.get(f"{service.url}/openapi.json").json()["paths"]
    routes = {(m, path) for path in paths for m in paths[path] if path not in ("/health", "/ready")}
    statuses = {}
    query = {"bucket": structure_id, "seconds": 0}
    with httpx.Client(base_url=service.url, headers=headers) as client:
        for method, path in routes:
            address = re.sub(r"\{\w+\}", "1", path.replace("{id}", structure_id))
            names = [each["name"] for each in paths[path][method].get("parameters", ())]
            params = {name: query[name] for name in names if name in query}
            statuses[method, path] = client.request(method, address, params=params).status_code
    assert max(statuses.values()) < 500
    return routes, {route for route, status in statuses.items() if status not in (401, 403)}


def test_each_role_reaches_its_own_routes_and_structures_only(service):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        every, allowed = allowed_routes(service, headers, "mine")
        assert (len(every) > 35, allowed) == (True, set())
    global_only = {
        route
        for route in every
        if route[1].startswith(("/v1/keys", "/v1/audit", "/v1/recipients", "/metrics"))
    }
    lists = {route for route in every - global_only if not route[1].startswith((OWN, "/api"))}
    reads = {route for route in every - global_only if route[0] == "get"} | QUESTIONS
    for role, own, others in [
        ("gateway", WRITES, set()),
        ("viewer", reads, lists & reads),
        (
            "operator",
            reads | {("post", f"{OWN}/alarms{k}/acknowledge") for k in ("", "/{alarm_id}")},
            lists & reads,
        ),
        ("admin", every - global_only, lists),
    ]:
        headers = make_key(service, role, ["mine"])[0].http.headers
        assert allowed_routes(service, headers, "mine")[1] == own
        assert allowed_routes(service, headers, "mine-too")[1] == others
    assert allowed_routes(service, make_key(service, "viewer")[0].http.headers, "any")[
        1
    ] == reads | {("get", "/metrics")}


def test_a_route_that_declares_no_access_stops_the_start():
    app = FastAPI(redoc_url=None)
    app.get("/declared")(Access("viewer")(lambda: None))
    assert Policy(app).of("GET", "/declared")[0].role == "viewer"
    app.get("/v1/structures/{id}/new")(lambda: None)
    with pytest.raises(TypeError, match="new does not declare"):
        Policy(app)


def test_head_needs_what_get_does(service, bridge):
    viewer, _ = make_key(service, "viewer", [bridge.id])
    paths = bridge.path, "/structures/other", "/keys"
    assert [viewer.http.head(path).status_code for path in paths] == [200, 403, 403]


def test_lists_and_jobs_keep_to_the_keys_structures(service, bridge):
    other = Bridge(service, slab())
    job = other.train()
    admin, _ = make_key(service, "admin", [bridge.id])
    assert [each["id"] for each in admin.call("GET", "/structures")] == [bridge.id]
    assert admin.call("GET", "/jobs") == []
    for method in ("GET", "DELETE"):
        with pytest.raises(ServiceError, match="no job"):
            admin.call(method, f"/jobs/{job['id']}")


def test_a_revoked_key_stops_at_once_and_the_audit_log_tells(service, bridge):
    gateway, key_id = make_key(service, "gateway", [bridge.id])
    gateway.call("POST", f"{bridge.path}/readings", json={"D1": 1})
    assert gateway.http.delete(bridge.path).status_code == 403
    service.call("DELETE", f"/keys/{key_id}")
    assert gateway.http.post(f"{bridge.path}/readings", json={"D1": 1}).status_code == 401
    log = [
        (each["key"], each["method"], each["status"]) for each in service.call("GET", "/audit")[:3]
    ]
    assert log == [
        ("configured", "DELETE", 204),
        (key_id, "DELETE", 403),
        ("configured", "POST", 201),
    ]
    assert "key" not in service.call("GET", "/keys")[-1]


@pytest.mark.parametrize("by_this_process", [True, False])
def test_a_revoked_key_loses_its_event_stream(service, bridge, by_this_process):
    viewer, key_id = make_key(service, "viewer")
    with viewer.stream("GET", f"{bridge.path}/events") as stream:
        if by_this_process:
            service.call("DELETE", f"/keys/{key_id}")
        else:
            with database_of(service).write() as connection:
                connection.execute(keys.update().filter_by(id=key_id).values(revoked=1))
            time.sleep(TRUSTED_SECONDS)
        revoked = time.monotonic()
        bridge.call("POST", "/readings", json={"D1": 1})
        assert b"readings" not in stream.read()
    assert time.monotonic() - revoked < 10


def test_a_revoked_key_loses_a_long_answer_and_a_long_upload(service, bridge):
    admin, key_id = make_key(service, "admin")
    bridge.train()
    query = "nx=500&ny=100&pressure=1&quantities=" + ",".join(
        [*FIELDS, "tilt_x", "tilt_y", "shear_x"]
    )

    def pieces():
        yield b"time,D1\n2026-01-01T00:00:00Z,1\n"
        service.call("DELETE", f"/keys/{key_id}")
        yield b"2026-01-01T00:00:01Z,2\n"

    with admin.http.stream("GET", f"{bridge.path}/field?{query}") as answer:
        csv = {"Content-Type": "text/csv"}
        upload = admin.http.post(f"{bridge.path}/readings", content=pieces(), headers=csv)
        with pytest.raises(httpx.RemoteProtocolError, match="without sending complete"):
            answer.read()
    assert (answer.status_code, upload.status_code, bridge.stored()) == (200, 401, [])


@pytest.mark.parametrize(("is_question", "status"), [(True, 401), (False, 200)])
def test_a_key_revoked_during_the_work_gets_a_receipt_but_no_answer(is_question, status):
    sent = []

    async def revoked():
        raise Unauthorized("revoked")

    async def send(message):
        sent.append(message)

    async def serve():
        tenure = Tenure(revoked, scope := {"type": "http"}, None, send, is_question=is_question)
        try:
            await Response("{}")(scope, tenure.receive, tenure.send)
        except KeyLostError as lost:
            await tenure.end(lost.problem)

    asyncio.run(serve())
    assert [message.get("status") for message in sent] == [status, None]


def test_metrics_logs_and_closed_cors(service, bridge):
    bridge.call("POST", "/readings", json={"D1": 1})
    bridge.refusal("GET", "/models/99")
    metrics = service.http.get(f"{service.url}/metrics", headers={"Origin": "https://a.example"})
    assert float(re.search(r"^spansense_values_stored_total (\S+)", metrics.text, re.M)[1]) >= 1
    assert 'route="post_readings",status="200"' in metrics.text
    assert "access-control-allow-origin" not in metrics.headers
    [line] = [
        line for line in service.log.read_text().splitlines() if f"{bridge.id}/models/99" in line
    ]
    assert json.loads(line)["status"] == 404
    assert service.key not in service.log.read_text()


def test_the_rate_limit_and_configured_cors(tmp_path):
    with local_service(
        tmp_path, "--no-worker", rate_limit="2", cors_origins='["https://a.example"]'
    ) as service:
        answers = [
            service.http.get("/structures", headers={"Origin": "https://a.example"})
            for _ in range(30)
        ]
    assert (answers[0].status_code, answers[0].headers["access-control-allow-origin"]) == (
        200,
        "https://a.example",
    )
    assert next(a for a in answers if a.status_code == 429).headers["retry-after"] == "1"
