"""What the terminal shows."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from app.cli.client import Client

console = Console(markup=False, highlight=False, emoji=False)


def progress_bar() -> Progress:
    text = TextColumn("{task.description}", markup=False)
    return Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text, console=console)


def show_table(headings: Sequence[str], rows: Iterable[Iterable[object]], title: str = "") -> None:
    table = Table(title=title or None, box=box.SIMPLE_HEAD, title_justify="left")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    console.print(table)


def run_with_bar(client: Client, structure_id: str, task: str, **how: object) -> Any:
    with progress_bar() as bar:
        line = bar.add_task("waiting for a worker", total=1)

        def show(job: Any) -> None:
            bar.update(line, completed=job["progress"], description=job["stage"])

        job = client.train(structure_id, task, show, **how)
        outcome = "waits for an admin, because:" if job["objections"] else "is live"
        ended = f"model {job['model']} {outcome}" if job["model"] else "done"
        bar.update(line, completed=1, description=ended)
    for objection in job["objections"] or ():
        console.print(f"- {objection}")
    return job
