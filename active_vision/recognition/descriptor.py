"""The default descriptor: a bag of visual words (Csurka et al., 2004)."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from active_vision.imaging.features import patches
from active_vision.imaging.pictures import Image, Picture
from active_vision.recognition.views import GRID

Descriptor = Callable[[Picture], ArrayLike]  # from a frame to a row of numbers

FITTED = Path(__file__).with_name("fitted.npz")  # written by scripts/fit_recognition.py
_RIM = np.pad(np.zeros((GRID - 2, GRID - 2), bool), 1, constant_values=True).ravel()


@cache
def fitted() -> dict[str, Image]:
    with np.load(FITTED) as arrays:
        return dict(arrays)


def closeness(points: Image, others: Image) -> Image:
    """Minus half the squared distance from each point to each of the others, in one product."""
    left = np.column_stack([points, np.ones(len(points), "f4"), np.vecdot(points, points) / -2])
    right = np.column_stack([others, np.vecdot(others, others) / -2, np.ones(len(others), "f4")])
    return np.asarray(left @ right.T)


def visual_words(frame: Picture) -> Image:
    """The root of each word's count, in the upper and the lower half: a turn keeps heights."""
    words = fitted()["words"]
    nearest = closeness(patches(frame), words).argmax(axis=1)
    counts = np.array([np.bincount(half, minlength=len(words)) for half in nearest.reshape(2, -1)])
    # A word that fills a third of the rim is a plain backdrop, which says nothing of the object.
    on_rim = np.bincount(nearest[_RIM], minlength=len(words))
    counts[:, on_rim > _RIM.sum() / 3] = 0
    return np.asarray(np.sqrt(counts.ravel()), np.float32)
