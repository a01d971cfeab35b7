"""People estimated from a zone's count of devices, calibrated by a few head counts.

The model is a regression through the origin, on the square-root scale that steadies the variance of counts:

    sqrt(people) = slope * (devices - background) ** (exponent / 2) + noise

The background is the devices that stay when everyone has left. The exponent is below 1 where the number of
addresses per person varies, as it does with randomised ones. Both are averaged over a grid by their
posterior probability, and the slope and the noise are integrated out. Only totals are used, so no address is
linked to another.
"""

from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax, stdtrit

from roomprint.science.data.fingerprints import Floats

COVERAGE: Final = 0.8  # of the range
# People are proportional to devices at best. At the other end, four times the devices mean twice the people.
_EXPONENTS: Final = np.linspace(0.5, 1.0, 6)
# The prior weight of each share of the quiet count being background. Quiet hours are taken to be empty
# unless head counts flatly contradict it, as they do on a ward.
_BACKGROUND_PRIOR: Final = {0.0: 1e-5, 0.5: 1e-5, 1.0: 1.0}
_QUIET_QUANTILE: Final = 0.25  # most rooms are empty for over half of the week
# Until head counts show their own scatter, it is that of a Poisson count, with the weight of two head counts.
_PRIOR_NOISE: Final = 0.5
_PRIOR_WEIGHT: Final = 2


class PeopleRange(NamedTuple):
    """Estimates of people, and the whole numbers that hold the truth eight times in ten. Each is (n,)."""

    people: Floats
    low: Floats
    high: Floats


def quiet_count(devices: ArrayLike) -> float:
    """The devices in a zone at its quietest, from its counts over some days and nights."""
    counts = np.asarray(devices, float)
    return float(np.quantile(counts, _QUIET_QUANTILE)) if counts.size else 0.0


@dataclass(frozen=True)
class PeopleModel:
    """One zone's calibration. The two `per_` arrays have a value for each exponent and background."""

    backgrounds: Floats
    per_root: Floats  # the regressors times this give the mean of sqrt(people)
    per_square: Floats  # their squares times this give its mean square, without the noise
    noise_variance: float
    margin: float  # half the range, in standard deviations

    def estimate(self, devices: ArrayLike) -> PeopleRange:
        """People for each of (n,) counts of devices. A count that is NaN gives NaN."""
        x = _regressors(np.asarray(devices, float), self.backgrounds)
        root = self.per_root @ x
        people = root**2
        margin = self.margin * np.sqrt(self.per_square @ np.square(x, out=x) - people + self.noise_variance)
        low = np.minimum(np.rint(np.maximum(root - margin, 0) ** 2), np.floor(people))
        return PeopleRange(people, low, np.maximum(np.rint((root + margin) ** 2), np.ceil(people)))


def calibrate(devices: ArrayLike, people: ArrayLike, quiet: float = 0.0) -> PeopleModel | None:
    """Fit (n,) head counts to the devices counted at the same times; `quiet` is from `quiet_count`.

    None if no head count found both people and devices, since nothing then says how they relate.
    """
    counted, roots = np.asarray(devices, float), np.sqrt(np.asarray(people, float))
    priors = _BACKGROUND_PRIOR if quiet else {1.0: 1.0}
    if (empty := roots == 0).any():
        quiet, priors = float(np.median(counted[empty])), {1.0: 1.0}
    counted, roots = counted[~empty], roots[~empty]
    possible = {
        share * quiet: prior for share, prior in priors.items() if share * quiet < counted.max(initial=0)
    }
    if not possible:
        return None
    backgrounds, prior = np.array(list(possible)), np.tile(list(possible.values()), len(_EXPONENTS))

    x = _regressors(counted, backgrounds)
    squares = (x**2).sum(axis=1)
    slope = x @ roots / squares
    freedom = len(roots) - 1 + _PRIOR_WEIGHT
    noise = (((roots - x * slope[:, None]) ** 2).sum(axis=1) + _PRIOR_WEIGHT * _PRIOR_NOISE**2) / freedom
    weight = softmax(np.log(prior) - freedom / 2 * np.log(noise))
    return PeopleModel(
        backgrounds,
        per_root=weight * slope,
        per_square=weight * (slope**2 + noise / squares),
        noise_variance=float(weight @ noise),
        margin=float(stdtrit(freedom, (1 + COVERAGE) / 2)),
    )


def _regressors(devices: Floats, backgrounds: Floats) -> Floats:
    """Shape (exponents * backgrounds, n). The exponents are evenly spaced, which saves most of the powers."""
    excess = np.maximum(devices - backgrounds[:, None], 0)
    x = np.empty((len(_EXPONENTS), *excess.shape))
    step = excess ** ((_EXPONENTS[1] - _EXPONENTS[0]) / 2)
    x[0] = np.sqrt(excess ** _EXPONENTS[0])
    for number in range(1, len(x)):
        np.multiply(x[number - 1], step, out=x[number])
    return x.reshape(len(x) * len(backgrounds), -1)
