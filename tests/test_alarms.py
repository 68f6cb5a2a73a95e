"""From readings to alarms, and from alarms to people."""

import json
from email import message_from_bytes
from types import SimpleNamespace

import numpy as np
import pytest
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from app.cli.client import ServiceError
from app.cli.local import free_port, local_service
from models.alarms.episodes import Fold, State
from models.alarms.traces import Trace
from models.description.limits import Limit
from models.times import HOUR, SECOND, to_text
from tests import streams
from tests.conftest import Bridge
from tests.references import slab
from tests.servers import eventually
from tests.streams import FACTORS, START, column, lorry, receiver
from tests.test_access import make_key

SAG = {"sensor": "D1", "warning": 3, "critical": 5, "hold": 10}


def episodes(values, std=0.01, confirmed=False, **changes):
    count, limit = len(values), Limit(**SAG | {"hold": 2} | changes)
    same = np.full(count, std), np.full(count, int(confirmed))
    fold = Fold(limit, State(), [], HOUR)
    for sample in Trace(np.arange(count) * SECOND, np.array(values, float), *same).samples(
        limit, HOUR
    ):
        fold.add(sample)
    fold.finish()
    return fold.episodes


def found(*arguments, **changes):
    return [
        (e.level, e.start / SECOND, e.cleared and e.cleared / SECOND, e.peak.value)
        for e in episodes(*arguments, **changes)
    ]


def test_persistence_uncertainty_and_hysteresis():
    assert found([0, 9, 0, 9, 0, 0]) == found([]) == []
    assert found([0, 4, 4.5, 0, 0, 0]) == [(1, 1, 4, 4.5)]
    assert found([0, 4, 9, 4, 0]) == [(1, 1, None, 9)]
    assert found([0, 9, 0, 0], confirmed=True) == [(2, 1, 3, 9)]
    assert found([0, 5.5, 0, 0], std=0.5, confirmed=True) == [(1, 1, 3, 5.5)]
    assert found([4, 4, 2.9, 2.8, 2.9, 4, 4, 2, 2]) == [(1, 0, 8, 4)]
    assert found([4, 4, 2, 2, 6, 6]) == [(1, 0, 3, 4), (2, 4, None, 6)]
    assert found([-6, -6], direction="either") == [(2, 0, None, -6)]
    assert found([9, 2, 2], direction="below", warning=3, critical=1) == [(1, 1, None, 2)]
    assert found([0, 4, 4, 4, 0], persistence=3) == [(1, 1, None, 4)]
    assert len(found([4, 4, 0, 0, 0] * 50)) == 50


def test_each_pass_of_each_level_is_counted():
    def passes(values):
        [episode] = episodes(values, hold=100)
        return episode.passes

    assert passes([6, 6, 0, 6, 6, 0, 4, 4]) == [3, 2]
    assert passes([6, 6, 4, 4, 6, 6]) == [1, 2]
    assert passes([6, 6, 4.9, 6, 6]) == [1, 1]


def send(bridge, values, first=0, sensor="D1"):
    rows = [
        {"time": to_text(START + (first + k) * SECOND), "values": {sensor: v}}
        for k, v in enumerate(values)
    ]
    bridge.call("POST", "/readings", json=rows)


def timeline(bridge, length):
    events = eventually(lambda: len(each := bridge.call("GET", "/timeline")) >= length and each, 20)
    return [(each["event"], each["level"]) for each in reversed(events)]


def state(bridge):
    return next(
        s["state"] for s in bridge.service.call("GET", "/structures") if s["id"] == bridge.id
    )


