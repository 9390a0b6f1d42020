"""Object and backdrop, as recognition needs them: for a turn of any length, or one picture."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.masks import moving_pixels, object_masks
from active_vision.imaging.pictures import Mask, Picture, as_rgb8, shrink

SIZE = 256  # pixels along the longer side of a mask, at most
_SPECK = 64  # pixels of such a mask, which would be four of a gallery's frame
PLAIN = 12  # grey levels within which a backdrop counts as one colour


def find_masks(turn: Sequence[Picture]) -> list[Mask]:
    """The object in each picture of a turn, at a low resolution."""
    shape = shrink(turn[0], SIZE).shape[1::-1]
    small = [as_rgb8(cv2.resize(picture, shape, interpolation=cv2.INTER_AREA)) for picture in turn]
    masks: Any = np.array(object_masks(small))
    if len(turn) == 1 or masks.sum(axis=(1, 2)).max() < _SPECK:
        masks[:] = False  # nothing moved, and what was found is noise
    # An object that looks the same all round shows too little motion to go by.
    _, _, width, height = cv2.boundingRect(masks.any(axis=0).view(np.uint8))
    still = masks.sum(axis=(1, 2)).min() <= width * height / 8
    # One that sweeps the whole picture leaves no backdrop to learn from, and its masks swell.
    plain = np.array(object_masks(small, _plain_backdrop(small[0])))
    swollen = plain.sum() < 0.85 * masks.sum()
    if not width or ((still or swollen) and plain[:, :, [0, -1]].mean() < 0.3):
        masks = plain
    if len(turn) == 2:  # too few to uncover the table, so keep what changed, if that is most
        changed = masks & moving_pixels([np.divide(each, 255, dtype="f4") for each in small])
        masks = changed if changed.sum() > masks.sum() / 2 else masks
    return [mask if mask.any() else masks.any(axis=0) for mask in masks]


def _plain_backdrop(picture: Picture) -> Picture:
    """A guess at the empty table: smooth shading that fits most of the picture's rim."""
    y, x = np.indices(picture.shape[:2]) / np.reshape(picture.shape[:2], (2, 1, 1)) - 0.5
    terms = np.dstack([x**0, x, y, x * x + y * y])
    rim = np.maximum(abs(x), abs(y)) >= min(0.46, x.max())
    apart = np.abs(picture[rim] - np.median(picture[rim], axis=0)).sum(axis=1)
    usual = apart <= np.quantile(apart, 0.75)
    shading = terms @ np.linalg.lstsq(terms[rim][usual], picture[rim][usual])[0]
    return np.asarray(shading.round().clip(0, 255), np.uint8)


def repainted(frame: Picture, source: Picture, colour: Any) -> Picture | None:
    """A frame with `colour` in place of another plain backdrop, or None if it has no such one.

    The larger picture that is its `source` says how much backdrop each pixel of the outline holds.
    """
    rim = np.vstack([frame[0], frame[:, 0], frame[:, -1]])
    usual = np.sort(rim, axis=0)[len(rim) // 2].astype(float)
    if abs(usual - colour).max() < 2 * PLAIN or np.mean(abs(rim - usual) < PLAIN) < 0.6:
        return None
    bare = cv2.inRange(as_rgb8(shrink(source, SIZE)), usual - PLAIN, usual + PLAIN)
    share = cv2.resize(bare, frame.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / 255
    return np.asarray((frame + share * (colour - usual)).clip(0, 255), np.uint8)


def as_mask(array: Any, picture: Picture) -> Mask:
    """Booleans, or numbers that are over half of their largest on the object, as in a PNG."""
    mask = np.asarray(array)
    if mask.shape != picture.shape[:2] or mask.dtype.kind not in "biuf":
        raise InputError(
            f"A mask holds {mask.dtype} in shape {mask.shape}. Give booleans in its picture's "
            f"shape, {picture.shape[:2]}, which are true on the object."
        )
    return mask if mask.dtype == bool else np.asarray(mask > max(mask.max() / 2, 0))
