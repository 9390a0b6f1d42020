"""The box that holds the object: all that changes as the table turns before a still scene."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.imaging.exposure import exposure_gains
from active_vision.imaging.pictures import Crop, Image, Picture, working_image

_SIZE = 320  # pixels along the longer side of the pictures that are compared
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

    `look(i)` gives a small colour image of view i of `count`, and is called for "auto" only.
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


def find_crop(pictures: Sequence[Picture]) -> Crop | None:
    """The box round what moves in a few pictures from all round the turn. None if nothing does."""
    height, width = pictures[0].shape[:2]
    return _moving_box([working_image(p, _SIZE, color=True) for p in pictures], (width, height))


def _change_map(images: Sequence[Image]) -> NDArray[np.float32]:
    """How far each pixel strays among the images, once changes of exposure are taken out."""
    stack = np.array([cv2.GaussianBlur(image, (0, 0), 1) for image in images], np.float32)
    stack /= exposure_gains(stack)
    usual, spread = np.median(stack, axis=0), np.ptp(stack, axis=0).max(axis=-1)
    # A camera that trembles by a fraction of a pixel makes every still edge flicker.
    edges = cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return np.asarray(np.maximum(spread - 0.5 * edges.max(axis=-1), 0), np.float32)


def _moving_box(images: Sequence[Image], shape: tuple[int, int]) -> Crop | None:
    change = _change_map(images)
    noise = min(3 * float(np.quantile(change, 0.25)), 0.06)  # capped for a frame-filling object
    floor = max(0.02, 0.12 * float(change.max()), noise)
    moving = cv2.morphologyEx((change > floor).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7)))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(moving)
    if count < 2 or change.max() < 2 * floor:
        _log.warning("Nothing stands out as moving, so the pictures are not cropped.")
        return None
    weights = np.bincount(labels.ravel(), (change**2).ravel())[1:]
    parts = boxes[1:][weights >= 0.03 * weights.max()]
    low, high = parts[:, :2].min(axis=0), (parts[:, :2] + parts[:, 2:4]).max(axis=0)
    margin, scale = _MARGIN * (high - low).max(), np.divide(shape, change.shape[::-1])
    block = 8 if scale.min() >= 4 else 1  # a box of whole JPEG blocks is quicker to decode
    low = np.maximum(np.floor((low - margin) * scale / block) * block, 0)
    high = np.minimum(np.ceil((high + margin) * scale / block) * block, shape)
    return Crop(*map(int, (*low, *(high - low))))
