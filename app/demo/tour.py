"""The demo, from an empty folder to an alarm. It uses the HTTP API as any client would."""

import webbrowser
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory
from threading import Thread

from app.cli.display import console, run_with_bar
from app.cli.local import local_service
from app.demo import damage, picture, sensing
from app.demo.gateway import flowing
from app.demo.truth import Truth
from models.structure import Structure

BRIDGE = files("app.demo") / "girders.json"


def run(path: Path, *, browser: bool, linger: float | None) -> None:
    structure = Structure.model_validate_json(BRIDGE.read_bytes())
    console.print("Starting the API and a worker", style="bold")
    with TemporaryDirectory() as folder, local_service(Path(folder)) as service:
        service.send("PUT", "/structures/demo", BRIDGE.read_bytes())
        console.print(f"Training the model: {structure.name}", style="bold")
        run_with_bar(service, "demo", "field")
        truth = Truth(structure)
        with flowing(service, "demo", structure, truth):
            page = f"{service.url}/#/bridge/demo?key={service.key}"
            console.print(f"\nTraffic is crossing. Watch it at {page}\n", soft_wrap=True)
            if browser:
                Thread(target=webbrowser.open, args=[page], daemon=True).start()
            snapshots = sensing.compare(service, "demo", structure, truth)
            sensing.show_comparison(snapshots)
            picture.draw(structure, sensing.typical(snapshots), path)
            console.print(f"The picture is in {path.resolve()}", soft_wrap=True)
            console.print("\nLearning the bridge's vibration, then damaging it", style="bold")
            damage.play(service, "demo", structure)
            console.print(f"\nThe page is at {page}", soft_wrap=True)
            console.print(
                f"export SPANSENSE_URL={service.url} SPANSENSE_KEY={service.key}", soft_wrap=True
            )
            console.print("Ctrl-C stops it." if linger is None else f"It stops in {linger:g} s.")
            with suppress(TimeoutExpired, KeyboardInterrupt):
                service.process.wait(linger)
