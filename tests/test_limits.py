"""What every route refuses: too much, and what it would not use."""

import asyncio
import gzip
import json
import re
import threading
from contextlib import suppress

import httpx
import numpy as np
import pytest

from app.access import documents
from app.access.bodies import MAX_BODY, SMALL, Body, BodyLimit
from models.description.loads import Load, Patch
from models.errors import ModelError
from models.mechanics.patches import patch_rule, require_on_deck
from models.mechanics.plate.description import Plate
from models.times import SECOND, to_text
from tests.conftest import Bridge
from tests.references import plate, slab
from tests.servers import limit_of

JSON = {"Content-Type": "application/json"}
T0 = 1_767_225_600 * SECOND


def operations(service):
    paths = httpx.get(f"{service.url}/openapi.json").json()["paths"]
    for path in paths.keys() - {"/health", "/ready"}:
        for method, operation in paths[path].items():
            yield method.upper(), re.sub(r"\{\w+\}", "1", path), operation


def test_every_route_refuses_an_unknown_parameter_and_a_body_that_it_does_not_take(service):
    for method, path, operation in operations(service):
        known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
        answer = service.http.request(method, f"{service.url}{path}?strat=1")
        fault, _, accepted = answer.json()["detail"].partition(";")
        assert (answer.status_code, fault) == (422, "strat: this route has no such parameter")
        assert set(known) <= set(re.findall(r"\w+", accepted))
        if "requestBody" not in operation:
            answer = service.http.request(method, service.url + path, json={"start": 1})
            assert answer.json()["detail"].startswith("body: this route takes none")
    for path in ("/", "/health", "/ready", "/docs", "/page/main.js"):
        assert httpx.get(f"{service.url}{path}?anything=1").is_success


def test_a_parameter_may_be_repeated_only_where_nothing_is_lost(bridge):
    assert bridge.refusal("GET", "/readings?limit=1&limit=2")[1].startswith("limit: ")
    bridge.call("GET", "/readings?limit=1&limit=1&sensors=D1&sensors=D2", json={})
    twice = b'{"limits": {"sag": {"sensor": "D1", "warning": 1, "warning": 2}}}'
    status, detail = bridge.refusal("PUT", "/watched", content=twice, headers=JSON)
    assert (status, detail.startswith("warning: it is given twice")) == (422, True)


@pytest.mark.parametrize(
    ("method", "path", "body", "name"),
    [
        ("POST", "/field", {"points": [[1, 1]], "depth": 0.1}, "depth"),
        ("GET", "/envelope?depth=0.1", None, "depth"),
        ("GET", "/field/history?quantity=moment_x&x=1&y=1&start=1&end=2&depth=0", None, "depth"),
        ("POST", "/envelope?end=2026-01-01T00:00:00Z", {"end": "2026-01-02T00:00:00Z"}, "end"),
        (
            "POST",
            "/jobs",
            {
                "task": "placement",
                "options": {"budget": {"acceleration": 2}, "quantities": ["moment_x"]},
            },
            "quantities",
        ),
        (
            "POST",
            "/jobs",
            {"task": "placement", "options": {"budget": {"tilt": 2}, "noise": {"strain": 1}}},
            "noise.strain",
        ),
        (
            "POST",
            "/jobs",
            {
                "task": "field",
                "method": "strong_form",
                "options": {"scenario": "SN1", "edge_points": 5},
            },
            "edge_points",
        ),
    ],
)
def test_a_parameter_that_would_have_no_effect_is_named(bridge, method, path, body, name):
    status, detail = bridge.refusal(method, path, json=body)
    assert (status, name in detail) == (422, True)


def test_an_envelope_keeps_to_the_period_in_its_query_and_many_points_to_their_order(service):
    bridge = Bridge(service, slab())
    bridge.train()
    rows = [{"time": to_text(T0 + k * SECOND), "values": {"D5": k + 1}} for k in range(4)]
    bridge.call("POST", "/readings", json=rows)
    points = np.random.default_rng(0).uniform(0, 4, (50_000, 2))
    period = {"start": rows[1]["time"], "end": rows[2]["time"]}
    question = {"points": points[:2500].tolist(), "quantities": ["moment_max"]}
    queried = bridge.call("POST", "/envelope", json=question, params=period)
    assert queried["instants"] == 2
    assert queried == bridge.call("POST", "/envelope", json=question | period)

    def field(points):
        body = json.dumps(question | {"points": points.tolist(), "time": period["end"]}, indent=4)
        return bridge.call("POST", "/field", content=body, headers=JSON)["fields"]["moment_max"]

    many, few = field(points), field(points[::499])
    for part in ("value", "std"):
        assert many[part][::499] == pytest.approx(few[part], rel=1e-3)
    highest = queried["fields"]["moment_max"]["max"]["value"]
    assert highest[::499] == pytest.approx(few["value"][:6], rel=1e-3)


