"""Ingestion and storage through HTTP. Add --postgresql to use it in place of SQLite."""

import asyncio
import json
import sqlite3
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psycopg

from benchmarks.harness import chosen, installation, medians, peak_memory, report, timed
from benchmarks.speed import poster
from models.times import SECOND, to_text
from tests import histories
from tests.conftest import Bridge
from tests.plates import SLAB_BRIDGE

DESCRIPTION = histories.bridge()
IDS = [sensor["id"] for sensor in DESCRIPTION["sensors"]]
RNG, START = np.random.default_rng(0), 1_700_000_000


def table(rows):
    """Noise with four decimals, which compresses worse than real readings do."""
    return (RNG.normal(0, 1, (rows, len(IDS))) * np.where(np.arange(len(IDS)) < 18, 5, 0.2)).round(
        4
    )


def csv_rows(seconds, values):
    cells = json.dumps(values.tolist(), separators=(",", ":"))[2:-2].split("],[")
    return "".join(
        f"{to_text(round(t * SECOND))},{row}\n" for t, row in zip(seconds, cells, strict=True)
    )


HEADER = ",".join(["time", *IDS]) + "\n"


def bare_loader(servers, folder):
    """One row for each value, with the key that storing each only once needs."""
    schema = "CREATE TABLE bare (time BIGINT, sensor INT, value FLOAT, PRIMARY KEY (time, sensor))"
    if servers:
        connection = psycopg.connect(servers["PostgreSQL"].url)
    else:
        connection = sqlite3.connect(Path(folder) / "bare.db")
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    connection.execute(schema)

    def load(rows):
        if servers:
            with connection.cursor().copy("COPY bare FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            connection.executemany("INSERT INTO bare VALUES (?, ?, ?)", rows)
        connection.commit()

    return load


def batches(api, servers):
    bridge, clock, repeats = Bridge(api, DESCRIPTION), count(START, 1000), 15

    def made():
        return [(range(first := next(clock), first + 1000), table(1000)) for _ in range(repeats)]

    def each_row(seconds, values):
        return zip(
            seconds, (dict(zip(IDS, row, strict=True)) for row in values.tolist()), strict=True
        )

    as_json = [
        json.dumps([{"time": to_text(t * SECOND), "values": v} for t, v in each_row(*b)])
        for b in made()
    ]
    as_lines = [
        "\n".join(
            f"bridge {','.join(f'{k}={x}' for k, x in v.items())} {t}000000000"
            for t, v in each_row(*b)
        )
        for b in made()
    ]
    bare = iter(
        [[(t, k, x) for t, v in each_row(*b) for k, x in enumerate(v.values())] for b in made()]
    )
    path = f"{bridge.path}/readings"
    with TemporaryDirectory() as folder:
        load = bare_loader(servers, folder)
        posts = {
            "JSON": poster(api.http, path, as_json),
            "CSV": poster(
                api.http,
                path,
                [HEADER + csv_rows(*b) for b in made()],
                {"Content-Type": "text/csv"},
            ),
            "line protocol": poster(
                api.http, f"{api.url}/api/v2/write?bucket={bridge.id}", as_lines
            ),
        }
        *ours, least = medians([*posts.values(), lambda: load(next(bare))], repeats)
    for name, seconds in zip(posts, ours, strict=True):
        report(f"1,000 rows of {name}: values/s", 1000 * len(IDS) / seconds, at_least=2e5)
        report(f"1,000 rows of {name}: times the bare driver's rate", least / seconds, at_least=0.5)


async def _gateway(api, bridge, first, interval, seconds, latencies):
    """Plain HTTP on one connection, so that the client takes little of the two cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", int(api.url.rpartition(":")[2]))
    values, began = json.dumps(dict(zip(IDS, table(1)[0], strict=True))), time.perf_counter()
    due = began + RNG.uniform(0, interval)
    for tick in count(first):
        await asyncio.sleep(due - time.perf_counter())
        if time.perf_counter() > began + seconds:
            writer.close()
            break
        sent, body = (
            due if interval else time.perf_counter(),
            f'[{{"time": {tick}, "values": {values}}}]',
        )
        writer.write(
            f"POST /v1{bridge.path}/readings HTTP/1.1\r\nHost: x\r\n"
            f"Authorization: Bearer {api.key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        latencies.append(time.perf_counter() - sent if head.startswith(b"HTTP/1.1 200") else np.nan)
        due += interval


def gateways(api, _):
    bridges = [Bridge(api, DESCRIPTION) for _ in range(100)]

    def run(first, interval, seconds):
        latencies = []

        async def everyone():
            await asyncio.gather(
                *(_gateway(api, b, first, interval, seconds, latencies) for b in bridges)
            )

        return latencies, timed(lambda: asyncio.run(everyone()))

    latencies, seconds = run(START, 0, 10)
    report("100 gateways, single rows: requests/s", len(latencies) / seconds, at_least=500)
    report("100 gateways, single rows: errors", np.isnan(latencies).sum(), 0)
    trainees = [Bridge(api, json.loads(SLAB_BRIDGE.read_text())) for _ in range(4)]
    jobs = [each.call("POST", "/jobs", json={"task": "field"})["id"] for each in trainees]
    latencies, _ = run(START + 10**6, 1, 15)
    assert api.call("GET", f"/jobs/{jobs[-1]}")["status"] != "succeeded", "the training ended early"
    report("100 requests/s while training: p99, ms", 1e3 * np.percentile(latencies, 99), 250)
    for each in trainees:
        each.call("DELETE")


def _disk(api, servers):
    if not servers:
        return sum(
            file.stat().st_size
            for file in Path(api.environment["SPANSENSE_DATA"]).glob("spansense.db*")
        )
    with psycopg.connect(servers["PostgreSQL"].url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def large(api, servers):
    """A year of readings in one file of over 1 GB, beside a bridge with a million values."""
    rows, step = 5_800_000, 365 * 86_400 / 5_800_000
    small, big = Bridge(api, DESCRIPTION), Bridge(api, DESCRIPTION)
    for bridge in (small, big):
        bridge.train()
    few = 10**6 // len(IDS)
    small.post_csv(HEADER + csv_rows(START + step * np.arange(rows - few, rows), table(few)))
    before = _disk(api, servers)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "year.csv"
        cells = [
            line.partition(",")[2]
            for line in csv_rows(np.zeros(50_000), table(50_000)).splitlines()
        ]
        with path.open("w") as file:
            file.write(HEADER)
            for first in range(0, rows, len(cells)):
                micros = ((START + step * np.arange(first, first + len(cells))) * 1e6).astype(
                    "datetime64[us]"
                )
                file.writelines(
                    f"{t}Z,{row}\n"
                    for t, row in zip(np.datetime_as_string(micros).tolist(), cells, strict=True)
                )
        command = [sys.executable, "-m", "app.command", "import", big.id, path, "--url", api.url]
        seconds = timed(
            lambda: subprocess.run(
                command, env=api.environment, check=True, stdout=subprocess.DEVNULL
            )
        )
        report(
            f"importing {path.stat().st_size / 1e9:.2f} GB, {rows * len(IDS):,} values: s",
            seconds,
        )
    report("the API's peak memory, MB", peak_memory(api, worker=False), 500)
    report("bytes a value on disk", (_disk(api, servers) - before) / rows / len(IDS), 16)
    end = START + 365 * 86_400
    day = {"start": end - 86_400, "end": end}
    for name, route, params in [
        ("the latest field", "field", {}),
        ("a day's readings", "readings", day | {"limit": 20_000}),
        ("a day downsampled", "series", day),
    ]:
        asks = [
            lambda b=b, r=route, p=params: api.http.get(
                f"{b.path}/{r}", params=p
            ).raise_for_status()
            for b in (small, big)
        ]
        with_few, with_many = medians(asks, 15)
        report(f"{name}: ms", 1e3 * with_many)
        report(f"{name}: against a million values", with_many / with_few, 1.5)
    year = {"start": START, "end": end}
    report(
        "a year downsampled, every sensor: s",
        medians([lambda: big.call("GET", "/series", params=year)], 3)[0],
        1,
    )


if __name__ == "__main__":
    for name in chosen("batches", "gateways", "large"):
        with installation() as (api, servers):
            globals()[name](api, servers)
