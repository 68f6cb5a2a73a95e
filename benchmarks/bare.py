"""The least that FastAPI can do with the same requests, as a yardstick."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import numpy as np
from fastapi import FastAPI, Response
from pydantic_core import to_json

from app.cli.local import free_port
from tests.servers import eventually

app = FastAPI()
NUMBERS = np.random.default_rng(0).normal(size=10_000).tolist()


@app.post("/field")
async def field(question: dict):
    numbers = NUMBERS[: len(question["points"])]
    fields = {name: {"value": numbers, "std": numbers} for name in question["quantities"]}
    return Response(to_json({"fields": fields}), media_type="application/json")


@app.post("/diagnose")
async def diagnose(recording: dict):
    return {"state": len(recording["channels"])}


@contextmanager
def bare_service():
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:app", f"--port={port}"]
    with (
        subprocess.Popen([*command, "--log-level=error"]) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as client,
    ):

        def is_up():
            with suppress(httpx.TransportError):
                return client.get("/openapi.json")

        try:
            eventually(is_up)
            yield client
        finally:
            server.terminate()