def test_an_alarm_opens_worsens_is_acknowledged_and_clears(service, bridge):
    bridge.call("PUT", "/limits/sag", json=SAG)
    assert state(bridge) == "no data"
    send(bridge, [0, 9, 0, -1e6, -1e6, 0, 4])
    send(bridge, [4], 7)
    assert timeline(bridge, 1) == [("opened", "warning")]
    send(bridge, [6, 7, 2.9], 8)
    assert timeline(bridge, 2)[1:] == [("worsened", "critical")]
    [alarm] = bridge.call("GET", "/alarms")
    assert (alarm["value"], alarm["unit"], alarm["start"]) == (7, "mm", to_text(START + 6 * SECOND))
    send(bridge, [0] * 20, 11)
    assert (timeline(bridge, 3)[2][0], state(bridge)) == ("cleared", "critical")
    operator, path = make_key(service, "operator")[0], f"{bridge.path}/alarms/{alarm['id']}"
    operator.call("POST", f"{path}/acknowledge", json={"note": "crane"})
    newest = bridge.call("GET", "/timeline")[0]
    assert (newest["note"], newest["by"], state(bridge)) == ("crane", "operator", "no alarm")
    send(bridge, [0, 8, 8, *[0] * 20], -100)
    assert timeline(bridge, 6)[4:] == [("opened", "critical"), ("cleared", "critical")]
    send(bridge, [4, 4], 50)
    timeline(bridge, 7)
    bridge.call("DELETE", "/limits/sag")
    assert timeline(bridge, 8)[6:] == [("opened", "warning"), ("cleared", "warning")]


def test_events_stream_and_resume(service, bridge):
    bridge.call("PUT", "/limits/sag", json=SAG)
    with service.stream("GET", f"{bridge.path}/events") as response:
        lines = response.iter_lines()
        mark = next(line for line in lines if line.startswith("id: "))
        send(bridge, [6, 6])
        seen = set()
        while seen != {"event: alarm", "event: readings"}:
            seen |= {line} if (line := next(lines)).startswith("event") else set()
    again = service.http.get("/events", params={"seconds": 0}, headers={"Last-Event-ID": mark[4:]})
    assert f'"structure":"{bridge.id}"' in again.text
    outsider = make_key(service, "viewer", ["other"])[0].http
    assert "data:" not in outsider.get("/events?seconds=0", headers={"Last-Event-ID": "0"}).text


def active(bridge):
    return {
        (a["kind"], a["name"]): a for a in bridge.call("GET", "/alarms", params={"state": "open"})
    }


def test_an_overload_is_told_from_a_spike_and_sensors_are_watched(service):
    check = {"quantity": "moment_x", "capacity": 6e5, "permanent": 2e5, "factors": FACTORS}
    watched = {
        "virtual_sensors": {"mid": {"quantity": "moment_x", "x": 20.8, "y": 3.1}},
        "checks": {"sagging": check},
        "limits": {
            "mid": {"sensor": "mid", "critical": 1.3e5},
            "D2": {"sensor": "D2", "critical": 3},
        },
    }
    bridge = Bridge(service, streams.description(**watched))
    streams.post(bridge, *streams.traffic(3, lorries=[], start=START - 60 * SECOND)[:2])
    assert "no field model" in eventually(lambda: active(bridge))["unwatched", "fields"]["message"]
    bridge.train()
    times, table, _ = streams.traffic(3000, rate=1, headway=10)
    table[100::200, column("D2")] += 20
    table[150::200, column("E10")] += 500
    streams.post(bridge, times, table)
    eventually(lambda: not active(bridge))
    assert len(bridge.call("GET", "/alarms")) == 1

    # One row a minute, of which a single one has the overload.
    times, table, _ = streams.traffic(600, 1 / 60, lorries=[lorry(298.7, 3.5)], start=START + HOUR)
    streams.post(bridge, times, table)
    raised = eventually(lambda: active(bridge))
    assert {name: each["level"] for (_, name), each in raised.items()} == dict.fromkeys(
        ["mid", "D2", "utilisation of sagging"], "critical"
    )

    times, table, _ = streams.traffic(3 * 3600, 1 / 60, headway=5, start=START + 70 * 60 * SECOND)
    table[:, column("E3")], table[:, column("E4")], table[:, column("E14")] = np.nan, -1e6, 0
    table[:, column("E8")] += 60
    streams.post(bridge, times, table)
    raised = eventually(lambda: ("fault", "E8") in (each := active(bridge)) and each)
    assert set(raised) == {("silence", "sensors"), ("fault", "E8"), ("fault", "E14")}
    assert raised["silence", "sensors"]["message"].endswith("E3, E4")
    streams.post(bridge, *streams.traffic(3600, 1 / 60, start=START + 5 * HOUR)[:2])
    eventually(lambda: not active(bridge))


