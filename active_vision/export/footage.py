"""The views of an export, ring by ring: their masks, and the corners that go round in them."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.bundle import Array
from active_vision.geometry.pose import short_path
from active_vision.imaging import masks, tracks
from active_vision.imaging.pictures import Crop, Mask, Picture, as_rgb8, shrink
from active_vision.turntables import View

_TRACKED = 720  # pixels along the longer side of the object's box while it is tracked, at most
_DESCRIBED = 18  # views of a ring in which corners are described


class Ring:
    """Views in which each is near the last. No picture is kept in memory.

    Attributes:
        closed: Whether the first view is near the last.
    """

    def __init__(self, views: list[View], closed: bool, empty: Picture | None) -> None:
        self.views, self.closed, self._empty = views, closed, empty
        self._samples = [views[index] for index in masks.spread(len(views), masks.SAMPLES)]

    @cached_property
    def _small(self) -> list[Picture]:
        return [shrink(view.picture, masks.SIZE) for view in self._samples]

    @cached_property
    def _backdrop(self) -> masks.Backdrop:
        return masks.Backdrop(self._small, self._empty)

    def mask(self, own: Mask | None, picture: Picture) -> Mask:
        """A view's own mask, if it has one, or else all in its picture that moves."""
        return self._backdrop.mask(picture) if own is None else own > 0

    def box(self, shape: tuple[int, int]) -> Crop:
        """Where the object ever is, in pictures of `shape` (width, height)."""
        swept: Picture = np.zeros(self._small[0].shape[:2], np.uint8)
        for view, small in zip(self._samples, self._small, strict=True):
            swept |= shrink(self.mask(view.mask, small).view(np.uint8), masks.SIZE)
        swept = cv2.dilate(swept, np.ones((15, 15))) if swept.any() else swept + 1
        x, y, width, height = (int(n * shape[0] / swept.shape[1]) for n in cv2.boundingRect(swept))
        return Crop(x, y, min(width, shape[0] - x), min(height, shape[1] - y))

    def follow(
        self, shape: tuple[int, int], describe: bool, on_view: Callable[[], None]
    ) -> tuple[Array, Array, Array, float]:
        """Track corners through the views.

        Returns:
            The sightings, in pixels of the whole pictures; the rows of those that are described,
            and their descriptors; and the size of a tracked pixel.
        """
        box = self.box(shape)
        with tempfile.TemporaryDirectory() as folder:

            def frame(index: int) -> tuple[Picture, Picture]:
                if not (path := Path(folder, f"{index}.npy")).exists():
                    view = self.views[index]
                    mask = self.mask(view.mask, picture := view.picture).view(np.uint8)
                    grey = cv2.cvtColor(as_rgb8(box.apply(picture)), cv2.COLOR_RGB2GRAY)
                    np.save(path, [_tracked(grey), _tracked(box.apply(mask))])
                    on_view()
                grey, mask = np.load(path)
                return grey, mask

            seen = tracks.follow_corners(frame, len(self.views), self.closed)
            seen = tracks.useful(seen)
            rows, descriptors = [np.empty(0, int)], [np.empty((0, 128), np.float32)]
            for index in masks.spread(len(self.views) * describe, _DESCRIBED):
                rows.append(np.flatnonzero(seen["view"] == index))
                descriptors.append(tracks.describe(frame(index)[0], seen["place"][rows[-1]]))
            scale = np.divide(box[2:], frame(0)[0].shape[::-1])
        seen["place"] = (seen["place"] + 0.5) * scale - 0.5 + box[:2]
        return seen, np.concatenate(rows), np.concatenate(descriptors), float(scale.max())


def _tracked(picture: Picture) -> Picture:
    """A small object is enlarged, since a patch would otherwise cover too much of it."""
    if max(picture.shape) < _TRACKED / 2:
        return cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return shrink(picture, _TRACKED)


def arrange(views: Sequence[View], surface: bool, empty: Picture | None) -> list[Ring]:
    """A ring for each elevation. Scattered views that know their cameras make one path."""
    by_pose = {Pose.checked(view.pose): view for view in views}
    poses = sorted(by_pose, key=lambda pose: (pose.elevation, pose.angle))
    if surface and all(view.camera for view in views):
        return [
            Ring([by_pose[poses[i]] for i in short_path(poses[0], np.array(poses))], False, empty)
        ]
    spaces = (ViewSpace(ring) for _, ring in groupby(poses, lambda pose: pose.elevation))
    return [Ring([by_pose[pose] for pose in space], space.whole_turn, empty) for space in spaces]
