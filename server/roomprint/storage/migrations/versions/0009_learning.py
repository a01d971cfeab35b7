"""What is learned from use."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Create the table."""
    op.create_table(
        "use_fits",
        sa.Column("id", _ID, nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("radio", sa.String(), nullable=False),
        sa.Column("inputs", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("devices", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("last_sample", sa.BigInteger(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("zones", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("gains_db", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("learned", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["site_id"], ["sites.id"], name="fk_use_fits_site_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_use_fits"),
        sa.UniqueConstraint("site_id", "radio", name="uq_use_fits_site_id_radio"),
        sqlite_autoincrement=True,
    )
