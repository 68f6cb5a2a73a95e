"""Client commands that move readings in and out."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.client import Client, ServiceError, given
from app.cli.display import console, progress_bar, show_table
from app.cli.remote import LOCAL, Files, Id, Key, Url

commands = typer.Typer()


def _send(client: Client, structure: str, path: Path, hints: dict[str, Any]) -> Any:
    address, headers = f"/structures/{structure}/files", {"Accept": "application/x-ndjson"}
    with progress_bar() as bar, bar.open(path, "rb", description=f"sending {path.name}") as file:
        form, [task] = {"file": (path.name, file)}, bar.task_ids
        with client.stream("POST", address, files=form, params=hints, headers=headers) as response:
            for line in map(json.loads, response.iter_lines()):
                if "detail" in line:
                    raise ServiceError(line["detail"])
                done = line.get("progress", 1)
                bar.update(task, total=1, completed=done, description=f"storing {path.name}")
    return line


@commands.command("upload", hidden=True)
@commands.command("import")
def import_files(
    structure: Id,
    files: Files,
    *,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for 03/04/2026.")] = None,
    decimal: Annotated[str | None, typer.Option(help="point or comma, for 1.234.")] = None,
    start: Annotated[
        str | None,
        typer.Option(help="Of signals and of times in seconds, if the file does not say."),
    ] = None,
    sample_rate: Annotated[float | None, typer.Option(help="Of signals, likewise, Hz.")] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Upload logger files in any known format. Exits with 1 if anything is rejected."""
    hints = given(date_order=date_order, decimal=decimal, start=start, sample_rate=sample_rate)
    rejected = 0
    for path in files:
        receipt = _send(Client(url, key), structure, path, hints)
        rejected += len(receipt["rejected"])
        console.print(
            f"Stored {receipt['stored']:,} values; {receipt['duplicates']:,} were there already; "
            f"{receipt['gaps']:,} gaps; {receipt['rejected_values']:,} rejected; "
            f"{len(receipt['recordings'])} recordings."
        )
        if undeclared := ", ".join(receipt["undeclared"]):
            console.print(f"Kept, but no such sensor is declared: {undeclared}")
        for warning in receipt["warnings"]:
            console.print(f"Warning: {warning}")
        if rows := [row.values() for row in receipt["rejected"][:20]]:
            show_table(["row", "sensor", "reason"], rows)
    raise typer.Exit(1 if rejected else 0)


@commands.command()
def export(
    structure: Id,
    file: Annotated[Path, typer.Argument(help="Ending in .csv or .parquet.", dir_okay=False)],
    *,
    start: str | None = None,
    end: str | None = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Save a period's readings."""
    client, path = Client(url, key), f"/structures/{structure}/export"
    params = given(start=start, end=end, format=file.suffix.lower().lstrip("."))
    with client.stream("GET", path, params=params) as response, file.open("wb") as out:
        out.writelines(response.iter_bytes())
    console.print(f"Saved {file}.")
