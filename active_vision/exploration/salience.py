"""Choosing captures that meet the threshold by themselves, without the others."""

import numpy as np

from active_vision.exploration.predictors import NOISE_SHARE, Prediction
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Vector

# Dropping a capture saves little, and a subset that fails is useless. So unseen views are taken
# to be this much worse than predicted.
_CAUTION = 1.1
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
    """Drop the capture that is missed least, again and again: regression's backward elimination.

    Each view is a mix of the captures, plus a part whose mean square is given. With P the inverse
    of the Gram matrix, dropping capture i adds mix_i^2 / P_ii to that.
    """
    limits = np.maximum(scan.threshold**2, _SLACK * squares)
    inverse, kept = scan.precision, set(range(len(scan.captures)))
    spare = np.arange(len(kept))
    while len(spare) and len(kept) > 1:
        after = squares[:, None] + mixes**2 / inverse.diagonal()
        # A capture that is needed now will be needed later, so it drops out of the search.
        free = np.asarray((after <= limits[:, None]).all(axis=0))
        if not free.any():
            break
        best = np.where(free, (np.square(after / limits[:, None])).sum(axis=0), np.inf).argmin()
        kept.remove(spare[best])
        free[best] = False
        shares = inverse[best, free] / inverse[best, best]
        mixes = mixes[:, free] - np.outer(mixes[:, best], shares)
        inverse = inverse[np.ix_(free, free)] - np.outer(inverse[free, best], shares)
        squares, spare = after[:, best], spare[free]
    return sorted(kept)
