"""From an overload to the webhook, while a whole fleet posts. Each bridge has its own description,
checks and stored model, of one of three designs. `--evaluators=N` adds further ones."""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil

from app.cli.serving import COMMANDS
from app.storage.readings.blocks import MERGE_RUN
from benchmarks.harness import chosen, installation, medians, report
from models.structure import Structure
from models.times import now, to_text
from models.traffic.vehicles import random_lorries
from tests import histories, streams
from tests.conftest import Bridge, database_of
from tests.evaluating import copy_model
from tests.plates import SLAB_BRIDGE, influence_lines
from tests.servers import child

STUDIES = {"200": (200, 1, 1), "1000": (1000, 10, 2)}
"""Bridges, the seconds between a bridge's posts, and the target."""
OVERLOADS, SECONDS = 60, 60


class Design:
    """With checks that its own traffic comes to about two thirds of."""

    def __init__(self, api, description):
        description = {k: description[k] for k in ("model", "load", "sensors")}
        self.template, rng = Bridge(api, description), np.random.default_rng(0)
        self.template.train()
        lines, seconds = influence_lines(Structure(**description)), np.arange(900.0)
        table = lines.readings(seconds, random_lorries(890, 20, 2, rng), rng).round(4)
        heavy = lines.readings(seconds[:40] / 10, [streams.lorry(0, 6)], rng).round(4)
        streams.post(
            self.template, streams.START + 10**6 * seconds.astype(int), table, lines.sensors
        )
        ids, gauges = [s.id for s in lines.sensors], [s.senses_load for s in lines.sensors]
        self.rows = [json.dumps(dict(zip(ids, row, strict=True))) for row in table.tolist()]
        worst = heavy[abs(heavy[:, gauges] / table[:, gauges].std(axis=0)).sum(axis=1).argmax()]
        self.overload = json.dumps(dict(zip(ids, worst.tolist(), strict=True)))
        found = self.template.call("GET", "/envelope", params={"quantities": "moment_x"})
        field, checks = found["fields"]["moment_x"], {}
        for name, effect in (
            ("bottom", max(field["max"]["value"])),
            ("top", min(field["min"]["value"])),
        ):
            capacity = {"capacity": 1.15 * (1.35 + 1.5) * effect / 0.67, "permanent": effect}
            checks[name] = {
                "quantity": f"wood_armer_x_{name}",
                "factors": streams.FACTORS,
            } | capacity
        limit = {"sensor": ids[0], "critical": 3 * abs(table[:, 0]).max(), "direction": "either"}
        self.description = description | {"checks": checks, "limits": {"gauge": limit}}


async def gateway(api, bridge, design, period, rng, overloads, delays):
    """A bare client, which leaves the cores to the service. It keeps its connection if it can."""
    head = f"POST /v1{bridge.path}/readings HTTP/1.1\r\nHost: x\r\n"
    head += f"Authorization: Bearer {api.key}\r\nContent-Type: application/json\r\n"
    due, row, link = time.monotonic() + rng.uniform(0, period), rng.integers(900), None
    while True:
        await asyncio.sleep(due - time.monotonic())
        values, due, row = design.rows[row % 900], due + period, row + 1
        if overloads.get(bridge.id) == 0:
            values, overloads[bridge.id] = design.overload, time.monotonic()
        body, sent = f'[{{"time": "{to_text(now())}", "values": {values}}}]', time.monotonic()
        reader, writer = link or await asyncio.open_connection("127.0.0.1", api.http.base_url.port)
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 200"), answer
        await reader.readexactly(int(answer.partition(b"content-length: ")[2].split()[0]))
        delays.append(time.monotonic() - sent)
        link = (reader, writer) if period < 4 else writer.close()


def memory(processes):
    """MB, with pages that processes share counted once."""
    family = [each for one in processes for each in (one, *one.children(recursive=True))]
    return sum(each.memory_full_info().pss for each in family) / 1e6


def longest_wait(api):
    """It bounds the delay of an overload that triage cannot tell from the usual traffic."""
    metrics = api.http.get(f"{api.url}/metrics").text
    return float(metrics.partition("\nspansense_unchecked_seconds ")[2].split()[0])


