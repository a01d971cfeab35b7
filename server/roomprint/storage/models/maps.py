"""Map versions, and what is learned from use."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ForeignKey,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, Base, BigId, Json, OfSite
from roomprint_shared.wire import Radio


class Map(OfSite):
    """One version of a site's radio map, with the inputs that it was built from."""

    __tablename__ = "maps"
    __table_args__ = (UniqueConstraint("site_id", "radio", "version"), NO_REUSE)

    radio: Mapped[Radio]
    version: Mapped[int]
    created: Mapped[float]  # when its inputs were read
    active: Mapped[bool] = mapped_column(default=False)
    pinned: Mapped[bool] = mapped_column(default=False)
    problems: Mapped[list[Any] | None]  # why it was held back; null once an admin has accepted it
    recipe: Mapped[Json]
    # Ids of `MapPart`s, which storage/map_parts.py reads.
    rows_part: Mapped[int] = mapped_column(BigInteger)
    layout_part: Mapped[int] = mapped_column(BigInteger)
    setup_part: Mapped[int | None] = mapped_column(BigInteger)
    summary_part: Mapped[int] = mapped_column(BigInteger)
    # Only a cache: the columns above are enough to build it again, with any version of any library.
    built: Mapped[bytes | None] = mapped_column(deferred=True)
    built_at: Mapped[float | None]
    renaming: Mapped["MapRenaming | None"] = relationship(lazy="joined")

    @property
    def renamed(self) -> Json:
        """Today's names for its zones and floors, as operations/site/renaming.py describes them."""
        return self.renaming.names if self.renaming else {}

    @renamed.setter
    def renamed(self, names: Json) -> None:
        self.renaming = self.renaming or MapRenaming()
        self.renaming.names = names


class MapRenaming(Base):
    """A version's new names. They are apart from it, since SQLite rewrites a whole row for any change."""

    __tablename__ = "map_renamings"

    map_id: Mapped[int] = mapped_column(BigId, ForeignKey("maps.id", ondelete="CASCADE"), primary_key=True)
    names: Mapped[Json]


class MapPart(OfSite):
    """Some rows or a document, stored once for all the versions that have it."""

    __tablename__ = "map_parts"
    __table_args__ = (
        UniqueConstraint("site_id", "digest"),
        Index(None, "site_id", "subject", "base_id"),
        NO_REUSE,
    )

    digest: Mapped[bytes]  # SHA-256 of its subject and its whole content
    content: Mapped[bytes] = mapped_column(deferred=True)
    subject: Mapped[str | None]  # such as "survey 3" or "ble layout"; parts with the same one are alike
    base_id: Mapped[int | None] = mapped_column(BigInteger)  # the whole part that this is a patch of


class UseFit(OfSite):
    """What was last learned from use of a radio's active map. Each new fit takes its place."""

    __tablename__ = "use_fits"
    __table_args__ = (UniqueConstraint("site_id", "radio"), NO_REUSE)

    radio: Mapped[Radio]
    inputs: Mapped[Json]  # the map, monitors and corrections that it was made for
    devices: Mapped[list[Any]]  # the keys of those in its sample
    last_sample: Mapped[int] = mapped_column(BigInteger)  # the id of the newest part of that sample
    rows: Mapped[int]
    zones: Mapped[Json]  # by monitor, those in which it has been learned
    gains_db: Mapped[Json]
    learned: Mapped[bytes | None] = mapped_column(deferred=True)  # None if the sample had nothing to add
