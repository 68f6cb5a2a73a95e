"""Commands that work on the database directly. They import it late, so others start fast."""

import sys
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from app.database import Database

commands = typer.Typer()

Data = Annotated[
    Path, typer.Option(envvar="SPANSENSE_DATA", help="Folder of the embedded database and broker.")
]
DATA = Path("spansense-data")


def _database(data: Path) -> Database:
    from app.database import Database
    from app.settings import Settings

    return Database(Settings(data=data).database)


@commands.command()
def migrate(data: Data = DATA) -> None:
    """Bring the database's schema up to date. The API also does this when it starts."""
    _database(data).migrate()


@commands.command()
def scheduler(data: Data = DATA) -> None:
    """Queue scheduled retraining and apply retention. `serve` does this when it has a worker."""
    from app.operations.housekeeping import keep_house
    from app.operations.logs import log_as_json
    from app.settings import Settings
    from app.storage.broker import celery_app

    settings = Settings(data=data)
    log_as_json(settings.log_level)
    keep_house(_database(data), celery_app(settings), Event())


@commands.command()
def backup(file: Path, data: Data = DATA) -> None:
    """Save everything to a new file. The service may keep running."""
    from app.operations.backup import BackupError, back_up

    try:
        print(f"Saved {back_up(_database(data), file):,} rows to {file}.")
    except (BackupError, OSError) as error:
        sys.exit(f"Error: {error}")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data: Data = DATA
) -> None:
    """Fill a new database from a backup."""
    from app.operations.backup import BackupError, restore

    try:
        print(f"Restored {restore(_database(data), file):,} rows.")
    except BackupError as error:
        sys.exit(f"Error: {error}")
