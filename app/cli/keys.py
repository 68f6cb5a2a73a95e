"""Client commands for keys."""

from typing import Annotated

import typer

from app.cli.client import Client
from app.cli.display import console, show_table
from app.cli.remote import LOCAL, Key, Url

commands = typer.Typer(name="keys", help="Create, list and revoke keys.", no_args_is_help=True)


@commands.command()
def create(
    name: str,
    *,
    role: Annotated[str, typer.Option(help="gateway, viewer, operator or admin.")],
    structure: Annotated[
        list[str] | None, typer.Option(help="Limit it to these; repeat for more.")
    ] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Print a new key. It cannot be shown again."""
    body = {"name": name, "role": role, "structures": structure}
    print(Client(url, key).call("POST", "/keys", json=body)["key"])


@commands.command("list")
def list_keys(*, url: Url = LOCAL, key: Key) -> None:
    """List the keys."""
    rows = []
    for each in Client(url, key).call("GET", "/keys"):
        reach, revoked = ", ".join(each["structures"] or ["all"]), (each["revoked"] or "")[:10]
        rows.append([each["id"], each["name"], each["role"], reach, revoked])
    show_table(["id", "name", "role", "structures", "revoked"], rows)


@commands.command()
def revoke(key_id: str, *, url: Url = LOCAL, key: Key) -> None:
    """Revoke a key by its id."""
    Client(url, key).call("DELETE", f"/keys/{key_id}")
    console.print("Revoked.")
