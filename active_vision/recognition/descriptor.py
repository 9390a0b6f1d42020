"""The default descriptor: a bag of visual words (Csurka et al., 2004)."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.imaging.features import patches
from active_vision.imaging.pictures import Image, Picture
from active_vision.recognition.views import GRID

type Descriptor = Callable[[Picture], ArrayLike]  # from a frame to a row of numbers


@cache
def fitted(name: str = "fitted") -> dict[str, Image]:
    """The arrays that scripts/fit_recognition.py wrote, or for "embedding", fit_embedding.py."""
    with np.load(Path(__file__).with_name(f"{name}.npz")) as arrays:
        return {key: array.astype(np.float32) for key, array in arrays.items()}


def nearest(points: Image, others: Image) -> NDArray[np.intp]:
    """For each point, the number of the nearest of the others."""
    left = np.column_stack([points, np.ones(len(points), "f4")])
    right = np.vstack([others.T, np.vecdot(others, others) / -2])
    # A few rows at a time, so that their products stay in the processor's cache.
    blocks = (left[start : start + 64] @ right for start in range(0, len(left) + 1, 64))
    return np.concatenate([block.argmax(axis=1) for block in blocks])


def squared_distances(points: Image, others: Image) -> Image:
    """The lengths ride in the one product, since adding them after it would take as long again."""
    left = np.column_stack([-2 * points, np.ones(len(points), "f4"), np.vecdot(points, points)])
    right = np.column_stack([others, np.vecdot(others, others), np.ones(len(others), "f4")])
    return np.asarray(left @ right.T)


def visual_words(frame: Picture) -> Image:
    """The root of each word's count, in the upper and the lower half: a turn keeps heights.

    Words count less towards the rim, or a backdrop's would drown those of a thin object.
    """
    words, bell = fitted()["words"], np.exp(-2 * np.linspace(-1, 1, GRID) ** 2)
    numbers, weights = nearest(patches(frame), words), np.outer(bell, bell).ravel()
    numbers[len(numbers) // 2 :] += len(words)
    return np.sqrt(np.bincount(numbers, weights, 2 * len(words)), dtype=np.float32)
