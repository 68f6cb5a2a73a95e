"""The client command for planning sensors."""

import json
from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import Client
from app.cli.display import console, run_with_bar, show_table
from app.cli.remote import LOCAL, Id, Key, Url

commands = typer.Typer()


@commands.command()
def place(
    structure: Id,
    *,
    strain: Annotated[int, typer.Option(help="How many strain gauges.")] = 0,
    deflection: int = 0,
    tilt: int = 0,
    acceleration: Annotated[
        int, typer.Option(help="Alone: placed to separate the damage zones.")
    ] = 0,
    quantity: Annotated[
        list[str] | None,
        typer.Option("--quantity", "-q", help="Whose error counts. Default: the moments."),
    ] = None,
    keep_existing: Annotated[bool, typer.Option(help="Add to the sensors that are there.")] = False,
    output: Annotated[Path | None, typer.Option(help="Save the proposed sensors as JSON.")] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Propose where sensors should go, and say what each existing one is worth."""
    budget = {
        "strain": strain,
        "deflection": deflection,
        "tilt": tilt,
        "acceleration": acceleration,
    }
    options = {"budget": budget, "keep_existing": keep_existing, "quantities": quantity}
    found = run_with_bar(Client(url, key), structure, "placement", options=options)["result"]
    rows = []
    for sensor, step in zip(found["sensors"], found["curve"][1:], strict=True):
        described = map(sensor.get, ("id", "quantity", "direction", "x", "y"))
        rows.append([*described, step["sensors"], f"{step['error']:.1%}"])
    show_table(["proposed", "quantity", "direction", "x", "y", "sensors", found["measure"]], rows)
    if existing := found["existing"]:
        console.print(f"The {existing['sensors']} existing sensors give {existing['error']:.1%}.")
        worth = sorted(existing["worth"].items(), key=lambda item: -item[1])
        rows = [[name, f"{share:.1%}"] for name, share in worth]
        show_table(["existing", "without it that grows by"], rows)
    if output:
        output.write_text(json.dumps(found["sensors"], indent=2))
