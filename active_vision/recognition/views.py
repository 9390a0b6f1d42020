"""The enrolled views of one object, and how a picture is framed to be compared with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.geometry import shorter_turn
from active_vision.imaging import pictures
from active_vision.imaging.augmentation import retaken
from active_vision.imaging.crop import check_crop
from active_vision.imaging.features import grown, is_grey, slopes
from active_vision.imaging.pictures import Crop, Mask, Picture, as_rgb8
from active_vision.imaging.signature import signature
from active_vision.imaging.turn_masks import find_masks
from active_vision.recognition.format_1 import blurred_frame

type Vector = NDArray[np.float64]

FRAME = 64  # every picture is resized to this square
GRID = FRAME // 2  # the side of its thumbnail, and of its grid of patches
ROWS = {"angles": (), "frames": (FRAME, FRAME, 3), "masks": (FRAME, FRAME)}  # of each view
ROWS |= {"signatures": (1461,), "owners": ()}  # of each signature
UNITS = 10**6  # a framing's crop is in millionths, so that it fits pictures of any resolution
REACH = 45  # degrees from an enrolled view within which an object can be named and posed


class Framing(NamedTuple):
    crop: Crop = Crop(0, 0, UNITS, UNITS)
    blurred: bool = False  # the object comes from a gallery of format 1

    def frame(self, picture: Picture) -> Picture:
        """A square of 8-bit RGB."""
        return as_rgb8(self._square(picture))

    def kept(self, frame: Picture) -> Picture:
        """What the gallery holds of a frame."""
        return blurred_frame(frame) if self.blurred else frame

    def mask(self, mask: Mask) -> Mask:
        return np.asarray(self._square(mask * np.uint8(255)) > 127)

    def cut(self, picture: Picture) -> Picture:
        return rescaled(self.crop, np.divide(picture.shape[1::-1], UNITS)).apply(picture)

    def _square(self, picture: Picture) -> Picture:
        part = self.cut(picture)
        how = cv2.INTER_AREA if max(part.shape[:2]) > FRAME else cv2.INTER_CUBIC
        return cv2.resize(part, (FRAME, FRAME), interpolation=how)


@dataclass(frozen=True, eq=False)
class Views:
    angles: Vector
    frames: Picture
    masks: Mask
    signatures: Picture  # of the views and of some copies: their roots, in 255ths
    owners: NDArray[np.intp]  # the view that each signature came from; its own is the first
    framing: Framing

    @classmethod
    def of(
        cls,
        turn: Sequence[Picture],
        angles: Vector,
        masks: Sequence[Mask] | None,
        framing: Framing | Crop | None,
        in_use: Iterable[Framing],
    ) -> Self:
        """Frame an object's pictures: as it was before, by a crop, or as its masks suggest."""
        if framing is None:
            masks = masks or find_masks(turn)
            framing = _shared(_crop_round(masks), in_use)
        elif not isinstance(framing, Framing):
            size = turn[0].shape[1::-1]
            framing = _shared(rescaled(check_crop(framing, size), np.divide(UNITS, size)), in_use)
        cut = map(framing.cut, masks) if masks else find_masks(list(map(framing.cut, turn)))
        frames, squares = list(map(framing.frame, turn)), list(map(Framing().mask, cut))
        kept = list(map(framing.kept, frames))
        return cls(angles, np.array(kept), np.array(squares), *signatures_of(frames), framing)

    def joined(self, later: Views) -> Views:
        arrays = {key: np.concatenate([vars(self)[key], vars(later)[key]]) for key in ROWS}
        arrays["owners"][len(self.owners) :] += len(self.angles)
        return Views(**arrays, framing=self.framing)

    @cached_property
    def grey(self) -> bool:
        return is_grey(self.frames)

    @cached_property
    def backdrop(self) -> Any:
        """The median colour of the top and the sides, which a poor mask cannot falsify."""
        return np.median(
            [self.frames[:, 0], self.frames[:, :, 0], self.frames[:, :, -1]], (0, 1, 2)
        )

    @cached_property
    def clutter(self) -> float:
        """The share of a view's uneven pixels that belong to its backdrop."""
        uneven = np.hypot(*slopes(self.frames[0].mean(axis=2))) > 4
        return float((uneven & ~grown(self.masks[0], 2)).sum() / (uneven.sum() + 1))

    @cached_property
    def unseen(self) -> float:
        """The share of a turn that is out of every view's reach."""
        gaps = np.diff(np.sort(self.angles), append=self.angles.min() + 360)
        return float(np.maximum(gaps - 2 * REACH, 0).sum() / 360)


def signatures_of(frames: Sequence[Picture]) -> tuple[Picture, NDArray[np.intp]]:
    """The views' own, and those of 40 copies so that another sitting fits too; and their owners."""
    copied, grey = np.arange(40) * len(frames) // 40, is_grey(np.array(frames))
    copies = [retaken(frames[view], number, grey) for number, view in enumerate(copied.tolist())]
    roots = np.sqrt([signature(frame) for frame in (*frames, *copies)])
    return np.rint(255 * roots).astype(np.uint8), np.append(np.arange(len(frames)), copied)


def separation(first: Any, second: Any) -> Any:
    """The degrees between angles, the shorter way round."""
    return np.abs(shorter_turn(first - second))


def rescaled(crop: Sequence[float], scale: Any) -> Crop:
    corner, size = np.reshape(crop, (2, 2)) * scale
    return Crop(*(corner + 0.01).astype(int).tolist(), *size.round().clip(1).astype(int).tolist())


def _shared(crop: Crop, in_use: Iterable[Framing]) -> Framing:
    """A framing in use is taken if it will do, since each costs time for every later picture."""
    corner, size = np.reshape(crop, (2, 2))
    for framing in in_use:
        start, span = np.reshape(framing.crop, (2, 2))
        shared = (np.minimum(corner + size, start + span) - np.maximum(corner, start)).clip(0)
        if shared.prod() >= max(0.85 * size.prod(), 0.5 * span.prod()) and not framing.blurred:
            return framing
    return Framing(crop)


def _crop_round(masks: Sequence[Mask]) -> Crop:
    """A box with room round an object that is small in its pictures, and else all of them."""
    covered = np.any([Framing().mask(mask) for mask in masks], axis=0)
    corner, size = np.reshape(cv2.boundingRect(covered.view(np.uint8)), (2, 2)) / FRAME
    if not 0 < size.max() < 0.55:
        return Framing().crop
    side = 1.25 * size.max()
    return rescaled([*(corner + (size - side) / 2).clip(0, 1 - side), side, side], UNITS)


def as_picture(array: Any) -> Picture:
    """The array, if it is a grey or RGB picture with a full scale."""
    if (picture := pictures.as_picture(array)).dtype.kind == "f":
        raise InputError(f"A picture holds {picture.dtype}. Give uint8, from 0 to 255.")
    return picture
