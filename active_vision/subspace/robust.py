"""Coefficients from part of a sample: the values that are there, or those that fit."""

from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.subspace.samples import Array, dense

_MAD = 1.4826  # a normal variable's deviation, over the median of its size
_CAUCHY = 2.385  # deviations at which a weight halves: 95% efficiency (Holland and Welsch, 1977)
_OUTLYING = 3.0  # deviations


def split_missing(x: Any, missing: Any) -> tuple[Array, Array]:
    """A sample with zeros in place of its missing values, and where the others are."""
    values = dense(x).copy()
    absent = np.ma.getmaskarray(x if np.ma.isMaskedArray(x) else values)
    if missing is not None:
        if (missing := np.asarray(missing)).dtype != bool or missing.shape != absent.shape:
            raise InputError(f"missing must be booleans of the sample's shape, {absent.shape}.")
        absent = absent | missing
    if absent.ndim != 1 or absent.all():
        raise InputError("Give one sample of shape (m,), with at least one value that is there.")
    values[absent] = 0
    return values, ~absent


def least_squares(basis: Array, values: Array, weights: Array | float = 1.0) -> Array:
    """The mix of the basis's rows that fits best. What the values leave open is set to zero."""
    weighted = basis * weights
    normal = (weighted @ basis.T).astype(np.float64)
    normal.flat[:: len(normal) + 1] += _ridge(basis) * normal.max(initial=1e-20)
    return np.linalg.solve(normal, weighted @ values).astype(basis.dtype)


def without_outliers(
    basis: Array, values: Array, start: Array, tolerance: float, steps: int
) -> tuple[Array, Array]:
    """Iteratively reweighted least squares, and then a plain fit to the values that agree."""
    rounding = 100 * _ridge(basis) * np.abs(values).max() + 1e-15
    coefficients, weights, half = start, np.ones_like(values), len(values) // 2
    for step in range(steps + 1):
        errors = np.abs(values - coefficients @ basis)
        deviation = max(_MAD * np.partition(errors, half)[half], tolerance / _OUTLYING, rounding)
        before, weights = weights, 1 / (1 + np.square(errors / (_CAUCHY * deviation)))
        if step == steps or np.abs(weights - before).max() < 0.001:
            break
        coefficients = least_squares(basis, values, weights)
    outliers = errors > _OUTLYING * deviation
    return least_squares(basis, values, ~outliers), outliers


def _ridge(basis: Array) -> float:
    """Well above the rounding error, which is all that an open direction holds."""
    return float(np.finfo(basis.dtype).eps ** 0.75)
