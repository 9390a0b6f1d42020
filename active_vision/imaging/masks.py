"""Telling the object from all that stands still, for one fixed camera and one turn."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.imaging.exposure import exposure_gains
from active_vision.imaging.pictures import Image, Mask, Picture, as_rgb8, shrink, working_image

type Bytes = NDArray[Any]  # uint8, as OpenCV wants its masks

SIZE = 640  # pixels along the longer side of the pictures that are compared, at most
SAMPLES = 18  # the views that a backdrop is learnt from, at most

_SQUARE = np.ones((3, 3), np.uint8)
# The numbers in this file were chosen on the objects of `benchmark_export.py masks --tuning`.
_GLOW = 0.15  # of the change that three quarters of the object's pixels exceed
_FAINTEST = 4  # grey levels by which the object must differ from the backdrop
_REPEAT, _REPEATS = 1.25, 4  # log odds for each view that repeats a colour, and how many count
_DOUBT = 2.0  # log odds that a colour needs to be taken for the backdrop
_STIR = 1.7  # times the noise, by which the outline of a round part changes
_PASSED = 40  # grey levels by which a pixel of the table changes as the object passes over it
_FILLED = 0.7  # of a row of the swept outline, that a round part fills


def object_masks(pictures: Sequence[Picture], empty: Picture | None = None) -> list[Mask]:
    """The object in each picture of one turn. `empty` shows the same scene without it."""
    backdrop = Backdrop([pictures[i] for i in spread(len(pictures), SAMPLES)], empty)
    return [enlarged(backdrop.coverage(picture), picture) > 0 for picture in pictures]


def enlarged(coverage: Bytes, like: Picture) -> Bytes:
    """A mask at a picture's size, which is 255 on the object and 0 elsewhere."""
    mask = cv2.resize(coverage, like.shape[1::-1])
    return cv2.threshold(mask, 110, 255, cv2.THRESH_BINARY, dst=mask)[1]


