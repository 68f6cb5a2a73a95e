"""MQTT through docs/telegraf.conf, beside the same with Telegraf's default flushing.

Mosquitto and the service are real. Telegraf is not: `StandIn` follows the rules of its
mqtt_consumer, its running output and its influxdb_v2 output. Needs mosquitto and mosquitto_pub.
Mosquitto 2.0.11 lets more than its 20 messages into flight when some are queued; 2.0.20 does not.
"""

import gzip
import json
import re
import socket
import subprocess
import time
import tomllib
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event, Semaphore, Thread

import httpx

from app.cli.local import free_port
from benchmarks.harness import chosen, installation, report
from tests.conftest import Bridge
from tests.references import slab
from tests.servers import Server, eventually

TEXT = (Path(__file__).parents[1] / "docs" / "telegraf.conf").read_text()
[INPUT], [OUTPUT] = (next(iter(part.values())) for part in tomllib.loads(TEXT).values())
QUEUE, IN_FLIGHT = re.findall(r"max_\w+_messages \d+", TEXT)
DEFAULTS = {"flush_interval": "10s", "metric_batch_size": 1000}
TOPIC, START = INPUT["topics"][0].replace("#", "logger"), 1_700_000_000_000
SENSORS = [sensor["id"] for sensor in slab()["sensors"]]
ACCEPTED, THROTTLED = {200, 201, 202, 204, 206, 207, 208}, {429, 502, 503, 504}
CONNECT, PUBLISH, PUBACK, SUBSCRIBE = 0x10, 0x30, 0x40, 0x82


def _string(text):
    return len(text).to_bytes(2) + text.encode()


class Subscriber:
    """Enough of MQTT 3.1.1 for a persistent session that acknowledges when it chooses."""

    def __init__(self, port):
        assert (INPUT["qos"], INPUT["persistent_session"]) == (1, True)
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # As Go does.
        self._file = self.socket.makefile("rb")
        self.send(CONNECT, _string("MQTT") + bytes([4, 0, 1, 0]) + _string(INPUT["client_id"]))
        assert self._packet()[1] == b"\0\0"
        self.send(SUBSCRIBE, b"\0\1" + _string(INPUT["topics"][0]) + b"\1")
        assert self._packet()[1] == b"\0\1\1"

    def send(self, kind, body):
        self.socket.sendall(bytes([kind, len(body)]) + body)

    def _packet(self):
        [kind], length = self._file.read(1), 0
        for shift in (0, 7, 14, 21):
            [byte] = self._file.read(1)
            length |= (byte & 127) << shift
            if byte < 128:
                break
        return kind, self._file.read(length)

    def messages(self):
        """Each one's id and payload, until the socket closes."""
        with suppress(ValueError, OSError):
            while True:
                kind, body = self._packet()
                if kind & 0xF0 == PUBLISH:
                    rest = body[2 + int.from_bytes(body[:2]) :]
                    yield rest[:2], rest[2:]


