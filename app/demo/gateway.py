"""A gateway that posts ten rows a second while lorries cross."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread

import numpy as np

from app.cli.client import Client, ServiceError
from app.demo.truth import Truth
from models import times
from models.description.loads import TrafficLoad
from models.simulation.readings import InfluenceLines
from models.structure import Structure
from models.traffic.vehicles import random_lorries

# Hz; and seconds between lorries, of readings from before the start, and until they repeat.
# By judgement: a lively page, from a simulation that is quick to make.
RATE, HEADWAY, HISTORY, LOOP = 10, 8, 120, 1800


def _post(
    client: Client, structure_id: str, structure: Structure, lines: InfluenceLines, stop: Event
) -> None:
    assert isinstance(structure.load, TrafficLoad)
    rng = np.random.default_rng(1)
    lorries = [
        replace(lorry, speed=lorry.speed / 2)  # Town traffic, which the eye can follow.
        for lorry in random_lorries(LOOP - 10, HEADWAY, len(structure.load.lanes), rng)
    ]
    table = lines.readings(np.arange(LOOP * RATE) / RATE, lorries, rng).round(4)
    ids, step = [sensor.id for sensor in lines.sensors], times.SECOND // RATE
    first = sent = times.now() // step - HISTORY * RATE
    while not stop.wait(0.2):
        due = times.now() // step
        rows = [
            {
                "time": times.to_text(k * step),
                "values": dict(zip(ids, table[(k - first) % len(table)].tolist(), strict=True)),
            }
            for k in range(max(sent, due - HISTORY * RATE - RATE), due)
        ]
        with suppress(ServiceError):
            client.call("POST", f"/structures/{structure_id}/readings", json=rows)
            sent = due


@contextmanager
def flowing(
    client: Client, structure_id: str, structure: Structure, truth: Truth
) -> Iterator[None]:
    lines, stop = InfluenceLines(structure, truth.under), Event()
    gateway = Thread(target=_post, args=(client, structure_id, structure, lines, stop))
    gateway.start()
    try:
        yield
    finally:
        stop.set()
        gateway.join()
