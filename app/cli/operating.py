"""Client commands for alarms, and for what happened over a period."""

import json
from typing import Annotated

import typer

from app.cli.client import Client
from app.cli.display import console, show_table
from app.cli.remote import LOCAL, File, Id, Key, Url

commands = typer.Typer()

_PEAK = "{value:.4g} ± {std:.2g} at ({x:.1f}, {y:.1f}), {time:.19}"
_FATIGUE = "{damage:.2g} ({low:.2g} to {high:.2g}), with {gap_seconds:,.0f} s of gaps"


@commands.command()
def watch(structure: Id, file: File, *, url: Url = LOCAL, key: Key) -> None:
    """Set virtual_sensors, checks and limits from a JSON file. Those that it leaves out stay."""
    counts = Client(url, key).send("PUT", f"/structures/{structure}/watched", file.read_bytes())
    console.print(", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in counts.items()))


@commands.command()
def alarms(
    structure: Annotated[str | None, typer.Argument(metavar="ID", help="Default: all.")] = None,
    *,
    past: Annotated[
        bool, typer.Option(help="With those that are cleared and acknowledged.")
    ] = False,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """List the alarms that are open or not yet acknowledged."""
    path = f"/structures/{structure}/alarms" if structure else "/alarms"
    listed = [*Client(url, key).pages(path, state="all" if past else "active", limit=1000)]
    for each in listed:
        state = "cleared" if each["cleared"] else "open"
        state += ", acknowledged" if each["acknowledged"] else ""
        console.print(f"{each['id']}  {each['structure']}  {each['level']}  {state}", style="bold")
        console.print(f"   {each['message']}", soft_wrap=True)
    if not listed:
        console.print("No alarm needs attention.")


@commands.command()
def acknowledge(structure: Id, alarm: int, note: str, *, url: Url = LOCAL, key: Key) -> None:
    """Acknowledge an alarm, with a note."""
    path = f"/structures/{structure}/alarms/{alarm}/acknowledge"
    Client(url, key).call("POST", path, json={"note": note})
    console.print(f"Alarm {alarm} is acknowledged.")


@commands.command()
def notify(
    address: Annotated[str, typer.Argument(help="A webhook's URL, or a mail address.")],
    *,
    level: Annotated[str, typer.Option(help="warning or critical: the least to send.")] = "warning",
    structure: Annotated[
        list[str] | None, typer.Option(help="Default: all. Repeat for more.")
    ] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Send alarms to an address, starting with a test."""
    client, kind = Client(url, key), "url" if "://" in address else "email"
    body = {kind: address, "level": level, "structures": structure}
    added = client.call("POST", "/recipients", json=body)
    client.call("POST", f"/recipients/{added['id']}/test")
    console.print(f"Added recipient {added['id']}, and queued a test for it.")
    if added["secret"]:
        console.print(
            f"Its signing secret, shown only this once: {added['secret']}", soft_wrap=True
        )


@commands.command()
def report(
    structure: Id,
    month: Annotated[str, typer.Argument(help="Such as 2027-01.")],
    *,
    as_json: Annotated[bool, typer.Option("--json", help="All of it.")] = False,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """The month's worst effects, utilisation and fatigue, each ± one standard deviation."""
    found = Client(url, key).call("GET", f"/structures/{structure}/report", params={"month": month})
    if as_json:
        print(json.dumps(found, indent=2, ensure_ascii=False))
        return
    if effects := found["effects"]:
        ranges = [*effects["fields"].items(), *effects["virtual_sensors"].items()]
        rows = [
            [name, each["max"]["unit"], _PEAK.format(**each["max"]), _PEAK.format(**each["min"])]
            for name, each in ranges
        ]
        show_table(["", "", "highest (UTC)", "lowest (UTC)"], rows)
        for name, each in effects["utilisation"].items():
            console.print(f"Utilisation of {name}: {each['utilisation']:.2f} ± {each['std']:.2f}")
        for name, each in effects["fatigue"].items():
            console.print(f"Fatigue of {name}: {each['reason'] or _FATIGUE.format(**each)}")
        console.print(f"Crossings: {effects['crossings']:,}")
    if found["damage"]:
        console.print(f"Damage: {found['damage']['state']}")
    for part, why in found["missing"].items():
        console.print(f"{part.capitalize()}: {why}")
    console.print(f"Alarms: {found['alarm_count']}")
