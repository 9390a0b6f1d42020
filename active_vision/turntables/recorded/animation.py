"""An animated GIF or WebP, read as a clip. FFmpeg cannot decode the second, so Pillow does."""

from collections.abc import Iterator
from pathlib import Path

import av
from PIL import Image

from active_vision.imaging.pictures import Mask
from active_vision.turntables.recorded.clip import Clip, check_limits
from active_vision.turntables.recorded.pictures import opaque_part, opaque_pixels, opened


class Animation(Clip):
    """Its frames are evenly spaced in time: their own delays are rounded, and often hold one."""

    def __init__(self, path: Path) -> None:
        self.path, self.keyframes, self._turns = path, [], 0
        self._format = av.VideoFormat("rgb24")
        with opened(path, ("GIF", "WEBP")) as image:
            self.shape, self.packets = image.size, getattr(image, "n_frames", 1)
            check_limits(path, *self.shape, self.packets)
            delays = [_decoded(image, n).info.get("duration") for n in range(self.packets)]
        # Browsers show a frame with no delay for a tenth of a second.
        self._interval = sum(delay or 100 for delay in delays) / len(delays) / 1000
        self._image: Image.Image | None = None

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        return ((number * self._interval, self.frame(number)) for number in range(self.packets))

    def frame(self, number: int) -> av.VideoFrame:
        return av.VideoFrame.from_ndarray(opaque_pixels(self._rgba(number)), format="rgb24")

    def alpha(self, number: int) -> Mask | None:
        return opaque_part(self._rgba(number))

    def _rgba(self, number: int) -> Image.Image:
        self._image = self._image or Image.open(self.path)
        return _decoded(self._image, number).convert("RGBA")

    def close(self) -> None:
        if self._image is not None:
            self._image.close()
        self._image = None


def _decoded(image: Image.Image, number: int) -> Image.Image:
    image.seek(number)
    image.load()
    return image
