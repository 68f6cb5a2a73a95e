"""The commands that run the service, and the entry point."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli import damage, models, remote, serving
from app.cli.client import ServiceError

commands = typer.Typer(
    help="Virtual sensing and damage diagnosis for bridges.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Data = Annotated[
    Path, typer.Option(envvar="SPANSENSE_DATA", help="Folder of the embedded database and broker.")
]


@commands.command()
def serve(
    port: int = 8000,
    host: str = "127.0.0.1",
    data: Data = Path("spansense-data"),
    worker: Annotated[bool, typer.Option(help="Run a worker beside the API.")] = True,
) -> None:
    """Start the API and one worker."""
    os.environ["SPANSENSE_DATA"] = str(data)
    serving.serve(host, port, worker=worker)


@commands.command()
def worker(data: Data = Path("spansense-data")) -> None:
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


commands.add_typer(remote.commands)
commands.add_typer(damage.commands)
commands.add_typer(models.commands)


def cli() -> None:
    try:
        commands()
    except ServiceError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    cli()
