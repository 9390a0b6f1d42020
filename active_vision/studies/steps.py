"""Step size against angle (Chandrasekaran et al. 1997, figures 9 and 10), and its trend."""

import numpy as np
from numpy.typing import ArrayLike

from active_vision.geometry.pose import Vector

DEGREES = np.arange(360) + 0.5  # where a trend is given
# Degrees, as a Gaussian's standard deviation. The paper's regions, round 120 and 220 degrees, stay
# apart at this width, and a doubling followed by a halving is averaged out.
SMOOTHING = 15.0


def step_trend(angles: ArrayLike, ignored: float = 0.0) -> Vector:
    """The step at each of `DEGREES`, as a running geometric mean. It is NaN where none led.

    A step is the gap between two neighbouring captures, turning on from the first. Those within
    `ignored` degrees of the first are left out.
    """
    angles = np.asarray(angles, float)
    turned, places = np.unique((angles - angles[0]) % 360), (DEGREES - angles[0]) % 360
    known = (places >= ignored) & (places < turned[-1])
    steps = np.diff(turned)[turned.searchsorted(places[known], side="right") - 1]
    weights = np.exp(-0.5 * ((places[known, None] - places[known]) / SMOOTHING) ** 2)
    trend = np.full(len(DEGREES), np.nan)
    trend[known] = np.exp(weights @ np.log(steps) / weights.sum(axis=1))
    return trend
