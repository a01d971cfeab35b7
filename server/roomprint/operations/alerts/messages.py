"""An alert in words. They are put together when it is read, so that they follow renames."""

from roomprint.storage.models import Alert
from roomprint_shared.durations import roughly
from roomprint_shared.tables.names import counted


def of(alert: Alert) -> str:
    """What was true when the alert opened, in a sentence or two."""
    device, zone, figures = alert.device and alert.device.name, alert.zone, alert.figures
    lasted = roughly(figures["for_s"])
    match alert.kind:
        case "entered":
            text = f"{device} entered {zone}."
        case "left" if alert.destination:
            text = f"{device} left {zone} for {alert.destination}."
        case "left":
            text = f"{device} is no longer heard in {zone}, or in any other zone."
        case "stayed":
            text = f"{device} has stayed for more than {lasted}, and is in {zone}."
        case "unseen":
            text = f"{device} has not been heard for {lasted}." + f" It was last in {zone}." * bool(zone)
        case "over_capacity":
            count = counted(figures["count"], "device")
            text = f"{zone or alert.group} holds {count}, and its limit is {figures['limit']:,}."
        case _ if radio := figures.get("radio"):
            text = f"The {radio} radio of the monitor {alert.monitor} is down."
        case _:
            text = f"The monitor {alert.monitor} is down."
    if unlistened := figures.get("unlistened"):
        text += f" It may be where no monitor is listening ({counted(unlistened, 'zone')})."
    return text
