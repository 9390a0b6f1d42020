"""Following corners through the views of a turn (Shi and Tomasi, CVPR 1994).

Lucas-Kanade carries each corner to the next view. Its patch is then aligned, under an affine warp,
with the patch in which it was first found, so that errors do not add up along the track.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.pictures import BT601, Picture, as_rgb8

type Array = NDArray[Any]

# These were chosen on the tuning objects of scripts/benchmark_export.py.
_RADIUS = 6  # of a patch, in pixels
_CORNERS = 300  # followed at a time, at most
_DENSEST = 72  # views; among more, only a share of the sightings is kept, to spare memory
_STILL = 1.5  # grey levels by which a patch must change from view to view
_SLOWEST = 0.25  # of the usual pace; a slower track is backdrop that an outline has nudged
_LIKENESS = 0.85  # the least correlation with the first patch
_STRETCH = 3.0  # the most that a patch may be stretched or squeezed
_FIRMEST = 5.0  # added to every patch's doubt, for what an affine warp cannot explain
_SLIDE = 1.5  # noise makes an edge seem firm along its length; this power takes that back
_SEARCHES = (2, 8, 3), (1, 12, 1)  # each one's reduction, window and further levels of pyramid
_DAMPING = np.diag(np.array([0.02, 0.02, 1e-4] * 2, np.float32))  # keeps an edge from sliding

_SIDE = 2 * _RADIUS + 1
_OFFSETS = np.indices((_SIDE, _SIDE))[::-1].reshape(2, -1) - _RADIUS
_GRID: Array = np.vstack([_OFFSETS, np.ones(_SIDE**2)], dtype=np.float32)
_WINDOW = np.exp(-(_GRID[:2] ** 2).sum(axis=0) / (2 * _RADIUS**2))
_RAMPS = np.linalg.qr((_GRID * _WINDOW).T)[0]  # brightness and its slopes, which the light sets
_PATCH = np.dtype(
    [
        ("track", int),
        ("age", int),
        ("warp", np.float32, (2, 3)),  # from the first patch to the latest view
        ("first", np.float32, _SIDE**2),
        ("solver", np.float32, (6, _SIDE**2)),  # from a difference of patches to a change of warp
        ("firmness", np.float32, (2, 2)),
    ]
)
# `firmness` turns a miss into a weighted one. It is small along an edge, where a patch can slide.
SIGHTING = np.dtype(
    [("track", int), ("view", int), ("place", float, 2), ("firmness", float, (2, 2))]
)


def best_grey(pictures: Iterable[Picture], masks: Iterable[Picture]) -> Array:
    """The matrix, for `cv2.transform`, that keeps most of the object's edges in one channel.

    Two colours of one brightness have no edge in plain grey. But JPEG keeps that grey sharpest, so
    it is taken unless the first principal component of the edges is clearly better.
    """
    found = []
    for picture, mask in zip(pictures, masks, strict=True):
        half = cv2.pyrDown(as_rgb8(picture)).astype(np.float32)
        y, x = cv2.erode(mask[::2, ::2], np.ones((5, 5))).nonzero()
        found += [half[y, x] - half[y - 1, x], half[y, x] - half[y, x - 1]]
    steps = np.vstack(found)
    steps /= np.sqrt((steps**2).sum(axis=1, keepdims=True) + 10**2)  # strong edges count alike
    mix = np.linalg.eigh(steps.T @ steps)[1][:, -1]
    mix /= np.abs(mix).sum()
    if np.abs(steps @ mix).sum() <= 1.1 * np.abs(steps @ BT601).sum():
        mix = np.array(BT601)
    return np.append(mix, -255 * mix.clip(max=0).sum())[None]


def prepare(grey: Picture, mask: Picture) -> Picture:
    """A view as it is tracked: in 8-bit grey; where corners may lie; and its masked detail."""
    # A mask has holes where the object has the backdrop's colour, as dark print may.
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 9)))
    cv2.fillPoly(mask, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], 1)
    # The light stays with the camera, so it is mostly detail that goes round with the object.
    detail = cv2.addWeighted(grey, 2, cv2.blur(grey, (31, 31)), -1.5, 64)
    cutout = cv2.copyTo(detail, mask, np.full_like(grey, 128))
    return np.array([grey, cv2.erode(mask, np.ones((5, 5))), cutout])


def follow_corners(frame: Callable[[int], Picture], count: int, closed: bool) -> Array:
    """The `SIGHTING`s in `count` views. `frame(i)` gives one, from `prepare`.

    Corners are followed forwards from where they are found, and then backwards. If `closed`, the
    first view comes after the last.
    """
    sightings, births, total = [], {}, 0
    random, share = np.random.default_rng(0), max(_DENSEST / count, 0.25)
    for forwards in (True, False):
        patches, before, motion = np.empty(0, _PATCH), None, np.empty((0, 4))
        for step in range(2 * count if closed else count):
            if step >= count and not len(patches):
                break
            view = step % count if forwards else -(step + 1) % count
            now = _Frame(*frame(view))
            if before:
                young = patches[patches["age"] < (count - 1) // 2]
                patches, motion = _advance(young, before, now, motion)
            followed = patches
            if step < count:
                if forwards:
                    corners = now.corners(patches["warp"][:, :, 2], before)
                    births[view], total = (total, corners), total + len(corners)
                patches = np.concatenate([patches, _cut(now.image, *births[view])])
            before, seen = now, _sightings(patches if forwards else followed, view)
            sightings.append(seen[random.random(len(seen)) < share])
    return np.concatenate(sightings)


def useful(seen: Array) -> Array:
    """The tracks through three views or more, but for the mostly still ones: the backdrop's."""
    _, first, track, lengths = np.unique(seen["track"], True, True, True)
    away = np.hypot(*(seen["place"] - seen["place"][first][track]).T)
    pace = np.bincount(track, away) / lengths**2
    kept = (lengths >= 3) & (np.bincount(track, away > 2) > lengths / 2)
    kept &= pace > _SLOWEST * np.median(pace[kept] if kept.any() else 0)
    return np.asarray(seen[kept[track]])


