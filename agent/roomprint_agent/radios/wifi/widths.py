"""Tuning to an access point's whole width, or to as much of it as the adapter takes."""

import logging
from collections.abc import Callable, Iterator

from roomprint_agent.radios.base import HungError, RadioError
from roomprint_shared.channels import frequency_mhz
from roomprint_shared.wire import WideChannel

log = logging.getLogger(__name__)

# What follows the frequency in `iw dev DEV set freq`.
Shape = tuple[int | str, ...]


def shapes(wide: WideChannel | None) -> Iterator[Shape]:
    """Widest first: the width and its centre, each half that holds the primary channel, and then 20 MHz."""
    if wide and wide.is_real():
        width_mhz, centre_mhz = wide.width_mhz, wide.centre_mhz
        while width_mhz > 20:
            yield width_mhz, centre_mhz
            width_mhz //= 2
            centre_mhz += width_mhz // 2 * (1 if frequency_mhz(wide.channel) > centre_mhz else -1)
    yield ("HT20",)
    yield ()  # for an adapter from before 802.11n


class WidestTuner:
    """Remembers what the adapter and the regulatory domain took, so that a hop costs one command."""

    def __init__(self, tune: Callable[..., None]) -> None:
        """`tune` takes a channel and the words of a shape, and raises RadioError if they are refused."""
        self._tune = tune
        self._taken: dict[tuple[int, WideChannel | None], Shape] = {}

    def tune(self, channel: int, wide: WideChannel | None) -> None:
        """Move to the channel. Raises RadioError only if every width is refused."""
        key = (channel, wide)
        candidates = [self._taken[key]] if key in self._taken else list(shapes(wide))
        for shape in candidates:
            try:
                self._tune(channel, *shape)
            except RadioError as error:
                if isinstance(error, HungError) or shape == candidates[-1]:
                    raise
            else:
                if wide and shape != candidates[0]:
                    log.info("wifi: cannot listen on all %d MHz of channel %d", wide.width_mhz, channel)
                self._taken[key] = shape
                return
