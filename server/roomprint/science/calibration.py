"""Learning how much louder each monitor reads than it did in the survey."""

import numpy as np

from roomprint.science.fingerprints import heard
from roomprint.science.maps import RadioMap
from roomprint.science.survey import Survey


def learn_gains(radio_map: RadioMap, walk: Survey) -> dict[str, float]:
    """Each monitor's offset in dB, from fingerprints taken in known zones."""
    survey, levels = radio_map.survey, walk.levels_at(radio_map.monitors)
    gains = {}
    for column, monitor in enumerate(radio_map.monitors):
        pairs = [
            (levels[walk.zone == zone, column], survey.rssi[survey.zone == zone, column])
            for zone in radio_map.zones
        ]
        gaps = [
            a[heard(a)].mean() - b[heard(b)].mean() for a, b in pairs if heard(a).any() and heard(b).any()
        ]
        if gaps:
            gains[monitor] = float(np.mean(gaps))
    return gains
