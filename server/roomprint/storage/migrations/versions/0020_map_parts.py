"""Map versions share their inputs, and keep their new names in a table of their own."""

import hashlib
import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MAPS = sa.table(
    "maps",
    sa.column("id"),
    sa.column("site_id"),
    sa.column("arrays", sa.LargeBinary()),
    *(sa.column(name, sa.JSON(none_as_null=True)) for name in ("layout", "setup", "renamed", "survey_parts")),
    sa.column("layout_part"),
    sa.column("setup_part"),
)


def upgrade() -> None:
    """Move each version's rows, layout and setup, unchanged, to parts. Equal ones become one."""
    parts = op.create_table(
        "map_parts",
        sa.Column("id", BIG_ID, nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["site_id"], ["sites.id"], name="fk_map_parts_site_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_map_parts"),
        sa.UniqueConstraint("site_id", "digest", name="uq_map_parts_site_id_digest"),
        sqlite_autoincrement=True,
    )
    renamings = op.create_table(
        "map_renamings",
        sa.Column("map_id", BIG_ID, nullable=False, autoincrement=False),
        sa.Column("names", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["map_id"], ["maps.id"], name="fk_map_renamings_map_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("map_id", name="pk_map_renamings"),
    )
    op.add_column("maps", sa.Column("survey_parts", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("maps", sa.Column("layout_part", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("maps", sa.Column("setup_part", sa.BigInteger(), nullable=True))
    connection = op.get_bind()
    ids: dict[tuple[int, bytes], int] = {}

    def part(site: int, content: bytes) -> int:
        key = site, hashlib.sha256(content).digest()
        if key not in ids:
            insert = parts.insert().values(site_id=site, digest=key[1], content=content)
            ids[key] = connection.execute(insert.returning(parts.c.id)).scalar_one()
        return ids[key]

    for number in connection.scalars(sa.select(MAPS.c.id).order_by(MAPS.c.id)).all():
        row = connection.execute(MAPS.select().where(MAPS.c.id == number)).one()
        layout, setup = (zlib.compress(json.dumps(value).encode()) for value in (row.layout, row.setup))
        moved = {
            "survey_parts": [part(row.site_id, row.arrays)],
            "layout_part": part(row.site_id, layout),
            "setup_part": part(row.site_id, setup) if row.setup else None,
        }
        # Emptied at once, or SQLite would copy them again for each column that is dropped.
        connection.execute(MAPS.update().where(MAPS.c.id == number).values(arrays=b"", layout={}, **moved))
        if row.renamed:
            connection.execute(renamings.insert().values(map_id=number, names=row.renamed))
    for name in ("arrays", "layout", "setup", "renamed"):
        op.drop_column("maps", name)
