"""What each hub has brought to a site. A hub has no row of its own: its token and these rows name it."""

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, BigId, OfSite
from roomprint.storage.models.site import Device, Monitor


class HubMonitor(OfSite):
    """A monitor that is one of a hub's scanners."""

    __tablename__ = "hub_monitors"
    __table_args__ = (UniqueConstraint("site_id", "hub", "key"), UniqueConstraint("monitor_id"), NO_REUSE)

    hub: Mapped[str]
    key: Mapped[str]  # the hub's id for the scanner
    monitor_id: Mapped[int] = mapped_column(BigId, ForeignKey("monitors.id", ondelete="CASCADE"))
    label: Mapped[str]  # what the hub calls it today
    area: Mapped[str | None]  # the key of the area that the hub last put it in
    monitor: Mapped[Monitor] = relationship(lazy="joined")


class HubPlace(OfSite):
    """A zone or floor that stands for one of a hub's areas or floors."""

    __tablename__ = "hub_places"
    __table_args__ = (UniqueConstraint("site_id", "hub", "kind", "key"), NO_REUSE)

    hub: Mapped[str]
    kind: Mapped[str]  # the table that `row_id` is in: "zones" or "floors"
    key: Mapped[str]
    row_id: Mapped[int] = mapped_column(BigInteger)  # ids are never reused, so it may outlive its row
    made: Mapped[bool]  # by the hub, which may therefore rename it
    name: Mapped[str]  # as the hub last gave it
    floor: Mapped[str | None]  # the key of an area's floor, as the hub last gave it


class HubDevice(OfSite):
    """An enrolled device that a hub tracks."""

    __tablename__ = "hub_devices"
    __table_args__ = (UniqueConstraint("device_id", "hub"), NO_REUSE)

    hub: Mapped[str]
    device_id: Mapped[int] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    made: Mapped[bool]  # by the hub, which may therefore delete it
    device: Mapped[Device] = relationship(lazy="joined")
