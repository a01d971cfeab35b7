"""Opt-outs by IRK, whether a device has been heard, and its former names. Stored addresses are read again."""

import sqlalchemy as sa
from alembic import op

from roomprint_shared.addresses import canonical
from roomprint_shared.irks import secret_in

revision = "0002"
down_revision = "0001"

_IDENTITY = ("id", "site_id", "address", "irk")
_OPT_OUTS = sa.table("opt_outs", *map(sa.column, _IDENTITY))
_DEVICES = sa.table(
    "devices", *map(sa.column, (*_IDENTITY, "name", "moves", "heard")), sa.column("former_labels", sa.JSON())
)
_SURVEYS = sa.table("surveys", sa.column("id"), sa.column("site_id"), sa.column("renamed", sa.JSON()))


def upgrade() -> None:
    """Add the columns, then mend what the first format stored."""
    op.add_column("devices", sa.Column("heard", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column(
        "devices", sa.Column("former_labels", sa.JSON(none_as_null=True), nullable=False, server_default="[]")
    )
    with op.batch_alter_table("opt_outs", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("address", existing_type=sa.String(), nullable=True)
        table.add_column(sa.Column("irk", sa.LargeBinary(), nullable=True))
    op.execute(_DEVICES.update().values(heard=_DEVICES.c.moves > 0))
    _mend_addresses(op.get_bind())
    _move_former_names(op.get_bind())


def _mend_addresses(db: sa.Connection) -> None:
    """Respell addresses, and move keys that were pasted as addresses to where they are never shown.

    No identity is given to two rows. The later row keeps its text, or loses its key, and the API flags it.
    """
    rows = [
        (table, row)
        for table in (_DEVICES, _OPT_OUTS)
        for row in db.execute(sa.select(*(table.c[name] for name in _IDENTITY)).order_by(table.c.id))
    ]
    taken = {(row.site_id, identity) for _, row in rows for identity in (row.address, row.irk)}
    # A device that was placed by its address alone has a real one, however like a key it looks.
    proven = set(db.scalars(sa.select(_DEVICES.c.id).where(_DEVICES.c.moves > 0, _DEVICES.c.irk.is_(None))))
    for table, row in rows:
        if row.address is None:
            continue
        address, update = canonical(row.address), table.update().where(table.c.id == row.id)
        if (key := secret_in(address)) and not (table is _DEVICES and row.id in proven):
            is_free = row.irk is None and taken.isdisjoint({(row.site_id, key), (row.site_id, key[::-1])})
            db.execute(update.values(address=None, irk=key if is_free else row.irk))
            taken.add((row.site_id, key))
        elif (row.site_id, address) not in taken:
            db.execute(update.values(address=address))
            taken.add((row.site_id, address))


def _move_former_names(db: sa.Connection) -> None:
    """Each survey held a table of renamed devices. Now each device holds its own former names."""
    former: dict[tuple[int, str], set[str]] = {}
    for survey in db.execute(_SURVEYS.select()).all():
        for old, name in survey.renamed.pop("device", {}).items():
            former.setdefault((survey.site_id, name), set()).add(old)
        db.execute(_SURVEYS.update().where(_SURVEYS.c.id == survey.id).values(renamed=survey.renamed))
    for (site_id, name), names in former.items():
        device = _DEVICES.update().where(_DEVICES.c.site_id == site_id, _DEVICES.c.name == name)
        db.execute(device.values(former_labels=sorted(names)))
