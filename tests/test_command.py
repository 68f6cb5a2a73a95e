"""The `spansense` command as users run it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.references import slab


def test_define_upload_train_and_ask(service, tmp_path):
    def run(*arguments, status=0):
        command = [Path(sys.executable).parent / "spansense", *arguments]
        environment = service.environment | {"SPANSENSE_URL": service.url}
        result = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    (tmp_path / "slab.json").write_text(json.dumps(slab() | {"name": "[bold]Floor"}))
    (tmp_path / "day.csv").write_text("time,D5\n2026-05-01T12:00:00Z,0.5\nlater,0.6\n")
    assert "11 sensors" in run("define", "floor", "slab.json")
    assert "[bold]Floor" in run("structures")
    assert "'later' is not a date" in run("import", "floor", "day.csv", status=1)
    assert "model 1 is live" in run("train", "floor")
    assert "deflection (m)" in run("field", "floor", "--at", "1,1", "--patch", "2,2,0.5,1e4")
    header, row = run(
        "field", "floor", "--at", "2.5,2", "-q", "deflection", "--format", "csv"
    ).split()
    assert header == "x,y,deflection,deflection_std"
    assert float(row.split(",")[2]) == pytest.approx(5e-4, rel=0.01)
    assert run("field", "floor", "--at", "9,9", status=1).startswith("Error: point (9, 9) is off")


@pytest.mark.xdist_group("service")  # It is long, and that process has less to do.
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    checkout, target = Path(__file__).parents[1], tmp_path / "installed"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=checkout,
        check=True,
    )
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    environment = os.environ | {"PYTHONPATH": str(target), "COLUMNS": "120"}
    demo = [sys.executable, target / "bin" / "spansense", "demo", "--linger=0"]
    # The limit is for a hang: the demo takes minutes, and its worker yields to other tests.
    output = subprocess.check_output(demo, env=environment, cwd=tmp_path, text=True, timeout=1800)
    assert (target / "app" / "migrations" / "env.py").exists()
    assert "truth inside the 95% band" in output
    assert re.search(r"girder-C-span-2, 30% +girder-C-span-2", output)
    [alarm] = re.findall(r"A \w+ alarm: .*", output)
    assert alarm.startswith("A critical alarm: The probability of damage reached")
    assert (tmp_path / "spansense-demo.png").read_bytes().startswith(b"\x89PNG")
    assert (target / "app" / "page" / "static" / "views" / "live.js").exists()