def test_every_json_route_has_a_limit_on_bytes_and_on_items(service):
    whole = [each[:2] for each in operations(service) if limit_of(*each[:2]).items]
    assert len(whole) > 50
    for method, path in whole:
        limit = limit_of(method, path)
        for content in (b" " * (limit.size + 1), b"[" + b"0," * limit.items + b"0]"):
            packed = {
                "content": gzip.compress(content, 1),
                "headers": JSON | {"Content-Encoding": "gzip"},
            }
            assert service.http.request(method, service.url + path, **packed).status_code == 413


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (json.dumps({f"k{k}": 0 for k in range(50_000)}), "50,000 members"),
        (json.dumps({"readings": {"x" * 10**6: ""}}), "longer than"),
        ("[" * 50_000 + "]" * 50_000, "nested too deeply"),
        ('{"points":' * 33 + "1" + "}" * 33, "32 levels"),
        (json.dumps({"points": [[1, 1]] * 2000})[:-1], "not JSON at character"),
        (json.dumps({"points": [[1, 1]] * 2000 + [[1, "x"]]}), "points[2000][1]"),
    ],
    ids=["members", "name", "nesting", "levels", "cut", "fault"],
)
def test_a_long_body_with_a_fault_gets_a_short_answer(bridge, body, cause):
    status, detail = bridge.refusal("POST", "/field", content=body, headers=JSON)
    assert (status, cause in detail, len(detail) < 200) == (422, True, True)


def test_the_most_loads_are_stored_once_and_never_overlap(bridge):
    wheels = [{"x": 1, "y": 1, "size": 0.4, "force": 5e4}]
    loads = [
        {
            "time": to_text(T0 + 10 * k * SECOND),
            "end": to_text(T0 + (10 * k + 5) * SECOND),
            "patches": wheels,
        }
        for k in range(10_000)
    ]
    assert bridge.call("POST", "/loads", json=2 * loads[::1000]) == {"stored": 10, "duplicates": 10}
    assert bridge.call("POST", "/loads", json=loads[::-1]) == {"stored": 9990, "duplicates": 10}
    assert bridge.call("POST", "/loads", json=[]) == {"stored": 0, "duplicates": 0}
    free = {"time": to_text(T0 + 7 * SECOND)}
    for first, last in [(15, 15), (16, 20), (16, 29), (6, 8), (-9, 0), (10, 15)]:
        clash = {"time": to_text(T0 + first * SECOND), "end": to_text(T0 + last * SECOND)}
        assert bridge.refusal("POST", "/loads", json=[free, clash])[0] == 409
    assert bridge.call("POST", "/loads", json=[free])["stored"] == 1


@pytest.mark.parametrize("skew", [0, 60, -35])
def test_the_quick_check_of_patches_agrees_with_their_quadrature(skew):
    deck, rng = Plate(**plate(skew=skew)), np.random.default_rng(0)

    def passes(check, *arguments):
        with suppress(ModelError):
            check(deck, *arguments)
            return True
        return False

    verdicts = set()
    for x, y, size in rng.uniform([-8, -2, 0.01], [16, 6, 6], (2000, 3)):
        patch = Patch(x=x, y=y, size=size, force=1)
        verdicts.add(
            (passes(require_on_deck, Load(patches=[patch])), passes(patch_rule, patch, size))
        )
    assert verdicts == {(True, True), (False, False)}


def sending(body):
    async def receive():
        return {"type": "http.request", "body": body}

    return receive


def test_unpacking_goes_in_small_pieces_and_lets_others_run():
    body = Body(sending(gzip.compress(bytes(2**23))), BodyLimit(MAX_BODY, None), gzipped=True)

    async def unpack():
        more, turns = True, []
        while more:
            asyncio.get_running_loop().call_soon(turns.append, None)
            more = (await body())["more_body"]
        return len(turns)

    assert asyncio.run(unpack()) >= 2**23 // 2**16


def test_a_long_body_is_parsed_away_from_the_loop():
    threads = []

    async def app(*_):
        threads.append(threading.current_thread())

    for body in (b"[]", b"[%b]" % (b" " * 10**5)):
        asyncio.run(
            documents.answer(app, SMALL, {"type": "http", "method": "PUT"}, sending(body), None)
        )
    assert [each is threading.current_thread() for each in threads] == [True, False]
