"""Refining a surface: choose a batch of the worst poses, tour them, and predict again."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.base import Move, tour
from active_vision.exploration.predictors import Prediction, Predictor
from active_vision.exploration.scan import Scan

# A round may double the captures. Smaller rounds travel farther, and save hardly any.
_SMALLEST_ROUND = 5
# A pose only just above the threshold waits, because the next prediction may clear it. It is taken
# if it lies this share of the way from the threshold up to the worst pose.
_CLEARLY = 0.5
_LAST_ROUND = 0.2  # of a set number of views, which are placed with all the others known


def capture_worst(scan: Scan, predictor: Predictor, allowed: float) -> Iterator[Move]:
    """Go on until no pose is predicted above `allowed`, or the views are spent."""
    while len(untried := np.flatnonzero(scan.untried)):
        most = max(_SMALLEST_ROUND, count := len(scan.captures))
        if scan.views:
            early = round((1 - _LAST_ROUND) * scan.views) - count
            most = min(most, early if early > 0 else scan.views - count)
        prediction = predictor(scan, scan.space.poses[untried])
        worst = prediction.residuals.max()
        if not (batch := _worst(prediction, allowed ** (1 - _CLEARLY) * worst**_CLEARLY, most)):
            return
        reason = f"This is among the poses predicted worst, at a residual of up to {worst:.2g}."
        yield from tour(scan, untried[batch], reason)


def _worst(prediction: Prediction, allowed: float, most: int) -> list[int]:
    """Each the worst once those before it are seen: a pivoted Cholesky factorisation."""
    squares, batch = prediction.residuals**2, list[int]()
    unexplained, factor = np.ones(len(squares)), np.empty((most, len(squares)))
    while len(batch) < most and (left := squares * unexplained).max() > allowed**2:
        worst, done = int(left.argmax()), factor[: len(batch)]
        shared = prediction.correlation(worst) - done[:, worst] @ done
        factor[len(batch)] = shared / np.sqrt(unexplained[worst])
        unexplained -= factor[len(batch)] ** 2
        unexplained[worst] = 0
        batch.append(worst)
    return batch
