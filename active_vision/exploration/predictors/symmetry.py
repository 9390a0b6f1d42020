"""Predicting along a ring that repeats, as a gear does."""

import numpy as np

from active_vision.exploration.predictors.prediction import Prediction, Seen
from active_vision.exploration.predictors.ring import RingFit, predict_ring
from active_vision.exploration.spacing import along_ring
from active_vision.geometry import ViewSpace
from active_vision.geometry.pose import Poses

_ORDERS = np.arange(1, 37)  # those that are tried
_SHORTER = 0.45  # folding must shorten the path through the captures to this share of its length


def symmetry_order(seen: Seen) -> int:
    """How many times the captures repeat in a turn, by Lafler and Kinman's test (1965).

    Folded at the true period, captures that become neighbours look alike.
    """
    angles, elevations = seen.poses.T
    paths = (np.modf(angles / 360 * _ORDERS[:, None] + 1e-9)[0] + 1e6 * elevations).argsort(axis=1)
    lengths = seen.semivariances[paths, paths[:, np.arange(-1, len(angles) - 1)]].sum(axis=1)
    return int(_ORDERS[lengths.argmin()]) if lengths.min() < _SHORTER * lengths[0] else 1


def predict_folded(
    seen: Seen, poses: Poses, space: ViewSpace, order: int, fit: RingFit
) -> Prediction:
    """Lay the periods over each other, so that a capture stands for its twins in all of them."""
    folded = seen._replace(poses=seen.poses * (order, 1))
    phases = np.column_stack(
        [np.round(folded.poses[:, 0] / order * 2) % round(720 / order), seen.poses[:, 1]]
    )
    distinct = folded.subset(np.sort(np.unique(phases, axis=0, return_index=True)[1]))
    within = predict_ring(distinct, poses * (order, 1), space, fit)
    # What does not repeat, such as a mark on one tooth, shows in the captures beside a view.
    # So a view midway between two is taken to be as new as the newer of them.
    weights = predict_ring(seen, poses, space, fit).weights
    novelties = np.empty(len(seen.poses))
    for ring in range(len(space.rings)):  # each alone, as in `ring`
        rows = along_ring(space, ring, seen.poses)[0]
        novelties[rows] = seen.subset(rows).novelties
    beside = ((weights > 0) * novelties).max(axis=1)
    unrepeated = beside * (2 - 2 * np.vecdot(weights, weights)).clip(0) ** 0.5
    residuals = np.maximum(within.residuals, np.sqrt(unrepeated))
    return distinct.for_all_captures(within._replace(residuals=residuals, period=360 / order))