def describe(grey: Picture, places: Array) -> Array:
    """Upright SIFT descriptors (Lowe, IJCV 2004), by which another ring knows the same corners."""
    corners = [cv2.KeyPoint(x, y, _RADIUS, 0) for x, y in places.tolist()]
    found: Any = cv2.SIFT.create().compute(grey, corners)[1] if corners else np.empty((0, 128))
    shares: Array = found / (found.sum(axis=1, keepdims=True) + 1e-6)
    return np.sqrt(shares).astype(np.float32)


class _Frame:
    def __init__(self, grey: Picture, inside: Picture, cutout: Picture) -> None:
        self.image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
        self.half = self.image[::2, ::2].copy()
        self.inside, self.cutouts = inside, {1: cutout, 2: cv2.pyrDown(cutout)}

    def corners(self, taken: Array, before: _Frame | None) -> Array:
        """Found at half size, since a patch need not be centred on its corner exactly."""
        free = self.inside[::2, ::2].copy()
        if before:  # what has not changed is backdrop that the mask let in
            free &= cv2.blur(cv2.absdiff(self.half, before.half), (3, 3)) > _STILL
        apart = max(2, int(np.sqrt(cv2.countNonZero(free) / _CORNERS) / 2))
        for place in (taken / 2).round().astype(int).tolist():
            cv2.circle(free, place, apart, 0, -1)
        wanted = max(1, _CORNERS - len(taken))
        found = cv2.goodFeaturesToTrack(self.half, wanted, 0.002, apart, mask=free, blockSize=3)
        return np.empty((0, 2), np.float32) if found is None else 2 * found[:, 0]


