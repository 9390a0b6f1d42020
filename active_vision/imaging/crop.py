"""The box that holds the object: all that changes as the table turns before a still scene."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, Literal

import cv2
import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.masks import moving_pixels
from active_vision.imaging.pictures import Crop, Image

GLANCE_SIZE = 320  # pixels along the longer side of the pictures that are compared
# Fractions of a recording. They are uneven, so that no symmetry or period makes them all alike.
_SAMPLES = (np.arange(12) + np.arange(12) * 0.618 % 1) / 12
_MARGIN = 0.06  # of the box's longer side, for what sticks out between the samples

_log = logging.getLogger(__name__)


def choose_crop(
    wanted: Crop | Literal["auto"] | None,
    shape: tuple[int, int],
    count: int,
    look: Callable[[int], Image],
) -> Crop | None:
    """Check a given box against pictures of `shape` (width, height), or find one.

    `look(i)` gives view i of `count` in colour at `GLANCE_SIZE`. It is called for "auto" only.
    """
    if wanted is None:
        return None
    if wanted == "auto":
        samples = np.unique((_SAMPLES * count).astype(int))
        return _moving_box([look(int(index)) for index in samples], shape)
    return check_crop(wanted, shape)


def check_crop(box: Sequence[Any], shape: tuple[int, int]) -> Crop:
    """The box as a `Crop`, if it fits in pictures of `shape` (width, height)."""
    if len(box) != 4 or not all(isinstance(length, int | np.integer) for length in box):
        raise InputError(f"crop is {box!r}; give auto, or x, y, width and height in whole pixels.")
    x, y, width, height = crop = Crop(*map(int, box))
    if min(x, y) < 0 or min(width, height) < 1 or x + width > shape[0] or y + height > shape[1]:
        raise InputError(
            f"The crop {x},{y},{width},{height} (x, y, width, height) does not fit in pictures "
            f"of {shape[0]} x {shape[1]}. Measure it from the top left of the upright picture."
        )
    return crop


def _moving_box(images: Sequence[Image], shape: tuple[int, int]) -> Crop | None:
    moving = moving_pixels(images)
    if not moving.any():
        _log.warning("Nothing stands out as moving, so the pictures are not cropped.")
        return None
    corner, size = np.reshape(cv2.boundingRect(moving.view(np.uint8)), (2, 2))
    low, high = corner, corner + size
    margin, scale = _MARGIN * (high - low).max(), np.divide(shape, moving.shape[::-1])
    block = 8 if scale.min() >= 4 else 1  # a box of whole JPEG blocks is quicker to decode
    low = np.maximum(np.floor((low - margin) * scale / block) * block, 0)
    high = np.minimum(np.ceil((high + margin) * scale / block) * block, shape)
    return Crop(*map(int, (*low, *(high - low))))
