"""Checking what a caller passes, before any model is changed."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.errors import InputError

Array = NDArray[Any]

# Squared lengths beyond these would overflow when many of them are summed.
_LARGEST_ENERGY = {4: 1e30, 8: 1e290}


def as_samples(x: ArrayLike, width: int | None, dtype: np.dtype[Any] | None) -> tuple[Array, float]:
    """Return `x` as finite floats of shape (m,) or (n, m), and its longest sample's length.

    A model that has seen nothing passes None twice: float32 then stays, and the rest is float64.
    """
    if type(x) is not np.ndarray and _has_masked_values(x):
        raise InputError("Some values are masked, and would be learnt all the same. Fill them in.")
    try:
        samples = np.asarray(x)
    except ValueError as error:
        raise InputError("Samples must all have the same length.") from error
    if samples.dtype.kind not in "fiub":
        raise InputError(f"Samples must be real numbers, not {samples.dtype}.")
    if samples.ndim not in (1, 2) or (width is None and samples.shape[-1] == 0):
        raise InputError(
            f"Expected one sample of shape (m,) or many of shape (n, m), not {samples.shape}. "
            "Flatten each picture to a row."
        )
    if width is not None and samples.shape[-1] != width:
        raise InputError(
            f"Expected shape ({width},) or (n, {width}) for this model, not {samples.shape}."
        )
    if dtype is None:
        dtype = np.dtype(np.float32 if samples.dtype == np.float32 else np.float64)
    given = samples
    if samples.dtype != dtype:
        with np.errstate(over="ignore"):
            samples = samples.astype(dtype)
    # NaN and infinity survive a sum of squares, so one pass both measures and checks.
    if samples.ndim == 1:
        energy = float(np.vdot(samples, samples))
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            energy = float(np.vecdot(samples, samples).max(initial=0))
    if not energy <= _LARGEST_ENERGY[dtype.itemsize]:
        if np.isfinite(given).all():
            raise InputError(f"The samples are too large to square in {dtype}. Scale them down.")
        row = np.isfinite(np.atleast_2d(given)).all(axis=1).argmin()
        raise InputError(f"Sample {row} holds NaN or infinity. Repair it or leave it out.")
    return samples, math.sqrt(energy)


def _has_masked_values(x: ArrayLike) -> bool:
    rows = x if isinstance(x, list | tuple) else [x]
    return any(hasattr(row, "mask") and np.ma.is_masked(row) for row in rows)


def as_count(name: str, value: int, least: int) -> int:
    """Return a setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def as_number(name: str, value: float, least: float, most: float) -> float:
    """Return a setting that must lie in a range."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def read_only(array: Array) -> Array:
    """A view through which a caller cannot damage the model."""
    view = array.view()
    view.flags.writeable = False
    return view
