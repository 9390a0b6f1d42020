"""Refining a surface: choose a batch of the worst poses, tour them, and predict again."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.base import Move, tour
from active_vision.exploration.prediction import Prediction, Predictor
from active_vision.exploration.scan import Scan

# A batch adds at most this share to the captures. A larger one travels less, and wastes more.
_BATCH = 0.25


def capture_worst(scan: Scan, predictor: Predictor, allowed: float) -> Iterator[Move]:
    """Go on until no pose is predicted above `allowed`, or the views are spent."""
    while len(untried := np.flatnonzero(scan.untried)):
        count = len(scan.captures)
        most = min(max(1, int(_BATCH * count)), (scan.views or len(scan.space)) - count)
        prediction = predictor(scan, scan.space.poses[untried])
        if not (batch := _worst(prediction, allowed, most)):
            return
        worst = prediction.residuals.max()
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
