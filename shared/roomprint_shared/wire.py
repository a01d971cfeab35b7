"""The messages between a monitor and the server."""

from typing import Annotated, Final, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, with_config
from typing_extensions import TypedDict

from roomprint_shared.channels import DWELLS_S, frequency_mhz

Radio = Literal["wifi", "ble"]
Mode = Literal["capture", "beacon", "idle"]
RemoteUpgrades = Literal["accepted", "needs TLS", "refused", "no installer"]
RADIOS: Final[tuple[Radio, ...]] = ("wifi", "ble")

# A second of a crowded hall, summarised per device, fits; the body stays under a megabyte.
MAX_BATCH_READINGS: Final = 5_000
# No receiver decodes a frame below this, and radios use -127 and -128 to mean "no level".
WEAKEST_DBM: Final = -120.0
# An agent drops what is older, well before the server forgets batch ids (24 h) and could count it twice.
MAX_SPOOL_AGE_S: Final = 12 * 3600

_PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128, pattern=_PRINTABLE)
]
Text = Annotated[str, StringConstraints(max_length=500, pattern=_PRINTABLE)]
Age = Annotated[float, Field(ge=0, le=1e9, description="Seconds before this request was sent.")]
Channel = Annotated[int, Field(ge=1, le=1_000, description="Wi-Fi channel; see `channels` for 6 GHz.")]
Count = Annotated[int, Field(ge=0, le=2**53)]


def is_possible(rssi_dbm: float) -> bool:
    """Whether a receiver can have measured this level."""
    return WEAKEST_DBM <= rssi_dbm < 0


def one_line(text: str) -> str:
    """Whatever a tool has printed, cut down to a valid `Text`."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())[:500]


class Message(BaseModel):
    """Unknown fields are ignored, so that agents and servers can be upgraded in either order."""

    # pydantic would otherwise keep thousands of addresses in a cache of its own, for no gain.
    model_config = ConfigDict(allow_inf_nan=False, cache_strings="keys")


@with_config(ConfigDict(allow_inf_nan=False))
class Reading(TypedDict):
    """One RSSI of one device. A plain dict, because a server validates many thousands each second."""

    address: Name
    rssi: float
    age: NotRequired[Age]
    channel: NotRequired[Channel | None]
    beacon: NotRequired[Annotated[Name | None, Field(description="iBeacon or Eddystone-UID identity.")]]
    random: NotRequired[Annotated[bool | None, Field(description="BLE: the address type is random.")]]
    battery_percent: NotRequired[
        Annotated[float | None, Field(description="Kept for enrolled devices only.")]
    ]
    battery_volts: NotRequired[float | None]


class WideChannel(Message):
    """A Wi-Fi channel on which an access point uses more than 20 MHz."""

    model_config = ConfigDict(frozen=True)

    channel: Channel = Field(description="The primary channel.")
    width_mhz: int = Field(gt=20, le=320)
    centre_mhz: int = Field(ge=2_400, le=7_200, description="The middle of the whole width.")

    def is_real(self) -> bool:
        """Whether the primary channel is one of the 20 MHz parts of a width that Wi-Fi has."""
        lowest_mhz = self.centre_mhz - self.width_mhz // 2 + 10
        parts = range(lowest_mhz, lowest_mhz + self.width_mhz, 20)
        return self.width_mhz in (40, 80, 160, 320) and frequency_mhz(self.channel) in parts


class UpgradeFailure(Message):
    """Why a monitor could not carry out an order to upgrade."""

    attempt: Text = Field(description="The receipt's `upgrade`.")
    problem: Text


class AgentState(Message):
    """What roomprint's own agent says of itself."""

    build: Text = Field(description="A digest of its code.")
    remote_upgrades: RemoteUpgrades = Field(description="Whether it takes an order to upgrade.")
    failure: UpgradeFailure | None = None


class Health(Message):
    """What one of a monitor's radios is really doing."""

    mode: Mode
    problem: Text | None = Field(None, description="Why it is deaf, or not in the mode asked for.")
    fix: Text | None = None
    listening: bool = Field(True, description="False while it could not hear a device that is in range.")
    channels: list[Channel] = Field([], max_length=64, description="Wi-Fi channels that it listens on.")
    nearby_channels: list[Channel] = Field([], max_length=64, description="Of access points, busiest first.")
    nearby_widths: list[WideChannel] = Field([], max_length=64, description="Of those access points.")
    tune_s: float | None = Field(None, ge=0, le=60, description="Wi-Fi: how long a change of channel takes.")
    listening_share: float | None = Field(
        None, ge=0, le=1, description="Wi-Fi: the share of the time that it spends on the agreed channel."
    )
    addresses: list[Name] = Field([], max_length=16, description="The monitor's own, never counted.")
    frames_per_s: float = Field(0, ge=0)
    dropped: Count = Field(0, description="Readings lost since the agent started.")
    spooled: Count = Field(0, description="Batches waiting to be sent.")
    version: Text = ""
    agent: AgentState | None = None
    takes_orders: bool = Field(True, description="False for other makers' nodes, which only ever capture.")
    chosen_only: bool = Field(False, description="It reports only the devices that its hub tracks.")


class Batch(Message):
    """What one radio of one monitor heard. With no readings it is a heartbeat."""

    monitor: Name
    radio: Radio
    batch: Name = Field(description="Unique per monitor; a repeat is acknowledged and not counted.")
    readings: list[Reading] = Field([], max_length=MAX_BATCH_READINGS)
    health: Health | None = None


class Orders(Message):
    """What the server wants of one radio of one monitor."""

    mode: Mode = "capture"
    beacon: str | None = Field(None, description="To beacon as: an iBeacon identity, or a Wi-Fi BSSID.")
    channels: list[int] = Field([], description="Wi-Fi: hop over these; beacon on the first.")
    dwell_s: float = Field(
        DWELLS_S[0], description="Be on channels[floor(server time / dwell_s) % len(channels)]."
    )
    widths: list[WideChannel] = Field([], description="Wi-Fi: the channels to listen on at over 20 MHz.")


class Receipt(Orders):
    """The answer to a batch."""

    accepted: int = Field(description="Readings taken; 0 for a repeated batch.")
    impossible: int = Field(0, description="Readings dropped because no receiver measures such a level.")
    time: float = Field(description="The server's clock, in Unix seconds.")
    upgrade: Name | None = Field(
        None, description="While it is the monitor's turn to upgrade: the attempt's id."
    )


class Joined(Message):
    """What a one-time join code is exchanged for."""

    site: str
    monitor: str
    token: str
