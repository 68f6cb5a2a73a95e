"""Client commands for model versions and the sensors' condition."""

import json
from typing import Annotated, Any

import typer

from app.cli.client import Client
from app.cli.display import console, show_table
from app.cli.remote import LOCAL, Id, Key, Url

commands = typer.Typer()
Live = Annotated[int | None, typer.Option(help="Change nothing unless this version is live.")]


def _state(version: Any) -> str | None:
    if version["live"]:
        return "live"
    if version["outdated"]:
        return "outdated"
    return "held" if version["objections"] and not version["promotions"] else None


@commands.command()
def models(
    structure: Id,
    number: Annotated[
        int | None, typer.Argument(help="Print this version's report as JSON.")
    ] = None,
    *,
    against: Annotated[
        int | None, typer.Option(help="Compare it with this version instead.")
    ] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """List the model versions, or show or compare one."""
    client, path = Client(url, key), f"/structures/{structure}/models"
    if number is not None:
        path += f"/{number}/compare/{against}" if against else f"/{number}"
        print(json.dumps(client.call("GET", path), indent=2, ensure_ascii=False))
        return
    rows = [
        [v["number"], v["task"], v["created"][:16], _state(v), "; ".join(v["objections"])]
        for v in client.call("GET", path)
    ]
    show_table(["model", "task", "created (UTC)", "state", "objections"], rows)


def _live(client: Client, path: str, task: str) -> int | None:
    live = (each for each in client.call("GET", path) if each["live"])
    return next((each["number"] for each in live if each["task"] == task), None)


@commands.command()
def promote(structure: Id, number: int, *, live: Live = None, url: Url = LOCAL, key: Key) -> None:
    """Make a version live, accepting whatever it found."""
    client, path = Client(url, key), f"/structures/{structure}/models"
    live = live or _live(client, path, client.call("GET", f"{path}/{number}")["task"])
    client.call("POST", f"{path}/{number}/promote", json={"live": live})
    console.print(f"Model {number} is live.")


@commands.command()
def rollback(
    structure: Id, *, task: str = "field", live: Live = None, url: Url = LOCAL, key: Key
) -> None:
    """Put back the version that was live before."""
    client, path = Client(url, key), f"/structures/{structure}/models"
    body = {"task": task, "live": live or _live(client, path, task)}
    version = client.call("POST", f"{path}/rollback", json=body)
    console.print(f"Model {version['number']} is live.")


@commands.command()
def condition(structure: Id, *, url: Url = LOCAL, key: Key) -> None:
    """Show the gauges and thermometers that are not sound, and whether to retrain."""
    answer = Client(url, key).call("GET", f"/structures/{structure}/condition")
    unsound = [
        (name, each["status"], each["detail"])
        for name, each in (answer["sensors"] | answer["thermometers"]).items()
        if each["status"] != "sound"
    ]
    gauges, tense = answer["sensors"].values(), "are" if answer["current"] else "were"
    sound = sum(each["status"] == "sound" for each in gauges)
    console.print(f"{sound} of {len(gauges)} gauges {tense} sound, as of {answer['as_of']}.")
    if unsound:
        show_table(["sensor", "status", "detail"], unsound)
    for warning in answer["warnings"]:
        console.print(f"Warning: {warning}.")
    if answer["retrain_suggested"]:
        console.print("Retraining is suggested.")