def test_a_silent_gateway_and_a_failed_job(service):
    bridge = Bridge(service, slab() | {"freshness": {"silent": 1}})
    bridge.call("POST", "/readings", json={"D1": 0})
    assert list(eventually(lambda: active(bridge))) == [("silence", "gateway")]
    bridge.call("PUT", json=slab() | {"freshness": {"silent": 1000}})
    bridge.call("POST", "/readings", json={"D1": 0})
    eventually(lambda: not active(bridge))
    with pytest.raises(ServiceError):
        bridge.train("damage")
    assert "labelled healthy" in active(bridge)["job", "damage"]["message"]


def test_webhooks_are_signed_and_retried_across_a_crash(backend, tmp_path):
    with receiver() as hook:
        hosts = json.dumps([f"127.0.0.1:{hook.server_port}"])
        with local_service(tmp_path, "--no-worker", webhook_hosts=hosts, **backend) as service:
            for url in (
                "http://127.0.0.1:1/",
                f"http://127.0.0.1:{hook.server_port}@localhost/",
                "file:///a",
            ):
                assert service.http.post("/recipients", json={"url": url}).status_code == 422
            secret = service.call("POST", "/recipients", json={"url": hook.url})["secret"]
            service.call("POST", "/recipients", json={"url": hook.url, "structures": ["other"]})
            bridge, hook.status = Bridge(service, slab() | {"limits": {"sag": SAG}}), 307
            send(bridge, [6, 6])
            listed = eventually(
                lambda: (first := service.call("GET", "/recipients")[0])["error"] and first
            )
            assert (listed["error"], listed["waiting"], listed["secret"]) == (
                "it answered 307",
                1,
                None,
            )
            # The service dies with one notice undelivered, and readings that it has not looked at.
            send(bridge, [0] * 20, 2)
            service.process.kill()
            service.process.wait()
            hook.status = 204
            service.start()
            eventually(lambda: len(hook.accepted()) == 2)
        assert {each["type"] for each in hook.accepted()} == {"alarm.opened", "alarm.cleared"}
        assert "/hook" not in service.log.read_text()
        assert len({headers["webhook-id"] for _, _, headers, _ in hook.calls}) == 2
        for _, _, headers, body in hook.calls:
            assert Webhook(secret).verify(body, headers)["alarm"]["level"] == "critical"


def test_mail(tmp_path):
    letters, port = [], free_port()

    async def keep(_server, _session, envelope):
        letters.append(message_from_bytes(envelope.content))
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", port)
    server.start()
    smtp = {"smtp_host": "127.0.0.1", "smtp_port": str(port), "smtp_security": "none"}
    try:
        with local_service(tmp_path, "--no-worker", **smtp) as service:
            assert (
                service.http.post("/recipients", json={"email": "a@b.example\nBcc: c"}).status_code
                == 422
            )
            service.call(
                "POST", "/recipients", json={"email": "duty@example.org", "level": "critical"}
            )
            bridge = Bridge(service, slab() | {"limits": {"sag": SAG}})
            send(bridge, [4, 4])
            timeline(bridge, 1)
            send(bridge, [6, 6], 2)
            [letter] = eventually(lambda: letters)
    finally:
        server.stop()
    assert letter["To"] == "duty@example.org"
    assert "critical alarm worsened: sag" in letter["Subject"]
    assert "the critical limit is 5 mm" in letter.get_payload(decode=True).decode()
