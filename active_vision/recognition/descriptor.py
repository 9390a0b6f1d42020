"""The default descriptor: a bag of visual words (Csurka et al., 2004)."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.imaging.features import patches
from active_vision.imaging.pictures import Image, Picture
from active_vision.recognition.views import GRID

Descriptor = Callable[[Picture], ArrayLike]  # from a frame to a row of numbers

FITTED = Path(__file__).with_name("fitted.npz")  # written by scripts/fit_recognition.py
_CENTRAL = np.exp(
    -2 * np.square(np.mgrid[-1 : 1 : GRID * 1j, -1 : 1 : GRID * 1j]).sum(axis=0)
).reshape(2, -1)


@cache
def fitted() -> dict[str, Image]:
    with np.load(FITTED) as arrays:
        return dict(arrays)


def nearest(points: Image, others: Image) -> NDArray[np.intp]:
    """For each point, the number of the nearest of the others."""
    left = np.column_stack([points, np.ones(len(points), "f4")])
    right = np.vstack([others.T, np.vecdot(others, others) / -2])
    # A few rows at a time, so that their products stay in the processor's cache.
    blocks = (left[start : start + 64] @ right for start in range(0, len(left) + 1, 64))
    return np.concatenate([block.argmax(axis=1) for block in blocks])


def visual_words(frame: Picture) -> Image:
    """The root of each word's count, in the upper and the lower half: a turn keeps heights.

    Words count less towards the rim, or a backdrop's would drown those of a thin object.
    """
    words = fitted()["words"]
    halves = zip(nearest(patches(frame), words).reshape(2, -1), _CENTRAL, strict=True)
    return np.concatenate([np.sqrt(np.bincount(*half, len(words)), dtype="f4") for half in halves])