class StandIn:
    """For messages of one metric each. `delay` is added to every request, s."""

    def __init__(self, port, bridge, output, delay):
        self._broker, self._delay, output = Subscriber(port), delay, DEFAULTS | output
        number, unit = re.fullmatch(r"(\d+)(m?s)", output["flush_interval"]).groups()
        self._interval = int(number) / (1000 if unit == "ms" else 1)
        self._size, self._buffer = output["metric_batch_size"], deque()
        self._undelivered = Semaphore(INPUT.get("max_undelivered_messages", 1000))
        self._http = httpx.Client(
            base_url=bridge.service.url,
            params={"bucket": bridge.id, "org": output["organization"]},
            headers={"Authorization": f"Token {bridge.service.key}", "Content-Encoding": "gzip"}
            | {"User-Agent": "Telegraf/1.36 Go/1.25"},
        )
        self._ready, self._stop, self._failed = Event(), Event(), False
        self._throttles = self._retry_at = self.acknowledged = self.dropped = 0
        self._threads = [Thread(target=work) for work in (self._consume, self._flush)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._ready.set()
        self._threads[1].join()
        self._undelivered.release(1000)
        self._broker.socket.shutdown(socket.SHUT_RDWR)
        self._threads[0].join()

    def _consume(self):
        for number, payload in self._broker.messages():
            self._undelivered.acquire()
            values = json.loads(payload)
            stamp = values.pop(INPUT["json_time_key"]) * 10**6
            fields = ",".join(f"{name}={value}" for name, value in values.items())
            line = f"mqtt_consumer,host=gateway,topic={TOPIC} {fields} {stamp}\n"
            self._buffer.append((number, line))
            self._check_batch()

    def _check_batch(self):
        if len(self._buffer) >= self._size and not self._failed:
            self._ready.set()

    def _flush(self):
        """All that waits at each tick, and one batch whenever one is full."""
        tick = time.monotonic() + self._interval
        while not self._stop.is_set():
            if self._ready.wait(tick - time.monotonic()) and time.monotonic() < tick:
                self._write()
            else:
                all(self._write() for _ in range(len(self._buffer) // self._size + 1))
                while tick <= time.monotonic():  # Those that pass during a flush are lost.
                    tick += self._interval
            if not self._stop.is_set():
                self._ready.clear()
                self._check_batch()

    def _status(self, lines):
        if time.monotonic() < self._retry_at:
            return None
        time.sleep(self._delay)
        try:
            answer = self._http.post("/api/v2/write", content=gzip.compress(lines.encode()))
        except httpx.TransportError:
            return None
        if answer.status_code in THROTTLED:
            self._throttles += 1
            asked = float(answer.headers.get("Retry-After", 0))
            self._retry_at = time.monotonic() + max(min(self._throttles**2 / 40, 60), asked)
        elif answer.status_code in ACCEPTED:
            self._throttles = 0
        return answer.status_code

    def _write(self):
        """A batch that is dropped is never acknowledged, and so stays in flight at the broker."""
        batch = [self._buffer[k] for k in range(min(len(self._buffer), self._size))]
        if not batch:
            return False
        status = self._status("".join(line for _, line in batch))
        self._failed = status not in ACCEPTED
        if status in ACCEPTED or (status in range(400, 500) and status not in (401, 403, 413, 429)):
            for number, _ in batch:
                self._buffer.popleft()
                self._undelivered.release()
                if not self._failed:
                    self._broker.send(PUBACK, number)
            self.acknowledged += len(batch) * (not self._failed)
            self.dropped += len(batch) * self._failed
        return not self._failed


@contextmanager
def pipeline(api, output, delay=0, setting=""):
    """A new broker, structure and stand-in, and a way to publish so many messages a second."""
    port, bridge = free_port(), Bridge(api, slab())
    address = ["-h", "127.0.0.1", "-p", str(port)]

    def publish(count, rate, wrong=()):
        command, start = ["mosquitto_pub", *address, "-q", "1", "-t", TOPIC, "-l"], time.monotonic()
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as publisher:
            for k in range(count):
                time.sleep(max(start + k / rate - time.monotonic(), 0))
                stamp = {INPUT["json_time_key"]: 0 if k in wrong else START + 10 * k}
                message = stamp | dict.fromkeys(SENSORS, k / 1e4)
                print(json.dumps(message), file=publisher.stdin, flush=True)

    with NamedTemporaryFile("w") as file:
        print(f"listener {port} 127.0.0.1\nallow_anonymous true\n{setting}", file=file, flush=True)
        is_up = ["mosquitto_pub", *address, "-t", "up", "-n"]
        with (
            Server(None, ["mosquitto", "-c", file.name], is_up),
            StandIn(port, bridge, output, delay) as telegraf,
        ):
            yield bridge, telegraf, publish


def drain(telegraf, count, patience=2):
    """Until all are acknowledged, or none has been for a while. Gives the time of the last."""
    seen, last = telegraf.acknowledged, time.monotonic()
    while seen < count and time.monotonic() < last + patience:
        time.sleep(0.01)
        if telegraf.acknowledged > seen:
            seen, last = telegraf.acknowledged, time.monotonic()
    return last


def missing(bridge, count):
    """Messages that are not stored with all their values right."""
    stored = [row["values"] for row in bridge.stored(limit=10_000)]
    right = {round(v["D1"] * 1e4) for v in stored if v == dict.fromkeys(SENSORS, v["D1"])}
    return len(set(range(count)) - right)


def steady(api):
    """100 messages a second, for a little over 20 s."""
    default = {key: value for key, value in OUTPUT.items() if key not in DEFAULTS}
    with pipeline(api, default) as (_, telegraf, publish):
        publish(2050, 100)
        report("default flushing: messages a second", telegraf.acknowledged / 20)
    for delay in (0, 0.05):
        with pipeline(api, OUTPUT, delay) as (bridge, telegraf, publish):
            publish(2050, 100)
            ended, name = time.monotonic(), f"documented, {delay * 1000:.0f} ms away"
            report(f"{name}: behind at the end, s", max(drain(telegraf, 2050) - ended, 0), 1)
            report(f"{name}: messages missing of 2,050", missing(bridge, 2050), at_most=0)


def capacity(api):
    """A burst that the broker's queue just holds."""
    for delay, setting in ((0, ""), (0.05, ""), (0.12, ""), (0.12, IN_FLIGHT)):
        with pipeline(api, OUTPUT, delay, setting) as (bridge, telegraf, publish):
            start, name = time.monotonic(), f"a burst, {delay * 1000:.0f} ms away {setting}".strip()
            publish(1000, 10_000)
            rate = 1000 / (drain(telegraf, 1000) - start)
            report(
                f"{name}: messages a second", rate, at_least=100 if setting or delay < 0.1 else None
            )
            report(f"{name}: missing of 1,000", missing(bridge, 1000), at_most=0)


def outage(api):
    """The service is down for 15 s of messages."""
    for setting in ("", QUEUE):
        with pipeline(api, OUTPUT, setting=setting) as (bridge, telegraf, publish):
            api.process.kill()
            api.process.wait()
            publish(1500, 100)
            api.start()
            api.wait_until_healthy()
            eventually(lambda telegraf=telegraf: telegraf.acknowledged)
            drain(telegraf, 1500)
            name = f"an outage, {setting or 'default queue'}: messages missing of 1,500"
            report(name, missing(bridge, 1500), at_most=0 if setting else None)


def refusals(api):
    """Every hundredth message is from a clock that was never set."""
    with pipeline(api, OUTPUT) as (bridge, telegraf, publish):
        publish(1000, 100, wrong=range(50, 1000, 100))
        drain(telegraf, 1000)
        report("10 bad messages in 1,000: never acknowledged", telegraf.dropped, at_most=0)
        report("10 bad messages in 1,000: good ones missing", missing(bridge, 1000) - 10, at_most=0)


if __name__ == "__main__":
    print(subprocess.run(["mosquitto", "-h"], capture_output=True, text=True).stdout.split("\n")[0])
    with installation("--no-worker") as (api, _):
        for study in chosen("steady", "capacity", "outage", "refusals"):
            globals()[study](api)
