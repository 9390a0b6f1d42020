"""The views of an export, ring by ring: their masks, and the corners that go round in them."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from isal import isal_zlib

from active_vision.errors import InputError
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.bundle import Array
from active_vision.geometry.pose import short_path
from active_vision.imaging import masks, tracks
from active_vision.imaging.pictures import Crop, Mask, Picture, as_rgb8, shrink
from active_vision.turntables import View

_THREADS = min(4, cv2.getNumberOfCPUs())  # each holds a whole picture a few times over
_TRACKED = 720  # pixels along the longer side of the object's box while it is tracked, at most
_DESCRIBED = 18  # views of a ring in which corners are described


class Ring:
    """Views, each near the last, and the first too if `closed`. No picture is kept in memory."""

    def __init__(self, views: list[View], closed: bool, empty: Picture | None) -> None:
        self.views, self.closed, self._empty = views, closed, empty
        self._coverages: dict[int, bytes] = {}  # compressed, to a few kilobytes

    @cached_property
    def _samples(self) -> dict[int, Picture]:
        chosen = masks.spread(len(self.views), masks.SAMPLES)
        return {index: shrink(self.views[index].picture, masks.SIZE) for index in chosen}

    @cached_property
    def _backdrop(self) -> masks.Backdrop:
        return masks.Backdrop(list(self._samples.values()), self._empty)

    def _mask(self, index: int, picture: Picture, own: Mask | None) -> Picture:
        """255 on the object: a view's own mask, if it has one, or else all that moves."""
        if own is not None:
            return (own > 0).view(np.uint8) * np.uint8(255)
        if index not in self._coverages:
            self._coverages[index] = isal_zlib.compress(self._backdrop.coverage(picture).data, 1)
        coverage = np.frombuffer(isal_zlib.decompress(self._coverages[index]), np.uint8)
        return masks.enlarged(coverage.reshape(self._samples[0].shape[:2]), picture)

    def map(self, work: Callable[[int, Picture, Picture], Any]) -> Iterator[Any]:
        """Give each view's number, RGB picture and mask to `work`, a few views ahead in threads."""

        def task(index: int, view: View) -> Any:
            picture = view.picture
            return work(index, as_rgb8(picture), self._mask(index, picture, view.mask))

        with ThreadPoolExecutor(_THREADS) as pool:
            pending = []
            for index, view in enumerate(self.views):
                if not view.path:  # a video must be read in order, by one thread
                    view = view.replace(picture=view.picture, mask=view.mask)
                pending.append(pool.submit(task, index, view))
                if len(pending) > _THREADS:
                    yield pending.pop(0).result()
            yield from (future.result() for future in pending)

    def _survey(self, shape: tuple[int, int]) -> tuple[Crop, Array]:
        """Where the object ever is, in pictures of `shape` (width, height), and its best grey."""
        each = (self._mask(i, picture, self.views[i].mask) for i, picture in self._samples.items())
        swept: Any = np.max(small := [shrink(mask, masks.SIZE) for mask in each], axis=0)
        swept = cv2.dilate(swept, np.ones((15, 15))) if swept.any() else swept + 1
        x, y, width, height = (int(n * shape[0] / swept.shape[1]) for n in cv2.boundingRect(swept))
        mix = tracks.best_grey(list(self._samples.values())[::3], small[::3])
        return Crop(x, y, min(width, shape[0] - x), min(height, shape[1] - y)), mix

    def follow(
        self, shape: tuple[int, int], describe: bool, on_view: Callable[[], None]
    ) -> tuple[Array, Array, Array, float]:
        """Track corners through the views.

        Returns:
            The sightings, in pixels of the whole pictures; the rows of those that are described,
            and their descriptors; and the size of a tracked pixel.
        """
        box, mix = self._survey(shape)
        with tempfile.TemporaryDirectory() as folder:

            def prepare(index: int, picture: Picture, mask: Picture) -> None:
                grey = _tracked(cv2.transform(box.apply(picture), mix))
                mask = cv2.resize(box.apply(mask), grey.shape[::-1]) // 128
                np.save(Path(folder, f"{index}.npy"), tracks.prepare(grey, mask))

            prepared, ready = self.map(prepare), 0

            def frame(index: int) -> Picture:
                nonlocal ready
                while ready <= index:
                    ready += 1
                    next(prepared)
                    on_view()
                return np.asarray(np.load(Path(folder, f"{index}.npy")))

            seen = tracks.useful(tracks.follow_corners(frame, len(self.views), self.closed))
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
        order = short_path(poses[0], np.array(poses))
        return [Ring([by_pose[poses[index]] for index in order], False, empty)]
    spaces = [ViewSpace(ring) for _, ring in groupby(poses, lambda pose: pose.elevation)]
    if len(spaces) > max(1, len(poses) / 3) and not all(view.camera for view in views):
        raise InputError(
            f"These {len(poses)} views lie at {len(spaces)} elevations, so they form no rings. "
            "Cameras can be found only if one stood still for each ring. If it did, give all the "
            "views of a ring the same elevation in views.csv."
        )
    return [Ring([by_pose[pose] for pose in space], space.whole_turn, empty) for space in spaces]