async def measure(api, hook, bridges, designs, period, target, processes):
    rng, overloads, posts = np.random.default_rng(1), {}, []
    gateways = [
        asyncio.create_task(gateway(api, each, designs[k % 3], period, rng, overloads, posts))
        for k, each in enumerate(bridges)
    ]
    ask, started = partial(asyncio.to_thread, api.call), time.monotonic()
    await asyncio.sleep(2 * period + 10)
    while max(each["unchecked_seconds"] or 0 for each in await ask("GET", "/structures")) > 3:
        await asyncio.sleep(5)
    report("from a cold start until it has caught up, s", time.monotonic() - started)
    victims = iter(rng.permutation(len(bridges)).tolist())
    for name in ("", ", while jobs train"):
        overloads.clear()
        posts.clear()
        waits = []
        used = [sum(each.cpu_times()[:2]) for each in processes.values()]
        for k in range(OVERLOADS):
            overloads[bridges[next(victims)].id] = 0
            if name and k % 5 == 0:
                await ask("POST", f"{designs[0].template.path}/jobs", json={"task": "field"})
            await asyncio.sleep(SECONDS / OVERLOADS)
            waits += [await asyncio.to_thread(longest_wait, api)] if k % 5 == 0 else []
        for (process, each), before in (
            zip(processes.items(), used, strict=True) if not name else ()
        ):
            report(f"cores used by {process}", (sum(each.cpu_times()[:2]) - before) / SECONDS)
        await asyncio.sleep(period + 10)
        told = {}
        for moment, _, _, body in hook.calls:
            if (alarm := json.loads(body)["alarm"])["level"] == "critical":
                told.setdefault(alarm["structure"], moment)
        delays = [told.get(bridge, np.inf) - sent for bridge, sent in overloads.items()]
        report(f"overload to webhook{name}: median, s", np.median(delays))
        report("  95th percentile, s", np.quantile(delays, 0.95, method="higher"), target)
        report(f"  longest of {OVERLOADS}, s", max(delays))
        report("  the longest that any reading waited to be looked at, s", max(waits))
        report("  a post's 95th percentile, s", np.quantile(posts, 0.95))
    report("critical alarms with no overload", len(told) - 2 * OVERLOADS, 0)
    for task in gateways:
        assert task.cancel(), task.exception()


def study(count, period, target):
    further = sum(
        int(each.partition("=")[2]) for each in sys.argv if each.startswith("--evaluators=")
    )
    with ExitStack() as stack:
        hook = stack.enter_context(streams.receiver())
        api, servers = stack.enter_context(installation(webhook_hosts='["127.0.0.1"]'))
        parent = psutil.Process(api.process.pid)
        processes = {"the API": parent, "the evaluator": child(api, "workers.evaluator")}
        for k in range(further):
            process = stack.enter_context(
                subprocess.Popen(COMMANDS["evaluator"], env=api.environment)
            )
            stack.callback(process.terminate)
            processes[f"evaluator {k + 2}"] = psutil.Process(process.pid)
        drawings = (
            json.loads(SLAB_BRIDGE.read_text()),
            histories.bridge(),
            histories.bridge(girders=True),
        )
        designs, database = [Design(api, each) for each in drawings], database_of(api)
        bridges = [
            Bridge(api, designs[k % 3].description | {"name": f"No. {k}"}) for k in range(count)
        ]
        for k, bridge in enumerate(bridges):
            copy_model(database, designs[k % 3].template.id, bridge.id)
            # Real gateways start at different times, so their blocks do not all merge at once.
            for row in designs[k % 3].rows[: k % MERGE_RUN]:
                body = {"time": to_text(now()), "values": json.loads(row)}
                bridge.call("POST", "/readings", json=body)
        api.call("POST", "/recipients", json={"url": hook.url})
        print(f"{count} bridges, each posting every {period} s")
        asyncio.run(measure(api, hook, bridges, designs, period, target, processes))
        report(
            "all bridges with their state, s",
            medians([partial(api.call, "GET", "/structures")], 5)[0],
        )
        for name, each in processes.items():
            report(f"memory of {name}, MB", each.memory_full_info().pss / 1e6)
        every = [
            parent,
            *[*processes.values()][2:],
            *(psutil.Process(s._process.pid) for s in servers.values()),
        ]
        report("memory of all, with the worker and the servers, MB", memory(every), 4000)


if __name__ == "__main__":
    for name in chosen(*STUDIES):
        study(*STUDIES[name])
