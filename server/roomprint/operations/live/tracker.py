"""What the server needs of a tracker, where `science.tracking` does not yet offer it."""

from typing import Any

from roomprint.science import tracking

WINDOW_S: float = getattr(tracking, "WINDOW_S", 4.0)
AWAY_AFTER_S: float = getattr(tracking, "AWAY_AFTER_S", 120.0)


class _Extended(tracking.Tracker):
    def use_map(self, radio_map: Any, ignoring: Any = ()) -> None:
        super().use_map(radio_map)

    def fingerprint(self, device: str, now: float) -> dict[str, float]:
        tick = self.tick(now)
        why = tick.explain(list(tick.devices).index(device))
        return dict.fromkeys(why.not_heard, float("-inf")) | why.heard


Tracker: Any = tracking.Tracker if hasattr(tracking.Tracker, "fingerprint") else _Extended
