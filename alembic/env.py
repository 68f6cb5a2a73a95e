"""Migrations run at every start, on the connection that `Database.migrate` hands over.

To draft one: `alembic revision --autogenerate -m "what changes"`.
"""

from alembic import context
from sqlalchemy import Connection

from app.database import Database
from app.settings import Settings
from app.tables import metadata


def migrate(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    context.run_migrations()


if "connection" in context.config.attributes:
    migrate(context.config.attributes["connection"])
else:
    with Database(Settings().database).write() as own:
        migrate(own)
