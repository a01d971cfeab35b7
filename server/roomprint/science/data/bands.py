"""Wi-Fi levels of different bands, brought to one scale: that of 2.4 GHz.

An antenna's aperture shrinks with the square of the frequency, so the same transmitter at the same
place reads about 7 dB weaker at 5 GHz. What is left, mostly the walls' extra loss, is not corrected.
"""

from dataclasses import replace
from functools import cache
from math import log10
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.fingerprints import Levels
from roomprint.science.data.survey import Survey
from roomprint_shared.channels import band_of, frequency_mhz

REFERENCE_MHZ: Final = 2437  # channel 6


@cache
def loss_db(channel: int) -> float:
    """How much weaker than at 2.4 GHz this channel reads in free space. Channel 0 is unknown."""
    return 0.0 if band_of(channel) == "2.4" else 20 * log10(frequency_mhz(channel) / REFERENCE_MHZ)


def to_reference(rssi: ArrayLike, channel: ArrayLike) -> Levels:
    """The levels as they would read at 2.4 GHz. `channel` is one number, or one per level or row."""
    levels = np.asarray(rssi, dtype=np.float32)
    channels, which = np.unique(channel, return_inverse=True)
    loss = np.array([loss_db(int(number)) for number in channels], np.float32)[which]
    return np.asarray(levels.T + loss, dtype=np.float32).T


def on_reference_band(survey: Survey) -> Survey:
    """The survey as if measured at 2.4 GHz. Its channels are cleared, so that twice does no harm."""
    return replace(survey, rssi=to_reference(survey.rssi, survey.channel), channel=survey.channel * 0)
