"""Refine with room to spare, then cut the basis down to what the threshold needs."""

from collections.abc import Sequence

import numpy as np

from active_vision.exploration.policies.refine import Refine
from active_vision.exploration.predictors import NOISE_SHARE
from active_vision.exploration.scan import Scan
from active_vision.exploration.spool import Held, products, strips
from active_vision.geometry.pose import Vector
from active_vision.subspace import Eigenspace

_REWEIGHTINGS = 8
# The cut presses nearly every view against its limit, so that lies a little inside the threshold.
_MARGIN = 0.93
_ROUNDING = 1e-14  # of the largest eigenvalue of a Gram matrix


class Compact(Refine):
    """`refine` with `compact=True`."""

    name = "refine"
    linear = True
    tightness = 0.82

    def finish(self, scan: Scan, eigenspace: Eigenspace) -> Eigenspace:
        count, unseen = len(scan.captures), self.predictor(scan, scan.space.poses[scan.untried])
        mixes = np.vstack([np.eye(count), unseen.weights])
        new = np.append(np.zeros(count), unseen.residuals**2 + NOISE_SHARE * scan.noise**2)
        return smallest_basis(scan.held, mixes, new, _MARGIN * scan.threshold)


def smallest_basis(
    samples: Sequence[Held], mixes: Vector, new: Vector, allowed: float
) -> Eigenspace:
    """The fewest components that leave no view a residual above `allowed`.

    Each view is a mix of the samples, plus a part whose mean square is `new`. The SVD minimises
    the mean residual, but the threshold bounds the worst. So, as in Lawson's algorithm for minimax
    fits, samples gain weight where the residual is high, and it is redone.
    """
    gram, count = products(samples) / len(samples[0]), len(samples)
    limit = max(allowed**2, new.max())  # where the samples fall short, the cut may do as they do
    leaning = mixes > mixes.max(axis=1, keepdims=True) / 2  # the samples that a view leans on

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
    return _by_snapshots(samples, gram * len(samples[0]), *best)


def _by_snapshots(samples: Sequence[Held], gram: Vector, rank: int, weights: Vector) -> Eigenspace:
    """The weighted samples' first components, by Sirovich's method of snapshots (1987).

    It is fitted to the samples' coordinates in their own span, so that they need not be in memory.
    """
    values, vectors = np.linalg.eigh(weights[:, None] * gram * weights)
    roots = np.sqrt(np.where(values > _ROUNDING * values[-1], values, 0))
    header, arrays = Eigenspace().partial_fit(vectors * roots).truncated(rank).to_state()
    axes = (vectors / np.where(roots, roots, np.inf)).T * weights  # as mixes of the samples
    for name in ("components", "spare_components", "mean"):
        mixes = arrays[name] @ axes
        arrays[name] = np.hstack([mixes @ rows for _, rows in strips(samples)])
    return Eigenspace.from_state(header, arrays)
