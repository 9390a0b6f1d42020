"""The trend of the steps (Chandrasekaran et al. 1997, figures 9 and 10), and likeness of runs."""

import numpy as np
from numpy.typing import ArrayLike

from active_vision.geometry import shorter_turn
from active_vision.geometry.pose import Vector

DEGREES = np.arange(360) + 0.5  # where a trend is given
# Degrees, as a Gaussian's standard deviation. The paper's regions, round 120 and 220 degrees, stay
# apart at this width, and a doubling followed by a halving is averaged out.
SMOOTHING = 15.0
_RAMP = 32.0  # degrees: five doublings, over which the start decides the step, not the object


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


def step_correlation(one: Vector, other: Vector) -> float:
    """Pearson's, for the logarithms of two runs' trends. It is NaN if either is constant."""
    trends = np.log([step_trend(angles, ignored=_RAMP) for angles in (one, other)])
    trends = trends[:, np.isfinite(trends).all(axis=0)]
    varied = trends.size and np.ptp(trends, axis=1).min() > 1e-9
    return float(np.corrcoef(trends)[0, 1]) if varied else np.nan


def agreement(one: Vector, other: Vector, poses: int) -> float:
    """Cohen's kappa for two runs' choices of angles: 1 if they match, and about 0 by chance.

    An angle of the smaller choice is matched if one of the larger lies within a quarter of the
    larger's mean spacing. Chance is the share of all the `poses` that would be matched so.
    """
    fewer, more = sorted((one, other), key=len)
    anywhere = one[0] + np.arange(poses) * 360 / poses
    fewer, anywhere = (angles[(angles - fewer[0]) % 360 >= _RAMP] for angles in (fewer, anywhere))
    if not len(fewer):
        return np.nan
    found, chance = (
        np.mean(np.abs(shorter_turn(angles[:, None] - more)).min(axis=1) <= 90 / len(more))
        for angles in (fewer, anywhere)
    )
    return float((found - chance) / (1 - chance)) if chance < 1 else np.nan
