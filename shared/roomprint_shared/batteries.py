"""A device's battery level, as its adverts or another maker's node give it."""

from typing import Final, NamedTuple

from roomprint_shared.wire import Reading

# From one flat cell to four fresh ones. Some sensors give the mains voltage under the same name.
LEAST_VOLTS: Final = 0.5
MOST_VOLTS: Final = 6.6


class Battery(NamedTuple):
    """At least one is known. Volts are never turned into a percentage, since that depends on the cell."""

    percent: float | None
    volts: float | None


def battery_of(percent: object = None, volts: object = None) -> Battery | None:
    """The level, less any value that no tag's battery can have. None if nothing is left."""
    battery = Battery(_within(percent, 0, 100), _within(volts, LEAST_VOLTS, MOST_VOLTS))
    return None if battery == (None, None) else battery


def battery_in(reading: Reading) -> Battery | None:
    """The level that a reading carries, if any."""
    return battery_of(reading.get("battery_percent"), reading.get("battery_volts"))


def with_battery(reading: Reading, battery: Battery | None) -> Reading:
    """Put a level into a reading, and return the reading."""
    if battery and battery.percent is not None:
        reading["battery_percent"] = battery.percent
    if battery and battery.volts is not None:
        reading["battery_volts"] = battery.volts
    return reading


def _within(value: object, least: float, most: float) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if least <= value <= most else None
