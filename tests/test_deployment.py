"""The commands of docker-compose.yml, run without Docker."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import yaml

from app.cli.client import Client
from app.cli.local import free_port
from tests import servers
from tests.conftest import Bridge, fresh_database
from tests.references import slab

ROOT = Path(__file__).parents[1]


def test_the_api_image_has_no_tensorflow_and_the_same_versions():
    api, everything = (
        set((ROOT / name).read_text().splitlines())
        for name in ("requirements-api.lock", "requirements.lock")
    )
    assert {line.split()[0] for line in api} < {line.split()[0] for line in everything}
    assert not any(line.startswith(("tensorflow", "keras")) for line in api)


def test_the_compose_services_work_together(postgres, tmp_path):
    services, port = (
        yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"],
        free_port(),
    )
    with ExitStack() as stack:
        local = {
            "SPANSENSE_DATABASE_URL": fresh_database(postgres),
            "SPANSENSE_BROKER_URL": stack.enter_context(servers.redis()).url,
            "SPANSENSE_ADMIN_KEY": "a key for this test",
        }

        def start(name, *more):
            # Compose passes the optional settings that are not in .env as empty ones.
            environment = os.environ | {
                key: local.get(key, "") for key in services[name]["environment"]
            }
            command = [
                Path(sys.executable).parent / "spansense",
                *services[name]["command"].split(),
                *more,
            ]
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.terminate)
            return process

        def is_ready():
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/ready").is_success

        assert start("migrate").wait() == 0
        start("api", "--host=127.0.0.1", f"--port={port}")
        start("worker")
        start("scheduler")
        servers.eventually(is_ready)
        client = Client(f"http://127.0.0.1:{port}", local["SPANSENSE_ADMIN_KEY"])
        bridge = Bridge(client, slab() | {"retraining": {"every_days": 1e-4}})
        bridge.train()
        servers.eventually(lambda: len(bridge.call("GET", "/models")) > 1)
    assert list(tmp_path.iterdir()) == []
