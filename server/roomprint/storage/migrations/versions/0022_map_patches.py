"""A part may be a patch of another, and a version's summary and list of rows are parts too."""

import hashlib
import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

MAPS = sa.table(
    "maps",
    *map(sa.column, ("id", "site_id", "rows_part", "summary_part")),
    *(sa.column(name, sa.JSON(none_as_null=True)) for name in ("survey_parts", "summary")),
)
PARTS = sa.table(
    "map_parts",
    *map(sa.column, ("id", "site_id")),
    *(sa.column(name, sa.LargeBinary()) for name in ("digest", "content")),
)


def upgrade() -> None:
    """The stored parts stay as they are. They have no subject, so no later part is a patch of one."""
    op.add_column("map_parts", sa.Column("subject", sa.String(), nullable=True))
    op.add_column("map_parts", sa.Column("base_id", sa.BigInteger(), nullable=True))
    op.create_index("ix_map_parts_site_id_subject_base_id", "map_parts", ["site_id", "subject", "base_id"])
    for name in ("rows_part", "summary_part"):
        op.add_column("maps", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    connection = op.get_bind()

    def part(site: int, document: object) -> int:
        content = zlib.compress(json.dumps(document).encode())
        digest = hashlib.sha256(content).digest()
        known = sa.select(PARTS.c.id).where(PARTS.c.site_id == site, PARTS.c.digest == digest)
        new = PARTS.insert().values(site_id=site, digest=digest, content=content).returning(PARTS.c.id)
        return int(connection.scalar(known) or connection.execute(new).scalar_one())

    for number in connection.scalars(sa.select(MAPS.c.id).order_by(MAPS.c.id)).all():
        row = connection.execute(MAPS.select().where(MAPS.c.id == number)).one()
        rows = {"blocks": [{"part": each} for each in row.survey_parts]}
        moved = {"rows_part": part(row.site_id, rows), "summary_part": part(row.site_id, row.summary)}
        connection.execute(MAPS.update().where(MAPS.c.id == number).values(summary={}, **moved))
    for name in ("survey_parts", "summary"):
        op.drop_column("maps", name)
