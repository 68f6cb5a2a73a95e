"""The demo, from an empty folder to a picture. It uses the HTTP API as any client would."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.display import console, train_with_bar
from app.cli.local import local_service
from app.demo import damage, picture, sensing
from models.structure import Structure

BRIDGE = files("app.demo") / "bridge.json"


def run(path: Path, *, keep: bool) -> None:
    structure = Structure.model_validate_json(BRIDGE.read_bytes())
    console.print("Starting the API and a worker", style="bold")
    with TemporaryDirectory() as folder, local_service(Path(folder)) as service:
        service.send("PUT", "/structures/demo", BRIDGE.read_bytes(), "application/json")
        console.print(f"Training the network: {structure.name}", style="bold")
        train_with_bar(service, "demo", "field")
        console.print("Simulating traffic", style="bold")
        snapshots = sensing.stream_traffic(service, "demo", structure)
        console.print()
        sensing.show_comparison(snapshots)
        picture.draw(structure, sensing.typical(snapshots), path)
        console.print(f"The picture is in {path.resolve()}", soft_wrap=True)
        console.print("\nLearning the bridge's vibration, then damaging it", style="bold")
        second = path.with_stem(f"{path.stem}-damage")
        damage.draw(damage.play(service, "demo", structure), second)
        console.print(f"The picture is in {second.resolve()}", soft_wrap=True)
        if keep:
            console.print(
                f"\nexport SPANSENSE_URL={service.url} SPANSENSE_KEY={service.key}", soft_wrap=True
            )
            console.print(f"The API is described at {service.url}/docs. Ctrl-C stops it.")
            service.process.wait()