def spread(count: int, most: int) -> list[int]:
    """Up to `most` indices, evenly spread among `count`."""
    return sorted({i * count // most for i in range(most)}) if count else []


def moving_pixels(images: Sequence[Image]) -> Mask:
    """Where colour working images differ, but for specks, exposure and a trembling camera."""
    stack = np.array([cv2.GaussianBlur(image, (0, 0), 1) for image in images], np.float32)
    stack /= exposure_gains(stack)
    ranked = np.sort(stack, axis=0)
    # A camera that trembles by a fraction of a pixel makes every still edge flicker.
    change = np.maximum(
        _strongest(ranked[-1] - ranked[0]) - 0.5 * _edges(ranked[len(stack) // 2]), 0
    )
    noise = min(3 * float(np.quantile(change, 0.25)), 0.06)  # capped for a frame-filling object
    floor = max(0.02, 0.12 * float(change.max()), noise)
    if change.max() < 2 * floor:
        return np.zeros(change.shape, bool)
    moving = cv2.morphologyEx((change > floor).view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7)))
    return _main_parts(moving, change**2) > 0


class Backdrop:
    """What the camera would see without the object, wherever the pictures show it.

    Args:
        pictures: A few views from all round the turn.
        empty: A picture without the object, which is then taken as the backdrop.
    """

    def __init__(self, pictures: Sequence[Picture], empty: Picture | None = None) -> None:
        stack = [_small(picture) for picture in pictures]
        given = [] if empty is None else [_small(empty)]
        if len({image.shape for image in stack + given}) != 1 or not stack:
            raise InputError("Masks need pictures of one shape, that of the empty table too.")
        few = [stack[i] for i in spread(len(stack), 9)] + given
        few = [working_image(image, 96, color=True) for image in few]
        self._moving = _resized(moving_pixels(few).view(np.uint8), stack[0])
        self._still = _far_from(self._moving)
        self._level = self._brightness((given or stack)[0])
        stack = [self._exposed(image) for image in stack]
        grain = _difference((given or stack)[0], stack[len(stack) // 2])[self._still > 0]
        self._noise = min(int(np.quantile(grain, 0.75)) + 1, _FAINTEST * 3)
        self._odds = np.zeros(4096, np.float32)
        self._hidden: Bytes = np.zeros_like(self._still)  # where the backdrop never shows
        self._round: Bytes = np.zeros_like(self._still)  # where the object never changes
        self._plate = given[0] if given else self._uncover(stack)
        # A camera that trembles by a fraction of a pixel makes every still edge flicker.
        self._tolerance = _edges(self._plate) // 8 + max(_FAINTEST, self._noise)

    def coverage(self, picture: Picture) -> Bytes:
        """How much of each pixel is the object, of 255, in the picture shrunk to `SIZE`."""
        image = self._exposed(_small(picture))
        change = _difference(image, self._plate)
        found = change > self._tolerance
        if found.any():  # beside an object that stands out well, faint change is its shadow or glow
            found &= change > _GLOW * np.quantile(change[found][::7], 0.25)
        unlikely = (self._odds < _DOUBT).view(np.uint8).take(_colour_bins(image))
        hidden = self._round | self._hidden & unlikely
        found = cv2.medianBlur(np.where(self._hidden, hidden, found), 3)
        found = _without_pinholes(_main_parts(found, 1 + 100 * (self._moving | self._round)))
        # A pixel of the outline is partly backdrop. The change beside it says how much.
        share = cv2.divide(change, cv2.dilate(change, np.ones((5, 5))), scale=255)
        inside = cv2.erode(found, _SQUARE, iterations=2) | hidden
        return np.asarray(cv2.max(share, 255 * inside) * found)

    def _brightness(self, image: Picture) -> NDArray[np.float64]:
        return np.add(cv2.mean(image, self._still), 20)  # so that black sets no gain

    def _exposed(self, image: Picture) -> Picture:
        gains = self._level / self._brightness(image)
        if np.abs(gains - 1).max() < 0.005:
            return image
        return cv2.transform(image, np.diag(gains[:3]))

    def _uncover(self, stack: list[Picture]) -> Picture:
        """Give each pixel's likeliest backdrop colour, and mark those where none is likely.

        The backdrop repeats itself exactly from view to view, and has the colours of what stands
        still. A median would not do, since the object covers many pixels in most views.
        """
        repeats = np.zeros((len(stack), *self._still.shape), np.uint8)
        for one, other in combinations(range(len(stack)), 2):
            same = (_difference(stack[one], stack[other]) <= self._noise).view(np.uint8)
            repeats[one] += same
            repeats[other] += same
        bins = np.array([_colour_bins(image) for image in stack])
        usual, often = _pick(stack, repeats), repeats.max(axis=0) / len(stack)
        sides = self._still > 0
        sides[:, len(sides.T) // 5 : -len(sides.T) // 5] = False
        body, sure = _round_parts(stack, usual, often, _stirring(stack, sides), self._noise)
        self._round = (body & (often > 0.5)).view(np.uint8)
        passing = bins[(repeats <= len(stack) // 12) & (self._moving > 0)]
        self._odds += _log_share(_colour_bins(usual)[sure])
        self._odds -= np.logaddexp(_log_share(passing), _log_share(_colour_bins(usual)[body]))
        worth = np.minimum(np.arange(256), _REPEATS) * _REPEAT + np.arange(256) / 10
        scores = np.empty(repeats.shape, np.float32)
        for score, colours, count in zip(scores, bins, repeats, strict=True):
            np.add(self._odds.take(colours), cv2.LUT(count, worth.astype(np.float32)), out=score)
        plate = _pick(stack, scores)
        hidden = cv2.medianBlur((scores.max(axis=0) < _DOUBT).view(np.uint8) | self._round, 3)
        # What is never seen to join the outside is a patch of the object that does not change.
        outside = np.zeros(hidden.shape, np.uint8)
        for image in stack:
            like = (_difference(image, plate) <= self._noise).view(np.uint8) > hidden
            outside |= _joined(like, sure)
        self._hidden = cv2.medianBlur(1 - outside, 3)
        return plate


def _stirring(stack: list[Picture], sides: Mask) -> Bytes:
    """Where fine detail changes at all, as the outline of a round part does by a hair.

    The picture's `sides` show how the camera trembles and the light flickers. Those patterns in
    time, their principal components, are taken out everywhere.
    """
    halves = [cv2.pyrDown(image.astype(np.float32)) for image in stack]
    detail = np.array([image - cv2.blur(image, (9, 9)) for image in halves], np.float32)
    detail -= detail.mean(axis=0)
    sides, edges = _resized(sides.view(np.uint8), halves[0]) > 0, _edges(halves[0]) + 10
    samples = detail[:, sides].reshape(len(stack), -1)
    others = np.linalg.eigh(samples @ samples.T)[1][:, : len(stack) - min(3, len(stack) // 4)]
    change = _strongest(np.sqrt((np.tensordot(others.T, detail, 1) ** 2).mean(axis=0)))
    if change.max() > 0.01:  # pixels that are clipped to black or white have no noise
        change -= _STIR * np.quantile(change[change > 0.01], 0.25)
    change = (change - 0.3) / edges
    stirring = change > 1.5 * max(np.quantile(change[sides], 0.98), 0)
    stirring = _resized(stirring.view(np.uint8), stack[0])
    return cv2.morphologyEx(stirring, cv2.MORPH_CLOSE, np.ones((15, 5)))


def _round_parts(
    stack: list[Picture], usual: Picture, often: NDArray[Any], stirring: Bytes, noise: int
) -> tuple[Mask, Mask]:
    """Where the `usual` colour is the object's, and where it is surely the backdrop's.

    All that turns sweeps out an outline that is symmetric about the axis, and covers the backdrop
    inside it at some time. So a smooth area that fills that outline from side to side, and does
    not run on beyond it, is a part of the object that looks alike from every side.

    Args:
        often: The share of the other views in which each pixel has its usual colour.
    """
    y, x = np.arange(len(often))[:, None], np.arange(len(often.T))
    left, right = stirring.argmax(axis=1)[:, None], x.max() - stirring[:, ::-1].argmax(1)[:, None]
    # The axis runs through the middle of each row that stirs, and the outline reaches both ways.
    rows = stirring.any(axis=1, keepdims=True) & (right - left > x.size / 25)
    nothing = np.zeros(often.shape, bool), np.ones(often.shape, bool)
    if rows.sum() < 2:
        return nothing
    middles = np.c_[y[rows], (left + right)[rows] / 2].astype(np.float32)
    down, across, y0, x0 = cv2.fitLine(middles, cv2.DIST_L1, 0, 0.01, 0.01).ravel()
    axis = x0 + (y - y0) * across / max(down, 0.1)
    near, far = np.sort([axis - left, right - axis], axis=0).clip(0) * rows
    if not near.any():
        return nothing
    off, (top, bottom) = abs(x - axis), y[near > 0][[0, -1]]
    far = cv2.dilate(np.minimum(far, 1.5 * near), np.ones((15, 1)))
    outside = off > np.where(far > 0.3 * far.max(), 1.05 * far + 4, 1.25 * far.max())
    outside[:, [0, -1]] = True

    # The backdrop is grown inwards from outside that outline, as far as it is smooth.
    flat: Any = (_edges(cv2.GaussianBlur(usual, (0, 0), 1)) <= max(noise, _FAINTEST)) & (often > 0)
    flat = cv2.morphologyEx(flat.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    count, areas = _components(flat, 4)
    runs_on = np.bincount(areas[outside], minlength=count) > 0.1 * np.bincount(areas.ravel())
    passed = np.max([_difference(image, usual) for image in stack], axis=0) > _PASSED
    widest = 2 * float(far.max())
    for area in set(areas[bottom - len(often) // 50].tolist()) - {0}:
        runs_on[area] |= not runs_on[area] and _is_table(areas == area, passed, top, widest)
    backdrop = outside | runs_on[areas] & (flat > 0)
    enclosed = (flat > 0) & ~backdrop
    # Low down, what the object only sometimes covers is likely to be the table.
    high, inner = y < bottom - 1.1 * near.max(), off < 0.8 * near
    seeds = enclosed & inner & ((stirring == 0) | high & (often >= 0.5))
    filled = seeds.sum(axis=1, keepdims=True) > _FILLED * inner.sum(axis=1, keepdims=True) + 5
    filled = cv2.morphologyEx(filled.view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 1))) > 0
    seeds = _joined(enclosed, seeds & filled)
    if (flat > 0)[outside & high].sum() > 0.98 * (outside & high).sum():  # a plain backdrop
        seeds |= enclosed & (y < top + 9) & (often >= 0.9)  # a lid that does not stir at all
    # The part ends at the strongest edge near its smooth area.
    about = cv2.dilate((seeds | filled & (off < near)).view(np.uint8), np.ones((11, 11)))
    markers = np.where(backdrop | (about == 0), 1, 2 * seeds).astype(np.int32)
    body = cv2.watershed(usual, markers) == 2
    return body, ~body & (backdrop | (y > bottom))


def _is_table(area: Mask, passed: Mask, top: int, width: float) -> bool:
    """Whether a smooth area at the foot of the outline is a wide ellipse that things pass over."""
    hull = cv2.convexHull(cv2.findNonZero(area.view(np.uint8)))
    _, y, across, down = cv2.boundingRect(hull)
    filled = cv2.contourArea(hull) / np.prod(np.add(cv2.minAreaRect(hull)[1], 1))  # ideally pi / 4
    wide = across > max(0.6 * width, 1.05 * down)
    return bool(wide and y > top + 9 and filled < 0.86 and passed[area].mean() > 0.1)


def _small(picture: Picture) -> Picture:
    return cv2.GaussianBlur(as_rgb8(shrink(picture, SIZE)), (3, 3), 0)


def _far_from(moving: Bytes) -> Bytes:
    """The picture's rim and sides. Still parts of the object may lie above or below what moves."""
    left, _, width, _ = cv2.boundingRect(moving)
    far = np.ones_like(moving)
    far[1:-1, max(1, left - width // 8) : min(left + width + width // 8, far.shape[1] - 1)] = 0
    return far


def _resized(mask: Bytes, like: Picture) -> Bytes:
    return cv2.resize(mask, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _strongest(image: Picture) -> Picture:
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def _edges(image: Picture) -> Picture:
    return _strongest(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _SQUARE))


def _pick(stack: list[Picture], scores: NDArray[Any]) -> Picture:
    """Each pixel from the image that scores best there."""
    picked, best = stack[0].copy(), scores.max(axis=0)
    for image, score in zip(stack, scores, strict=True):
        cv2.copyTo(image, (score == best).view(np.uint8), picked)
    return picked


def _joined(region: Mask, seeds: Bytes) -> Mask:
    """The connected parts of a region that hold a seed."""
    count, parts = _components(region.view(np.uint8), 4)
    return np.asarray(np.bincount(parts[region & (seeds > 0)], minlength=count) > 0).take(parts)


def _components(mask: Bytes, connectivity: int) -> tuple[int, NDArray[np.int32]]:
    count, parts = cv2.connectedComponents(mask, connectivity=connectivity)
    return count, np.asarray(parts, np.int32)


def _difference(one: Picture, other: Picture) -> Bytes:
    return _strongest(cv2.absdiff(one, other))


def _colour_bins(image: Picture) -> NDArray[np.uint16]:
    red, green, blue = (channel.astype(np.uint16) for channel in cv2.split(image >> 4))
    return np.asarray(red << 8 | green << 4 | blue, np.uint16)


def _log_share(bins: NDArray[np.uint16]) -> NDArray[np.float64]:
    return np.log(np.bincount(bins, minlength=4096) / max(len(bins), 1) + 1e-5).astype(np.float32)


def _main_parts(mask: Bytes, weights: NDArray[Any]) -> Bytes:
    """Drop the connected parts that weigh little beside the heaviest."""
    count, parts = _components(mask, 8)
    totals = np.bincount(parts[inside := mask > 0], weights[inside], count)
    return np.asarray((totals > 0.03 * totals.max()).view(np.uint8).take(parts))


def _without_pinholes(mask: Bytes) -> Bytes:
    """Fill the small holes, where the object happens to have the backdrop's colour."""
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    limit = 0.002 * cv2.countNonZero(mask)
    holes = [o for i, o in enumerate(outlines) if nesting[0, i, 3] >= 0]
    return cv2.fillPoly(mask, [hole for hole in holes if cv2.contourArea(hole) < limit], 1)
