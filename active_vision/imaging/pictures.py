"""From a picture to the working image that the engine sees."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError

Picture = NDArray[Any]  # uint8 or uint16; (height, width) grey or (height, width, 3) RGB
Image = NDArray[np.float32]  # a working image, with values in [0, 1]

BT601 = (0.299, 0.587, 0.114)  # the shares of red, green and blue in grey


class Crop(NamedTuple):
    """A box in a picture, in pixels from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    def apply(self, picture: Picture) -> Picture:
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]


def shrink(picture: Picture, side: float) -> Picture:
    """Area-average until the longer side is at most `side`."""
    height, width = picture.shape[:2]
    if (scale := side / max(height, width)) >= 1:
        return picture
    shape = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(picture, shape, interpolation=cv2.INTER_AREA)


def working_image(picture: Picture, size: int, color: bool = False) -> Image:
    """BT.601 grey (or RGB) in [0, 1], area-averaged until the longer side is at most `size`."""
    if picture.dtype.type not in (np.uint8, np.uint16):
        raise InputError(f"A picture of {picture.dtype} has no full scale. Give uint8 or uint16.")
    image: Any = picture.astype(np.float32)
    if image.ndim == 3 and not color:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    image = shrink(image, size)
    if image.ndim == 2 and color:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return np.asarray(image / np.float32(np.iinfo(picture.dtype).max))


def encode_png(picture: Picture) -> bytes:
    """Encode in memory, because OpenCV's own file handling fails on some paths in silence."""
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(".png", pixels)[1].tobytes()
