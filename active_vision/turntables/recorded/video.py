"""A clip of a table that turns at a steady speed, as a turntable."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.geometry import Pose
from active_vision.geometry.pose import Vector
from active_vision.imaging.crop import GLANCE_SIZE, choose_crop
from active_vision.imaging.pictures import Image, shrunk_shape, working_image
from active_vision.imaging.thumbnails import Thumbnails, thumbnail
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.recorded.animation import Animation
from active_vision.turntables.recorded.clip import Clip
from active_vision.turntables.recorded.recording import Recording
from active_vision.turntables.recorded.timing import Timing
from active_vision.turntables.view import View

_KEPT_BYTES = 256 * 2**20  # of working images; any more are decoded again when needed
_NEIGHBOURHOOD = 2.0  # degrees within which a sharp frame can stand in for a blurred one
_BLURRED = 0.75  # of a neighbour's sharpness


class Video(Recording):
    """One turn of a clip, which is decoded once on opening.

    Attributes:
        frames: The number of the frame that each view is.
        period: Seconds for one turn.
    """

    def __init__(self, path: Path, options: SourceOptions) -> None:
        if options.period is not None and options.arc is not None:
            raise InputError("--period and --arc both say how fast the table turns. Give one.")
        self.size, self.color = options.size, options.color
        self._images: dict[int, Image] = {}
        self._clip = Animation(path) if path.suffix.lower() in (".gif", ".webp") else Clip(path)
        try:
            self._choose_crop(options)
            self._times, thumbnails, sharpness = self._decode()
        finally:
            self._clip.close()  # it opens again if an original is asked for
        timing = Timing(path, thumbnails, self._times, options)
        frames, angles = timing.one_turn()
        sharp = _sharp_enough(angles, sharpness[frames])
        self.period, self.frames = timing.period, frames[sharp].tolist()
        self._images = {frame: self._images[frame] for frame in self._images.keys() & self.frames}
        super().__init__(path.stem, angles[sharp], options)
        self.notes = tuple(timing.notes)
        self._inspect(lambda index: thumbnails[self.frames[index]], 1 + len(self.frames) // 360)

    def _choose_crop(self, options: SourceOptions) -> None:
        clip = self._clip
        # Keyframes are quick to reach, if there are enough of them to see all round.
        places = clip.keyframes if len(clip.keyframes) >= 16 else range(max(clip.packets - 2, 1))
        glance = clip.scaler(shape=shrunk_shape(clip.shape, GLANCE_SIZE))
        self.crop = choose_crop(
            options.crop,
            clip.shape,
            len(places),
            lambda i: working_image(glance(clip.frame(places[i])), GLANCE_SIZE, color=True),
        )
        box = clip.shape if self.crop is None else (self.crop.width, self.crop.height)
        # A whole multiple of the working size, with enough detail left to judge sharpness.
        width, height = np.multiply(
            shrunk_shape(box, self.size), max(2, -(-256 // self.size))
        ).tolist()
        self._shrink = clip.scaler(
            self.crop, (width, height) if max(width, height) < max(box) else box
        )
        self._whole = clip.scaler()

    def _decode(self) -> tuple[Vector, Thumbnails, Vector]:
        """The one pass: keep working images, and return times, thumbnails and sharpness."""
        times, thumbnails, sharpness = [], [], []
        for number, (time, frame) in enumerate(self._clip.frames()):
            picture = self._shrink(frame)
            image = working_image(picture, self.size, self.color)
            if number * image.nbytes < _KEPT_BYTES:
                self._images[number] = image
            thumbnails.append(thumbnail(picture))
            grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
            sharpness.append(cv2.norm(cv2.Laplacian(grey, cv2.CV_16S)))
            times.append(time)
        return np.array(times), Thumbnails(thumbnails), np.array(sharpness)

    def _view(self, index: int, pose: Pose) -> View:
        clip, frame = self._clip, self.frames[index]
        time = round(self._times[frame].item(), 6)
        mask = partial(clip.alpha, frame) if isinstance(clip, Animation) else None
        return View(lambda: self._whole(clip.frame(frame)), *pose, None, frame, time, mask=mask)

    def _working_image(self, index: int) -> Image:
        if (image := self._images.get(self.frames[index])) is not None:
            return image.copy()
        picture = self._shrink(self._clip.frame(self.frames[index]))
        return working_image(picture, self.size, self.color)

    def describe(self) -> dict[str, Any]:
        found = {"frames": len(self._times), "period": round(float(self.period), 6)}
        return super().describe() | {"kind": "video"} | found

    def close(self) -> None:
        self._clip.close()


def _sharp_enough(angles: Vector, sharpness: Vector) -> NDArray[np.bool_]:
    """Drop a frame only for a much sharper neighbour that stays, so that no sector is lost."""
    kept = np.zeros(len(angles), bool)
    reach = _NEIGHBOURHOOD + 1e-6
    begins, ends = np.searchsorted(angles, [angles - reach, angles + reach])
    for frame in np.argsort(-sharpness):
        near = slice(begins[frame], ends[frame])
        kept[frame] = sharpness[frame] >= _BLURRED * sharpness[near].max(
            where=kept[near], initial=0
        )
    return kept if kept.sum() > 1 else np.ones_like(kept)
