"""Remember who sends each name"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "names",
        sa.Column("structure", sa.Text(), nullable=False),
        sa.Column("undeclared", sa.JSON(), nullable=False),
        sa.Column("senders", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["structure"], ["structures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("structure"),
    )
