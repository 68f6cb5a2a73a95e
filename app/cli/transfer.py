"""Client commands that move readings in and out."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.client import Client, ServiceError
from app.cli.display import console, progress_bar, show_table
from app.cli.remote import LOCAL, Id, Key, Url

commands = typer.Typer()


def _send(client: Client, structure: str, path: Path, hints: dict[str, Any]) -> Any:
    with progress_bar() as bar, bar.open(path, "rb", description=f"sending {path.name}") as file:
        request = {
            "files": {"file": (path.name, file)},
            "params": hints,
            "headers": {"Accept": "application/x-ndjson"},
        }
        with client.stream("POST", f"/structures/{structure}/files", **request) as response:
            [task] = bar.task_ids
            for line in map(json.loads, response.iter_lines()):
                if "detail" in line:
                    raise ServiceError(line["detail"])
                bar.update(
                    task,
                    total=1,
                    completed=line.get("progress", 1),
                    description=f"storing {path.name}",
                )
    return line


@commands.command("upload", hidden=True)
@commands.command("import")
def import_files(
    structure: Id,
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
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
    given = {
        "date_order": date_order,
        "decimal": decimal,
        "start": start,
        "sample_rate": sample_rate,
    }
    rejected = 0
    for path in files:
        receipt = _send(Client(url, key), structure, path, {k: v for k, v in given.items() if v})
        rejected += len(receipt["rejected"])
        console.print(
            f"Stored {receipt['stored']:,} values; {receipt['duplicates']:,} were there already; "
            f"{receipt['gaps']:,} gaps; {receipt['rejected_values']:,} rejected; "
            f"{len(receipt['recordings'])} recordings."
        )
        if receipt["undeclared"]:
            console.print(
                f"Kept, but no such sensor is declared: {', '.join(receipt['undeclared'])}"
            )
        for warning in receipt["warnings"]:
            console.print(f"Warning: {warning}")
        if receipt["rejected"]:
            show_table(
                ["row", "sensor", "reason"], [row.values() for row in receipt["rejected"][:20]]
            )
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
    given = {"start": start, "end": end, "format": file.suffix.lower().lstrip(".")}
    params = {name: value for name, value in given.items() if value}
    with (
        Client(url, key).stream(
            "GET", f"/structures/{structure}/export", params=params
        ) as response,
        file.open("wb") as out,
    ):
        out.writelines(response.iter_bytes())
    console.print(f"Saved {file}.")
