"""What the release stored opens with today's code, and gives the answers that it gave then.

The files in `release/f6db935/` are never made again. Where an answer is meant to change, say so
here, for that answer alone.
"""

import hashlib
import json
import lzma
import re
from pathlib import Path

import pytest

from app.cli.local import local_service
from app.database import MIGRATIONS, Database
from app.operations.backup import restore
from app.settings import Settings
from tests.conftest import fresh_database
from tests.release.asking import ask
from tests.servers import eventually

RELEASE = Path(__file__).parent / "release" / "f6db935"
RECORD = json.loads(lzma.decompress((RELEASE / "record.json.xz").read_bytes()))
FROZEN = {
    "0001_the_first_schema.py": "0ff5740869ad4712bc03e8f2a63669229f1adb5ed0a3fe38f4d183128f852d78"
}
BY_NAME = {"values", "channels", "temperatures", "sensors", "gauges", "unused", "sensor_faults"}
BY_NAME |= {"fields", "probabilities", "sensor_history", "virtual_sensors", "checks", "limits"}
"""Their keys are names, so one more is a different answer and no new field."""
MODELLED = re.compile(
    "field|envelope|crossings|utilisation|fatigue|condition|report|compare|diagnose|damage"
    "|midspan|bars"
)
ROUNDING = {False: 1e-12, True: 2e-3}
"""By whether a model answers. Models work in float32: other BLAS kernels move results by 1e-4."""
MEANT = re.compile(
    r"sagging\.probability_over_one was \S+e-286 and is None"
    r"""|missing\.effects was '(fields need .* is "plate")' and is '\1 or "deck"'"""
)
"""Readings too slow for lorries give no probability, and decks have fields too."""


def differences(then, now, tolerance, where="", scale=0):
    """Objects may have gained fields. A number's error counts beside the largest of its list."""
    if isinstance(then, dict) and isinstance(now, dict):
        is_closed = where.rpartition(".")[2] in BY_NAME
        for key in then.keys() - now.keys() | (now.keys() - then.keys() if is_closed else set()):
            yield f"{where}.{key} is {'gone' if key in then else 'new'}"
        for key in then.keys() & now.keys():
            yield from differences(then[key], now[key], tolerance, f"{where}.{key}")
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{where} had {len(then)} entries and has {len(now)}"
            return
        largest = max((abs(each) for each in then if isinstance(each, float)), default=0)
        for k, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, tolerance, f"{where}[{k}]", largest)
    elif figure := re.fullmatch(r"\.answer\.sensors\.\w+\.figures\.(?!coverage)(\w+)", where):
        # The condition now counts the instants with a stored load: four, beside 202.
        allowed = {"instants": 4, "bias": 0.05}.get(figure[1], 0.03 * abs(then))
        if abs(now - then) > allowed:
            yield f"{where} was {then} and is {now}"
    elif then != now and not (
        isinstance(then, float)
        and isinstance(now, float)
        and abs(now - then) <= tolerance * (abs(then) + scale / 10 + 1e-12)
    ):
        yield f"{where} was {then!r:.200} and is {now!r:.200}"


def assert_same(service, part):
    found = []
    for asked, then in RECORD[part]:
        now = ask(service, RECORD["keys"], asked)
        then = {"status": then["status"]} if asked.get("status_only") else then
        where = f"{asked['method']} {asked['path']} as {asked['key']}: "
        tolerance = ROUNDING[bool(MODELLED.search(asked["path"]))]
        changed = (where + each for each in differences(then, now, tolerance))
        found += [each for each in changed if not MEANT.search(each)][:3]
    assert not found, "\n".join([f"of the {part}:", *found])


@pytest.fixture(params=["data folder", "backup into sqlite", "backup into postgresql"])
def upgraded(request, tmp_path):
    """Without a worker, and so without retention. The first admin key is the stored one."""
    settings = {}
    if "postgresql" in request.param:
        settings["database_url"] = fresh_database(request.getfixturevalue("postgres"))
    if "backup" in request.param:
        database = Settings(data=tmp_path, database_url=settings.get("database_url")).database
        restore(Database(database), RELEASE / "backup")
    else:
        stored = lzma.decompress((RELEASE / "spansense.db.xz").read_bytes())
        (tmp_path / "spansense.db").write_bytes(stored)
    with local_service(tmp_path, "--no-worker", admin_key="", **settings) as service:
        service.http.headers["Authorization"] = f"Bearer {RECORD['keys']['first']}"
        yield service


def assert_alarms_carry_on(service):
    """Those that were open clear, and the next one is numbered after them."""

    def post(minutes, sag):
        rows = [{"time": f"{day}T20:{k:02}:00Z", "values": {"D5": sag}} for k in minutes]
        assert service.call("POST", "/structures/slab/readings", json=rows)["stored"] == len(rows)

    def sags():
        return [a for a in service.call("GET", "/structures/slab/alarms") if a["name"] == "sag"]

    day, before = service.call("GET", "/structures/slab/state")["last_reading"][:10], sags()
    assert before[0]["cleared"] is None
    post(range(10), 0.05)
    eventually(lambda: sags()[0]["cleared"], 20)
    post(range(20, 23), 0.6)
    [new] = eventually(lambda: sags()[: -len(before)], 20)
    assert new["id"] > before[0]["id"]


def test_the_release_s_data_give_the_release_s_answers(upgraded):
    assert_same(upgraded, "questions")
    assert_same(upgraded, "resent")
    assert_same(upgraded, "questions")
    assert_same(upgraded, "changes")
    assert_alarms_carry_on(upgraded)


def test_all_that_is_resent_must_be_a_duplicate():
    for _, then in RECORD["resent"]:
        receipt = then["answer"]
        if then["status"] != 204:
            assert receipt.get("duplicate") or receipt["duplicates"]
            assert not receipt.get("stored")
            assert not receipt.get("rejected_values")


def test_only_new_fields_and_rounding_are_let_through():
    then = {"rows": [{"time": "noon", "values": {"D1": 2.0}}]}

    def found(**changes):
        return list(differences(then, {"rows": [then["rows"][0] | changes]}, 1e-6))

    assert not found(gaps=0, values={"D1": 2.0000001})
    for values in ({"D1": 2.0001}, {"D1": float("nan")}, {"D1": 2.0, "CH_01": 2.0}, {}, None):
        assert found(values=values)
    assert found(time="night")
    assert list(differences(then, {"rows": then["rows"] * 2}, 1e-6))


@pytest.mark.parametrize("name", FROZEN)
def test_a_released_migration_is_frozen(name):
    assert hashlib.sha256((MIGRATIONS / "versions" / name).read_bytes()).hexdigest() == FROZEN[name]
