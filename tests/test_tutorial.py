"""The tutorial's commands, exactly as it gives them but for the port."""

import os
import re
import subprocess
import sys
from pathlib import Path

from app.cli.local import free_port


def test_the_tutorial_leads_from_drawings_to_an_alarm(tmp_path):
    text = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace(
        "8000", str(free_port())
    )
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("SPANSENSE_")
    }
    environment |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "COLUMNS": "150"}
    stopping = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
    output = subprocess.check_output(
        ["bash", "-ec", stopping + script], cwd=tmp_path, env=environment, text=True, timeout=300
    )
    assert output.count("3.72e+05 ±") == 2
    assert re.search(r"critical +open\n +The utilisation of girder A reached 1\.\d", output)
    assert re.search(r"warning +open\n +sag reached 18.67", output)
    assert "Alarm 1 is acknowledged" in output
    assert "Crossings: 2" in output
    assert "Alarms: 2" in output  # and so none for the ordinary lorry
