"""Commands that talk to a running service."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.client import Client
from app.cli.display import console, run_with_bar, show_table

commands = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="The structure's id.")]
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
Files = Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)]
Url = Annotated[str, typer.Option(envvar="SPANSENSE_URL", help="The service's address.")]
Key = Annotated[str, typer.Option(envvar=["SPANSENSE_KEY", "SPANSENSE_ADMIN_KEY"])]
LOCAL = "http://127.0.0.1:8000"


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def _numbers(text: str, names: str) -> dict[str, float]:
    try:
        return dict(zip(names.split(","), map(float, text.split(",")), strict=True))
    except ValueError:
        raise typer.BadParameter(f"expected {names.upper()}, not {text!r}") from None


@commands.command()
def define(structure: Id, file: File, *, url: Url = LOCAL, key: Key) -> None:
    """Create or replace a structure from its JSON description."""
    summary = Client(url, key).send("PUT", f"/structures/{structure}", file.read_bytes())
    console.print(f"Defined {structure} with {summary['sensors']} sensors.")


@commands.command()
def structures(*, url: Url = LOCAL, key: Key) -> None:
    """List the structures."""
    listed = Client(url, key).call("GET", "/structures")
    columns = ["id", "name", "kind", "sensors", "state"]
    show_table(columns, [[row[column] for column in columns] for row in listed])


@commands.command()
def loads(structure: Id, file: File, *, url: Url = LOCAL, key: Key) -> None:
    """Store known loads, such as those of a load test, from a JSON file."""
    receipt = Client(url, key).send("POST", f"/structures/{structure}/loads", file.read_bytes())
    console.print(f"Stored {receipt['stored']} loads; {receipt['duplicates']} were there already.")


@commands.command()
def train(
    structure: Id,
    *,
    task: Annotated[str, typer.Option(help="field or damage.")] = "field",
    method: Annotated[
        str | None, typer.Option(help="energy or strong_form; for damage, modal or convolutional.")
    ] = None,
    scenario: Annotated[str | None, typer.Option(help="For strong_form: SN1 to SN5.")] = None,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Train a model and wait for it. The job goes on if you stop waiting."""
    options = scenario and {"scenario": scenario}
    run_with_bar(Client(url, key), structure, task, method=method, options=options)


@commands.command()
def jobs(*, url: Url = LOCAL, key: Key) -> None:
    """List recent jobs."""
    columns = ["id", "structure", "task", "status", "progress", "error"]
    listed = Client(url, key).call("GET", "/jobs")
    show_table(columns, [[job[column] for column in columns] for job in listed])


@commands.command()
def cancel(job: str, *, url: Url = LOCAL, key: Key) -> None:
    """Cancel a job."""
    Client(url, key).call("POST", f"/jobs/{job}/cancel")
    console.print("Cancelled.")


def _show_field(points: list[list[float]], answer: Any, form: Format) -> None:
    fields, axes = answer["fields"], "xyz"[: max(map(len, points))]
    absent = [[""] * (len(axes) - len(point)) for point in points]
    if form is Format.JSON:
        print(json.dumps(answer | {"points": points}))
    elif form is Format.CSV:
        print(",".join([*axes, *(f"{name},{name}_std" for name in fields)]))
        columns = [field[part] for field in fields.values() for part in ("value", "std")]
        for point, blank, *numbers in zip(points, absent, *columns, strict=True):
            print(",".join(map(str, [*point, *blank, *numbers])))
    else:
        rows = [
            [f"{k:g}" for k in point] + blank for point, blank in zip(points, absent, strict=True)
        ]
        for each in fields.values():
            for row, value, std in zip(rows, each["value"], each["std"], strict=True):
                row.append(f"{value:.4g} ± {std:.2g}")
        show_table([*axes, *(f"{name} ({f['unit']})" for name, f in fields.items())], rows)
        console.print(
            f"Model {answer['model']}, load {answer['load']}, {len(answer['used'])} sensors"
            + (f", at {answer['time']}." if answer["time"] else ".")
        )
    for sensor in answer["suspects"]:
        typer.echo(f"Left out {sensor}: {answer['unused'][sensor]}", err=True)
    for warning in answer["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)


@commands.command()
def field(
    structure: Id,
    *,
    at: Annotated[list[str], typer.Option(metavar="X,Y[,Z]", help="A point; repeat for more.")],
    quantity: Annotated[list[str], typer.Option("--quantity", "-q", help="Repeat for more.")] = [  # noqa: B006
        "deflection",
        "moment_x",
    ],
    time: Annotated[str | None, typer.Option(help="RFC 3339. Default: the latest.")] = None,
    pressure: Annotated[float | None, typer.Option(help="A known pressure, Pa.")] = None,
    patch: Annotated[list[str], typer.Option(metavar="X,Y,SIZE,FORCE", help="A known wheel.")] = [],  # noqa: B006
    depth: Annotated[
        float | None, typer.Option(help="Of strains in a plate, below the neutral plane.")
    ] = None,
    form: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    url: Url = LOCAL,
    key: Key,
) -> None:
    """Estimate quantities at points, each with its standard deviation."""
    points = [
        list(_numbers(point, "x,y,z" if point.count(",") > 1 else "x,y").values()) for point in at
    ]
    question = {"points": points, "quantities": quantity, "time": time, "depth": depth}
    if pressure is not None or patch:
        patches = [_numbers(each, "x,y,size,force") for each in patch]
        question["load"] = {"pressure": pressure or 0, "patches": patches}
    answer = Client(url, key).call("POST", f"/structures/{structure}/field", json=question)
    _show_field(points, answer, form)
