"""The confusion between zones of the Bayes classifier, by Monte Carlo simulation of fingerprints."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Levels
from roomprint.science.planning.states import SCATTER_DB, States, audible

SAMPLES: Final = 3_000  # budget: the overall accuracy then repeats to about half a percentage point
LEAST_SAMPLES_PER_ZONE: Final = 40
_BATCH: Final = 250  # budget: samples scored at a time, which keeps their table of scores in the CPU's cache
_NEGLIGIBLE: Final = -40.0  # a log probability; much lower ones become subnormal numbers, which are slow


def confusion(states: States, levels: Levels, seed: int = 0) -> Floats:
    """(true zones, answered zones): shares of each true zone. What a row lacks of 1 is heard by no monitor.

    Each fingerprint counts towards every true zone by its posterior (Rao-Blackwellisation), which takes
    far fewer samples than counting hits. A monitor's noise depends on its column alone, so two layouts are
    compared on the same draws.
    """
    starts = np.unique(states.zone, return_index=True)[1]
    count = max(SAMPLES, LEAST_SAMPLES_PER_ZONE * len(starts))
    drawn = np.searchsorted(np.cumsum(states.prior), (np.arange(count) + 0.5) / count)
    mean = (levels - levels.mean(axis=0)) / np.float32(SCATTER_DB)
    noise = np.random.default_rng(seed).standard_normal((levels.shape[1], count), np.float32).T
    bias = (np.log(states.prior) - 0.5 * (mean**2).sum(axis=1)).astype(np.float32)
    is_heard = audible(levels).any(axis=1)
    answered, total = np.zeros((len(starts), len(starts))), np.zeros(len(starts))
    for start in range(0, count, _BATCH):
        batch = slice(start, start + _BATCH)
        score = (mean[drawn[batch]] + noise[batch]) @ mean.T + bias
        posterior = np.exp(np.maximum(score - score.max(axis=1, keepdims=True), _NEGLIGIBLE))
        posterior /= posterior.sum(axis=1, keepdims=True)
        total += np.add.reduceat(posterior, starts, axis=1).sum(axis=0)
        # Silence would tell a far zone from the rest, but the server places only what it hears.
        by_zone = np.add.reduceat(posterior * is_heard, starts, axis=1)
        best = np.isclose(by_zone, by_zone.max(axis=1, keepdims=True), rtol=1e-4, atol=0)
        answered += by_zone.T @ (best / best.sum(axis=1, keepdims=True))
    return np.asarray(answered / total[:, None])
