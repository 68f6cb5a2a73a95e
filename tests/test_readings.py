import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO

from app.features.ingest.formats import json_rows
from app.features.ingest.grouping import GroupCommit
from app.features.ingest.intake import Intake
from app.features.ingest.upload import Hints
from app.storage.readings import blocks
from models.times import LATEST, SECOND, to_text
from tests.conftest import Bridge, database_of
from tests.references import slab

START = 1_780_000_000 * SECOND


def rows(seconds, sensors=("D1", "D2")):
    return [
        {"time": to_text(START + k * SECOND), "values": dict.fromkeys(sensors, k / 7)}
        for k in seconds
    ]


def test_readings_come_back_exactly_in_order_and_in_pages(bridge):
    assert bridge.stored() == []
    assert bridge.call("POST", "/readings", json=rows(range(20_000))[::-1])["stored"] == 40_000
    assert bridge.stored(limit=3000) == rows(range(20_000))
    start, end = (row["time"] for row in rows([9000, 9002]))
    assert bridge.stored(start=start, end=end) == rows([9000, 9001, 9002])
    assert bridge.call("DELETE", "/readings", params={"start": start, "end": end}) == {"deleted": 6}
    assert bridge.stored() == rows([*range(9000), *range(9003, 20_000)])


def test_a_resent_value_is_stored_once_and_a_different_one_never_replaces_it(bridge):
    bridge.call("POST", "/readings", json=rows([1, 2]))
    changed = {"time": rows([2])[0]["time"], "values": {"d1": 9.0}}
    receipt = bridge.call("POST", "/readings", json=[*rows([2, 3, 3]), changed])
    assert (receipt["stored"], receipt["duplicates"]) == (2, 4)
    assert [(each["row"], each["sensor"]) for each in receipt["rejected"]] == [(4, "D1")]
    assert bridge.stored() == rows([1, 2, 3])


def test_gateways_that_race_store_each_value_once(bridge):
    posts = [rows([k], [name]) for k in range(40) for name in ("D1", "D2", "D1")]
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda body: bridge.call("POST", "/readings", json=body), posts))
    assert sum(receipt["stored"] for receipt in receipts) == 80
    assert bridge.stored() == rows(range(40))


def test_posts_that_share_a_transaction_see_each_other(service):
    """Twenty bridges' posts in each group: new, resent, late, and enough to merge their blocks."""
    bridges, database = [Bridge(service, slab()) for _ in range(20)], database_of(service)

    def store(bridge, seconds, transactions):
        intake, body = Intake(transactions, bridge.id, Hints()), json.dumps(rows(seconds)).encode()
        list(intake.steps(partial(json_rows.read, BytesIO(body))))
        return intake.receipt().stored

    async def together(posts):
        group = GroupCommit(database)
        return await asyncio.gather(*(group.run(b.id, 1, partial(store, b, k)) for b, k in posts))

    for k in range(0, 60, 3):
        turns = [[k], [k], [k + 2]] if k % 2 else [[k + 2], [k, k + 2]]
        turns = [[k - 2], *turns] if k % 4 == 1 else turns
        stored = asyncio.run(together([(bridge, each) for each in turns for bridge in bridges]))
        assert sum(stored) == 2 * 20 * (2 + (k % 4 == 1))
    expected = sorted({*range(0, 60, 3), *range(2, 60, 3), *range(7, 60, 12)})
    assert [bridge.stored() for bridge in bridges] == [rows(expected)] * 20
    with database.read() as connection:
        assert len(blocks.contents(connection, bridges[0].id, START, LATEST)) < 30


def test_bad_rows_are_listed_and_the_rest_stored(bridge):
    body = [
        {
            "time": "2026-05-01T14:00:00+02:00",
            "values": {"D1": 1, "D2": "high", "D3": None, "X": 2},
        },
        {"time": "2026-05-01T12:00:01", "values": {"D1": 1, "D2": 2}},
        "nonsense",
    ]
    receipt = bridge.call("POST", "/readings", json=body)
    assert [(r["row"], r["sensor"]) for r in receipt["rejected"]] == [
        (1, "D2"),
        (2, None),
        (3, None),
    ]
    assert "no zone" in receipt["rejected"][1]["reason"]
    assert (receipt["stored"], receipt["undeclared"]) == (2, ["X"])
    assert bridge.stored() == [{"time": "2026-05-01T12:00:00Z", "values": {"D1": 1, "X": 2}}]


def test_csv_is_accepted_and_other_bodies_are_explained(bridge):
    assert bridge.post_csv(b"time,D1,D2\n2026-05-01T12:00:00Z,0.1,\n")["stored"] == 1
    assert bridge.refusal("POST", "/readings", data={"a": "b"})[0] == 415
    status, detail = bridge.refusal(
        "POST", "/readings", json=[{"time": "soon", "values": {"D1": 1}}]
    )
    assert status == 422
    assert "row 1: 'soon'" in detail
