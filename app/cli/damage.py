"""Client commands for recordings and damage."""

import json
from typing import Annotated, Any

import typer

from app.cli.client import Client
from app.cli.display import console, show_table
from app.cli.remote import LOCAL, File, Files, Id, Key, Url

commands = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print the whole answer as JSON.")]


def _show(answer: Any) -> None:
    severity = f", severity {answer['severity']:.0%}" if answer["severity"] else ""
    console.print(f"{answer['state']}{severity}", style="bold")
    for reason in answer["reasons"]:
        console.print(reason)
    for sensor, fault in answer["sensor_faults"].items():
        console.print(f"sensor {sensor}: {fault}")
    ranked = sorted(answer["probabilities"].items(), key=lambda item: -item[1])
    show_table(["class", "probability"], [(name, f"{p:.3f}") for name, p in ranked])


@commands.command()
def record(
    structure: Id,
    files: Files,
    *,
    label: Annotated[str | None, typer.Option(help="healthy, or a class of damage.")] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Store vibration recordings from JSON files."""
    client, path = Client(url, key), f"/structures/{structure}/recordings"
    for file in files:
        console.print(f"{file}: ", end="")
        receipt = client.send("POST", path, file.read_bytes())
        if label:
            client.call("PATCH", f"{path}/{receipt['id']}", json={"label": label})
        console.print(receipt["diagnosis"]["state"] if receipt["diagnosis"] else "stored")


@commands.command()
def diagnose(
    structure: Id, file: File, *, as_json: AsJson = False, url: Url = LOCAL, key: Key
) -> None:
    """Diagnose a recording in a JSON file, without storing it."""
    answer = Client(url, key).send("POST", f"/structures/{structure}/diagnose", file.read_bytes())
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
