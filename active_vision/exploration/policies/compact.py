"""Refine with room to spare, then cut the basis down to what the threshold needs."""

import numpy as np

from active_vision.exploration.policies.refine import Refine
from active_vision.exploration.predictors import NOISE_SHARE, Prediction
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Vector
from active_vision.subspace import Eigenspace

_REWEIGHTINGS = 8
# The cut presses nearly every view against its limit, so that lies a little inside the threshold.
_MARGIN = 0.93


class Compact(Refine):
    """`refine` with `compact=True`."""

    name = "refine"
    linear = True
    tightness = 0.82

    def finish(self, scan: Scan, eigenspace: Eigenspace) -> Eigenspace:
        rank, weights = _smallest_basis(scan, self.predictor(scan, scan.space.poses[scan.untried]))
        return Eigenspace().partial_fit(weights[:, None] * scan.vectors).truncated(rank)


def _smallest_basis(scan: Scan, prediction: Prediction) -> tuple[int, Vector]:
    """The rank, and the captures' weights.

    The SVD minimises the mean residual, but the threshold bounds the worst. So, as in Lawson's
    algorithm for minimax fits, captures gain weight where the residual is high, and it is redone.
    """
    gram, count = scan.gram, len(scan.captures)
    mixes = np.vstack([np.eye(count), prediction.weights])
    new = np.append(np.zeros(count), prediction.residuals**2 + NOISE_SHARE * scan.noise**2)
    # Where the captures fell short, the cut may still do as well as they do.
    limit = max((_MARGIN * scan.threshold) ** 2, new.max())
    leaning = mixes > mixes.max(axis=1, keepdims=True) / 2  # the captures that a view leans on

    best = count, (weights := np.ones(count))
    for _ in range(_REWEIGHTINGS):
        values, vectors = np.linalg.eigh(weights[:, None] * gram * weights)
        coordinates = mixes @ (vectors * np.sqrt(np.maximum(values, 0)) / weights[:, None])
        # Column k holds each view's squared residual against the first k components.
        left = np.cumsum(coordinates**2, axis=1)[:, ::-1] + new[:, None]
        if (rank := max(1, int(np.count_nonzero(left.max(axis=0) > limit)))) < best[0]:
            best = rank, weights
        if best[0] == 1:
            break
        excess = (leaning * left[:, best[0] - 1, None]).max(axis=0)  # with one component fewer
        weights = weights * np.clip(excess / limit, 0.5, 2) ** 0.5
        weights /= np.sqrt(np.mean(weights**2))
    return best
