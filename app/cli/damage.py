"""Client commands for recordings and damage."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.client import Client
from app.cli.display import console, show_table
from app.cli.remote import JSON, LOCAL, File, Id, Key, Url

commands = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print the whole answer as JSON.")]


def _show(answer: Any) -> None:
    severity = f", severity {answer['severity']:.0%}" if answer["severity"] else ""
    console.print(f"{answer['state']}{severity}", style="bold")
    for line in [
        *answer["reasons"],
        *(f"sensor {k}: {v}" for k, v in answer["sensor_faults"].items()),
    ]:
        console.print(line)
    ranked = sorted(answer["probabilities"].items(), key=lambda item: -item[1])
    show_table(["class", "probability"], [(name, f"{p:.3f}") for name, p in ranked])


@commands.command()
def record(
    structure: Id,
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    *,
    label: Annotated[str | None, typer.Option(help="healthy, or a class of damage.")] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Store vibration recordings from JSON files."""
    client, path = Client(url, key), f"/structures/{structure}/recordings"
    for file in files:
        console.print(f"{file}: ", end="")
        receipt = client.send("POST", path, file.read_bytes(), JSON)
        if label:
            client.call("PATCH", f"{path}/{receipt['id']}", json={"label": label})
        console.print(receipt["diagnosis"]["state"] if receipt["diagnosis"] else "stored")


@commands.command()
def diagnose(
    structure: Id, file: File, *, as_json: AsJson = False, url: Url = LOCAL, key: Key
) -> None:
    """Diagnose a recording in a JSON file, without storing it."""
    answer = Client(url, key).send(
        "POST", f"/structures/{structure}/diagnose", file.read_bytes(), JSON
    )
    if as_json:
        print(json.dumps(answer))
    else:
        _show(answer)


@commands.command()
def damage(structure: Id, *, as_json: AsJson = False, url: Url = LOCAL, key: Key) -> None:
    """Show the current state, from the latest stored recordings."""
    answer = Client(url, key).call("GET", f"/structures/{structure}/damage")
    if as_json:
        print(json.dumps(answer))
    elif answer["current"] is None:
        console.print("No recent recording could be judged.")
    else:
        console.print(f"From {answer['current']['recordings']} recordings up to {answer['as_of']}:")
        _show(answer["current"])
