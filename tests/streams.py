"""Lorries rolling over the example slab, as a gateway would post them; and a webhook's far end."""

import json
import time
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np

from app.spreadsheets import csv_header, csv_rows
from models.structure import Structure
from models.times import SECOND, to_text
from models.traffic.vehicles import LORRIES, Lorry, random_lorries
from tests.plates import SLAB_BRIDGE, influence_lines

START = 1_767_225_600 * SECOND
FACTORS = {"permanent": 1.35, "variable": 1.5, "resistance": 1.15}


def description(**changes):
    """With nothing watched, unless the changes say so."""
    whole = json.loads(SLAB_BRIDGE.read_text())
    return {name: whole[name] for name in ("name", "model", "load", "damage", "sensors")} | changes


@cache
def lines():
    return influence_lines(Structure(**description()))


def column(sensor):
    return [each.id for each in lines().sensors].index(sensor)


def lorry(arrives, laden=1.0, lane=0):
    return Lorry(arrives, lane, tuple((behind, laden * weight) for behind, weight in LORRIES[2]))


def traffic(seconds, rate=10, headway=20, seed=0, lorries=None, start=START):
    """Times in µs, readings [instant, sensor], and the lorries."""
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    lorries = random_lorries(seconds - 5, headway, 2, rng) if lorries is None else lorries
    table = lines().readings(times, lorries, rng).round(4)
    return start + (times * SECOND).round().astype(int), table, lorries


def period(first, last):
    """From seconds after the start."""
    return {
        "start": to_text(START + round(first * SECOND)),
        "end": to_text(START + round(last * SECOND)),
    }


def post(bridge, times, table, sensors=None):
    header = csv_header(["time", *(sensor.id for sensor in sensors or lines().sensors)])
    rows_at_once = 1_500_000 // table.shape[1]
    for first in range(0, len(times), rows_at_once):
        part = slice(first, first + rows_at_once)
        stamps = times[part].astype("datetime64[us]").astype("S26").tolist()
        rows = map(b"Z,".join, zip(stamps, csv_rows(table[part].T), strict=True))
        bridge.post_csv(header + b"\n".join(rows))


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        self.server.calls.append((time.monotonic(), status, dict(self.headers), body))
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.calls, self.status, self.url = [], 204, f"http://127.0.0.1:{self.server_port}/hook"

    def accepted(self):
        return [json.loads(body) for _, status, _, body in self.calls if status == 204]


@contextmanager
def receiver():
    with Receiver() as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
