"""Tokens, accounts, sessions and the audit log."""

from sqlalchemy import (
    ForeignKey,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, Base, BigId, Json, Site
from roomprint.storage.models.site import Monitor


class Token(Base):
    """A credential for the API. Only a digest of its secret is stored."""

    __tablename__ = "tokens"
    __table_args__ = NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    monitor_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("monitors.id", ondelete="CASCADE"))
    hub: Mapped[str | None]  # the name of the hub whose token or join code it is
    label: Mapped[str]
    created: Mapped[float]
    expires: Mapped[float | None]
    strangers: Mapped[bool] = mapped_column(default=False)  # a reader that sees their single estimates
    site: Mapped[Site | None] = relationship(lazy="joined")
    monitor: Mapped[Monitor | None] = relationship(lazy="joined")


class Account(Base):
    """A person who signs in with a password. With no site, the account is for every site."""

    __tablename__ = "accounts"
    __table_args__ = NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    role: Mapped[str]
    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    strangers: Mapped[bool]
    created: Mapped[float]
    site: Mapped[Site | None] = relationship(lazy="joined")


class StoredSession(Base):
    """One sign-in of an account. As with a token, only a digest of its secret is stored."""

    __tablename__ = "sessions"
    __table_args__ = NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id", ondelete="CASCADE"))
    created: Mapped[float]
    expires: Mapped[float]


class SignInAttempt(Base):
    """The failures in a row of one name or one known browser, and the time of the last."""

    __tablename__ = "sign_in_attempts"

    key: Mapped[str] = mapped_column(primary_key=True)
    failures: Mapped[int]
    time: Mapped[float]


class AuditEntry(Base):
    """An entry of the audit log. It has no foreign keys, so that it outlives what it is about."""

    __tablename__ = "audit_entries"
    __table_args__ = (
        Index(None, "time"),
        *(Index(None, column, "id") for column in ("site_id", "device_id", "who", "kind")),
        NO_REUSE,
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    time: Mapped[float]
    last: Mapped[float]  # of the repeats that are folded into it
    count: Mapped[int]
    who: Mapped[str]
    kind: Mapped[str]
    action: Mapped[str]
    request: Mapped[str]
    details: Mapped[Json]
    site_id: Mapped[int | None]
    site: Mapped[str | None]
    device_id: Mapped[int | None] = mapped_column(BigId)
