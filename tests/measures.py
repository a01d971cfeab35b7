"""How estimates and tracks are judged, in tests and benchmarks alike."""

from dataclasses import fields, replace

import numpy as np

from roomprint.science import Readings, Track, score_track


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(np.asarray(confidence) * 10, 9).astype(int)
    return np.abs(np.bincount(bins, np.subtract(confidence, right))).sum() / len(bins)


def some(readings, kept):
    return Readings(*(getattr(readings, field.name)[kept] for field in fields(Readings)))


def level_between(building, a, b):
    """The mean dBm of an ordinary device at one place of a simulated building, as heard at another."""
    return float(building.radio.mean_levels([a], [b])[0, 0])


def louder(recording, db):
    """A survey or readings with every level changed. What falls below -100 dBm is no longer heard."""
    rssi = (recording.rssi + db).astype(np.float32)
    if isinstance(recording, Readings):
        return some(replace(recording, rssi=rssi), rssi >= -100)
    return replace(recording, rssi=np.where(rssi < -100, -np.inf, rssi).astype(np.float32))


def in_bursts(readings, every_s, heard_share, seed=0):
    """One second in every `every_s`, in which each monitor hears the device with this chance."""
    second = np.ceil(readings.time).astype(int)
    _, link = np.unique(
        np.c_[second.astype(str), readings.device, readings.monitor], axis=0, return_inverse=True
    )
    lucky = np.random.default_rng(seed).random(link.max() + 1) < heard_share
    return some(readings, (second % every_s == 0) & lucky[link])


def as_track(zones):
    """A dictionary from (device, second) to a zone, as a track."""
    return Track.of([second for _, second in zones], [device for device, _ in zones], list(zones.values()))


class Trace:
    """Ticks set against the truth, which is a dictionary from (device, second) to a zone."""

    def __init__(self, ticks, truth):
        self.truth, self.seen = dict(sorted(truth.items())), {}
        for tick in ticks:
            found = tick.estimates
            rows = zip(found.zone.tolist(), found.confidence, tick.state.tolist(), tick.age_s, strict=True)
            self.seen |= {(device, tick.time): row for device, row in zip(tick.devices, rows, strict=True)}
        self.judged = [at for at in self.truth if at in self.seen]
        self.right = np.array([self.seen[at][0] == self.truth[at] for at in self.judged])

    @property
    def accuracy(self):
        return self.right.sum() / len(self.truth)

    @property
    def calibration_error(self):
        return calibration_error([self.seen[at][1] for at in self.judged], self.right)

    @property
    def false_changes_per_hour(self):
        return score_track(
            as_track({at: row[0] for at, row in self.seen.items()}), as_track(self.truth)
        ).false

    @property
    def delays_s(self):
        """From each true change that lasts 5 s until the estimate follows; infinite if it never does."""
        delays = []
        for (device, second), zone in self.truth.items():
            stay = 0
            if self.truth.get((device, second - 1), zone) != zone:
                while self.truth.get((device, second + stay)) == zone:
                    stay += 1
            if stay >= 5:
                lags = (lag for lag in range(stay) if self.seen.get((device, second + lag), [""])[0] == zone)
                delays.append(next(lags, np.inf))
        return delays


def zones_of(truth):
    """A simulated walk's truth, as `Trace` takes it."""
    return {
        (device, second): zone
        for second, zones in zip(truth.time.tolist(), truth.zone.tolist(), strict=True)
        for device, zone in zip(truth.devices, zones, strict=True)
    }
