"""Checking what a caller passes, before any model is changed."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.errors import InputError

type Array = NDArray[Any]

# Squared lengths beyond these would overflow when many of them are summed.
_LARGEST_ENERGY = {4: 1e30, 8: 1e290}
_LARGEST_SPARSE = 100_000_000  # values, zeros included: 800 MB in float64


def as_samples(x: ArrayLike, width: int | None, dtype: np.dtype[Any] | None) -> tuple[Array, float]:
    """Return `x` as finite floats of shape (m,) or (n, m), and its longest sample's length.

    A model that has seen nothing passes None twice: float32 then stays, and the rest is float64.
    """
    samples = x if type(x) is np.ndarray and x.dtype != object else _as_array(x)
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


def as_weights(sample_weight: ArrayLike, samples: Array, length: float) -> Array:
    """Return a weight for each of these samples, the longest of which has this length."""
    weights = _as_array(sample_weight)
    if weights.dtype.kind not in "fiub" or weights.shape not in ((), (len(samples),)):
        raise InputError(
            f"sample_weight must be one number, or {len(samples)}: one for each sample. "
            f"It has shape {weights.shape} and type {weights.dtype}."
        )
    weights = np.broadcast_to(weights.astype(np.float64), len(samples))
    most = min(_LARGEST_ENERGY[samples.itemsize] / max(length**2, 1), 1e100)
    if not ((weights >= 0) & (weights <= most)).all():
        raise InputError(f"Each sample_weight must be a number from 0 to {most:.0e}.")
    return weights


def unmasked(x: Any) -> Any:
    """Return `x`, unless it has masked values, which a plain array would bring back."""
    rows = x if isinstance(x, list | tuple) else [x]
    if any(hasattr(row, "mask") and np.ma.is_masked(row) for row in rows):
        raise InputError("Some values are masked, and would be learnt all the same. Fill them in.")
    return x


def dense(x: Any) -> Array:
    """Convert a list, a sparse matrix or a table. A nullable table gives an array of objects."""
    if hasattr(x, "toarray"):
        if math.prod(x.shape) > _LARGEST_SPARSE:
            raise InputError(
                f"A sparse matrix is made dense, and one of shape {x.shape} is too large for "
                f"that. Pass it in blocks of at most {_LARGEST_SPARSE:,} values."
            )
        x = x.toarray()
    try:
        return np.asarray(x)
    except ValueError as error:
        raise InputError("Samples must all have the same length.") from error


def _as_array(x: Any) -> Array:
    if (values := dense(unmasked(x))).dtype != object:
        return values
    for kind in set(map(type, values.flat)):
        if kind.__name__ in ("NAType", "NoneType"):
            raise InputError("Some values are missing (NA or None). Fill them in.")
        if not issubclass(kind, Real | np.bool_):
            raise InputError(f"Samples must be real numbers, not {kind.__name__}.")
    return values.astype(np.float64)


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