def _advance(patches: Array, before: _Frame, now: _Frame, motion: Array) -> tuple[Array, Array]:
    """The patches that are found again, and rows of x, y and how far each one moved.

    Fine texture is lost in a coarse search. So a patch that is missed is looked for again, more
    narrowly, where the motion of its nearest neighbour would put it.
    """
    found, moves = patches[:0], motion[:0]
    for scale, window, levels in _SEARCHES:
        if not len(patches):
            break
        here = patches["warp"][:, :, 2].copy()
        guess = np.zeros_like(here)
        if scale == 1 and len(known := moves if len(moves) > 20 else np.vstack([motion, moves])):
            nearest: Any = cv2.batchDistance(here, known[:, :2].astype(np.float32), -1, K=3)[1]
            guess += np.median(known[nearest, 2:], axis=1)
        search: Any = {"winSize": (window, window), "maxLevel": levels, "criteria": (3, 10, 0.05)}
        flow = partial(cv2.calcOpticalFlowPyrLK, flags=cv2.OPTFLOW_USE_INITIAL_FLOW, **search)
        old, new = before.cutouts[scale], now.cutouts[scale]
        there = scale * flow(old, new, here / scale, (here + guess) / scale)[0]
        back = scale * flow(new, old, there / scale, (there - guess) / scale)[0]
        if not len(tried := np.flatnonzero(np.hypot(*(back - here).T) < 1.5 * scale)):
            continue
        moved = patches[tried]
        moved["warp"][:, :, 2] = there[tried]
        good = _align(moved, now)
        found, patches = np.concatenate([found, moved[good]]), np.delete(patches, tried[good])
        moves = np.vstack([moves, np.hstack([there, there - here])[tried[good]]])
    found["age"] += 1
    return found, moves if len(moves) > 20 else motion


def _align(patches: Array, frame: _Frame) -> Array:
    """Refine the warps in place (Baker and Matthews, IJCV 2004), and say which ones fit."""
    warps = patches["warp"]
    for _ in range(5):
        seen = _unit(_sample(frame.image, warps))[0]
        change = (patches["solver"] @ (seen - patches["first"])[..., None]).reshape(-1, 2, 3)
        warps -= warps[:, :, :2] @ change
    (a, b), (c, d) = warps[:, :, :2].T
    turning, shearing = np.hypot(a + d, b - c) / 2, np.hypot(a - d, b + c) / 2
    return np.asarray(
        ((seen * patches["first"]).sum(axis=1) > _LIKENESS)
        & (np.abs(change[:, :, 2]).max(axis=1) < 0.15)
        & (turning + shearing < _STRETCH)  # the singular values
        & (turning - shearing > 1 / _STRETCH)
        & (_sample(frame.inside, warps)[:, _SIDE**2 // 2] > 0)
    )


def _cut(image: Picture, first_track: int, corners: Array) -> Array:
    patches = np.zeros(count := len(corners), _PATCH)
    if not count:
        return patches
    patches["track"] = first_track + np.arange(count)
    patches["warp"][:, :, :2], patches["warp"][:, :, 2] = np.eye(2), corners
    pixels = _sample(image, patches["warp"])
    first, contrast = _unit(pixels)
    slopes = np.stack(np.gradient((pixels / contrast).reshape(-1, _SIDE, _SIDE), axis=(2, 1)), 1)
    basis = _centred((slopes.reshape(count, 2, 1, -1) * _GRID).reshape(count, 6, -1))
    basis -= (basis @ first[..., None]) * first[:, None]  # a change of contrast is no motion
    doubt = np.linalg.inv(basis @ basis.mT + _DAMPING)
    patches["first"], patches["solver"] = first, doubt @ basis
    doubts, axes = np.linalg.eigh(doubt[:, 2::3, 2::3] / _FIRMEST**2 + np.eye(2))
    firm = doubts**-0.5 * (doubts[:, :1] / doubts) ** _SLIDE
    patches["firmness"] = firm[..., None] * axes.mT
    return patches


def _sightings(patches: Array, view: int) -> Array:
    seen = np.empty(len(patches), SIGHTING)
    seen["track"], seen["view"], seen["place"] = patches["track"], view, patches["warp"][:, :, 2]
    unwarp = np.linalg.inv(patches["warp"][:, :, :2])
    seen["firmness"] = patches["firmness"] @ unwarp
    return seen


def _sample(image: Picture, warps: Array) -> Array:
    return cv2.remap(image, warps[:, 0] @ _GRID, warps[:, 1] @ _GRID, cv2.INTER_LINEAR)


def _centred(patches: Array) -> Array:
    patches = patches * _WINDOW
    return np.asarray(patches - patches @ _RAMPS @ _RAMPS.T)


def _unit(patches: Array) -> tuple[Array, Array]:
    """Patches with no brightness and unit contrast, and the contrast that they had."""
    centred = _centred(patches)
    contrast = np.linalg.norm(centred, axis=1, keepdims=True) + 1e-3
    return centred / contrast, contrast
