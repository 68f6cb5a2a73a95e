"""The commands that run the service, and the entry point."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli import damage, keys, maintenance, models, remote, serving, transfer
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
) -> None:
    """Start the API and one worker."""
    os.environ["SPANSENSE_DATA"] = str(data)
    serving.serve(host, port, worker=worker)


@commands.command()
def worker(data: Data = DATA) -> None:
    """Start a worker alone. It needs the API's database and broker settings."""
    os.environ["SPANSENSE_DATA"] = str(data)
    serving.become_worker()


@commands.command()
def demo(
    picture: Annotated[Path, typer.Option(help="Where to draw.")] = Path("spansense-demo.png"),
    keep: Annotated[bool, typer.Option(help="Leave the service running to explore it.")] = False,
) -> None:
    """Stream traffic over an example bridge, damage it, and compare the answers with the truth."""
    from app.demo.tour import run  # Its plotting and finite elements are slow to import.

    run(picture, keep=keep)


for group in (remote, transfer, damage, models, keys, maintenance):
    commands.add_typer(group.commands)


def cli() -> None:
    try:
        commands()
    except ServiceError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    cli()
