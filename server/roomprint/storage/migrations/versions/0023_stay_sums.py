"""A pack of stays is longer and holds their sums, and alerts are indexed in the order of their list."""

import logging

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

log = logging.getLogger("roomprint.upgrade")

ARRAYS = ("sums", "lengths", "stays", "stay_ids")
# A step of so many stays takes some seconds.
STEP = 250_000


def upgrade() -> None:
    """Packs are only copies, so they are deleted, and the running server makes them again."""
    connection = op.get_bind()
    packed = "FROM stays WHERE pack_id IS NOT NULL"
    first, last = connection.execute(sa.text(f"SELECT MIN(id), MAX(id) {packed}")).one()
    unpack = sa.text("UPDATE stays SET pack_id = NULL WHERE id >= :since AND id < :until AND pack_id + 0 > 0")
    for since in range(first, last + 1, STEP) if first else ():
        if last - first > STEP:
            log.warning(
                "upgrading the stays, which happens once: %d%%", 100 * (since - first) / (last - first)
            )
        connection.execute(unpack, {"since": since, "until": since + STEP})
    op.execute("DELETE FROM stay_packs")
    op.drop_column("stay_packs", "stays")
    for name in ARRAYS:
        op.add_column("stay_packs", sa.Column(name, sa.LargeBinary(), nullable=False, server_default=""))
    op.create_index("ix_alerts_site_id_id", "alerts", ["site_id", "id"])
    if connection.dialect.name == "postgresql":
        # It would compress the arrays, and to expand them again takes several times as long as to read them.
        for name in ARRAYS:
            op.execute(f"ALTER TABLE stay_packs ALTER COLUMN {name} SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE periods ALTER COLUMN tallies SET STORAGE EXTERNAL")
        for table in ("stay_packs", "periods"):
            op.execute(f"ALTER TABLE {table} SET (toast_tuple_target = 8160)")
