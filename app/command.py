"""The commands that run the service, and the entry point."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli import (
    damage,
    keys,
    maintenance,
    models,
    operating,
    planning,
    remote,
    serving,
    transfer,
)
from app.cli.client import ServiceError
from app.cli.maintenance import DATA, Data

commands = typer.Typer(
    help="Virtual sensing and damage diagnosis for bridges.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@commands.command()
def serve(
    port: int = 8000,
    host: str = "127.0.0.1",
    data: Data = DATA,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the API.")] = True,
    evaluator: Annotated[bool, typer.Option(help="Run an alarm evaluator beside it.")] = True,
) -> None:
    """Start the API, one alarm evaluator and one worker."""
    os.environ["SPANSENSE_DATA"] = str(data)
    serving.serve(host, port, worker=worker, evaluator=evaluator)


@commands.command()
def worker(data: Data = DATA) -> None:
    """Start a worker alone. It needs the API's database and broker settings."""
    os.environ["SPANSENSE_DATA"] = str(data)
    serving.become("worker")


@commands.command()
def evaluator(data: Data = DATA) -> None:
    """Start a further alarm evaluator. It needs the API's database setting."""
    os.environ["SPANSENSE_DATA"] = str(data)
    serving.become("evaluator")


@commands.command()
def demo(
    picture: Annotated[Path, typer.Option(help="Where to draw.")] = Path("spansense-demo.png"),
    linger: Annotated[
        float | None,
        typer.Option(help="Seconds after the alarm. Default: no end on a terminal, else 60."),
    ] = None,
) -> None:
    """Open the page on an example bridge: traffic crosses, and then damage raises an alarm."""
    from app.demo.tour import run  # Its plotting and finite elements are slow to import.

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    is_watched = sys.stdout.isatty()
    has_screen = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
    run(picture, browser=has_screen, linger=60 if linger is None and not is_watched else linger)


for group in (remote, transfer, damage, operating, planning, models, keys, maintenance):
    commands.add_typer(group.commands)


def cli() -> None:
    try:
        commands()
    except ServiceError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    cli()
