"""Predicting by kriging, on a surface.

Real objects change faster in some places than in others, and an eigenspace explains more than
kriging does. So a view's kriging variance is multiplied by a weighted geometric mean of two
ratios, each of something measured on a capture over what the process expects of it:

- novelty: the capture's squared residual against all the others, from the eigenspace;
- error: the squared error of kriging the capture from all the others.

Each is averaged near the view, weighted by its mix, and also over all the captures.
"""

from typing import NamedTuple

import numpy as np

from active_vision.exploration.predictors.kriging import Kriging
from active_vision.exploration.predictors.prediction import TINY, Prediction, Seen
from active_vision.geometry.pose import HAIR, Poses, distance

_FLOOR = 0.05  # of its error, a capture's novelty: it may look like another by chance
_CEILING = 4.0  # no view is taken to be newer than this many times the newest capture


class SurfaceFit(NamedTuple):
    """The process's length and power, and the weights of the terms in the ratio's logarithm."""

    length: float = 34.22
    power: float = 0.74
    margin: float = 0.09
    near_novelty: float = 0.41
    near_error: float = 0.54
    mean_error: float = -0.13
    width: float = -0.04
    scarcity: float = 0.66
    typical: float = 0.94


def predict_surface(seen: Seen, poses: Poses, fit: SurfaceFit) -> Prediction:
    if len(seen.poses) == 1:  # any other view may be wholly new
        new, ones = distance(poses, seen.poses) > HAIR, np.ones(len(poses))
        return Prediction(new * seen.gram[0, 0] ** 0.5, ones[:, None], lambda _: ones, fit.typical)
    process = Kriging(seen.poses, seen.semivariances, fit.length, fit.power)
    mixes, variances, covariance = process.predict(poses)
    # With the noise and the exposure taken out of the distances, these can fall below 0.
    errors = (-np.vecdot(process.left_out @ seen.semivariances, process.left_out)).clip(TINY)
    ratios = np.maximum([seen.novelties, errors], _FLOOR * errors) / process.left_out_variances
    near = np.maximum(mixes, 0) * mixes
    local = np.log(near @ ratios.T.astype(near.dtype) / near.sum(axis=1, keepdims=True) + TINY)
    novelty, error = np.log(ratios).mean(axis=1)
    log_ratio = (
        novelty
        + fit.margin
        + fit.near_novelty * (local[:, 0] - novelty)
        + fit.near_error * (local[:, 1] - novelty)
        + fit.mean_error * (error - novelty)
        # A gap that is wide, beside those on which the ratios were measured.
        + fit.width * (np.log(variances + TINY) - np.log(process.left_out_variances).mean())
        # Few captures are a poor sample of the object.
        + fit.scarcity / len(seen.poses) ** 0.5
    )
    ratio = np.minimum(
        np.exp(log_ratio), _CEILING * (seen.novelties / process.left_out_variances).max()
    )
    deviations = np.sqrt(variances + TINY)
    return Prediction(
        np.sqrt(variances * ratio),
        mixes,
        lambda row: np.clip(covariance(row) / (deviations * deviations[row]), -1, 1),
        fit.typical,
    )
