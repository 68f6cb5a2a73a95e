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

commands = typer.Typer(
    help="Virtual sensing and damage diagnosis for bridges.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serving.serve, serving.worker, serving.evaluator):
    commands.command()(command)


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
