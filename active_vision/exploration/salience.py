"""Choosing captures that meet the threshold by themselves, without the others."""

import numpy as np

from active_vision.exploration.predictors import NOISE_SHARE, Prediction
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Vector

# Dropping a capture saves little, and a subset that fails is useless. So unseen views are taken
# to be this much worse than predicted.
_CAUTION = 1.15
_SLACK = 1.001  # a view that all the captures leave above the threshold may get no worse


def select_predicted(scan: Scan, prediction: Prediction) -> list[int]:
    """A subset that explains all the captures, and the views predicted between them."""
    count, weights, squares = len(scan.captures), prediction.weights, prediction.residuals**2
    # Mixing averages away some of what is left of the captures, which a real view does not.
    mixes = np.vstack([np.eye(count), weights / np.vecdot(weights, weights)[:, None] ** 0.25])
    # Where the views differ by little but noise, the captures' own noise stands for all of it.
    unseen = _CAUTION**2 * squares + np.minimum(NOISE_SHARE * scan.noise**2, squares)
    return eliminate(scan, mixes, np.append(np.zeros(count), unseen))


def eliminate(scan: Scan, mixes: Vector, squares: Vector) -> list[int]:
    """Drop each capture that the views can do without: regression's backward elimination.

    Each view is a mix of the captures, plus a part whose mean square is given. With P the inverse
    of the Gram matrix, dropping capture i adds mix_i^2 / P_ii to that.
    """
    limits = np.maximum(scan.threshold**2, _SLACK * squares)
    inverse, mixes = scan.precision.copy(), mixes.astype(np.float32)
    # A capture that is needed now will be needed later, so only the rest are tried, each once.
    untried = (np.square(mixes) <= np.outer(limits - squares, inverse.diagonal())).all(axis=0)
    # Dropping a capture shares its part of each mix among the others. `shares` gathers all that.
    shares, kept = np.eye(len(untried)), [*np.flatnonzero(~untried).tolist()]
    for left in range(untried.sum(), 0, -1):
        i = int(np.where(untried, inverse.diagonal(), -np.inf).argmax())  # the best explained
        untried[i] = False
        after = squares + np.square(mixes @ shares[i].astype(np.float32)) / inverse[i, i]
        if (kept or left > 1) and (after <= limits).all():
            squares, passed_on = after, inverse[untried, i, None] / inverse[i, i]
            shares[untried] -= passed_on * shares[i]
            inverse[untried] -= passed_on * inverse[i]
        else:
            kept.append(i)
    return sorted(kept)
