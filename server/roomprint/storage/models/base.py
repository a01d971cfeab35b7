"""What all tables share: column types, the names of constraints, and belonging to a site."""

from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from roomprint_shared.wire import Mode, Radio

Json = dict[str, Any]
# SQLite's plain integer is already 64 bits wide, and is the only type that it will number by itself.
BigId = BigInteger().with_variant(Integer, "sqlite")
# Ids are cursors and name things in the journal, so a deleted row's id must never come back.
NO_REUSE = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    """The root of every table: it names constraints alike on SQLite and PostgreSQL, for migrations."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        float: Double,
        bytes: LargeBinary,
        Json: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        Radio: String,
        Mode: String,
    }


class Site(Base):
    """One building, with its own monitors, devices, surveys and maps."""

    __tablename__ = "sites"
    __table_args__ = NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    uuid: Mapped[str]  # what its monitors beacon as
    settings: Mapped[Json]
    revision: Mapped[int] = mapped_column(BigInteger, default=0)  # tells other processes to read it again


class OfSite(Base):
    """A row that belongs to a site, and goes when the site does."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(BigId, primary_key=True, sort_order=-2)
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), sort_order=-1)


class Named(OfSite):
    """A row that the API addresses by a name that is unique within its site."""

    __abstract__ = True

    name: Mapped[str] = mapped_column(sort_order=-1)
