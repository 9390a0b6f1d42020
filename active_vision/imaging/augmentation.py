"""Copies of a view as it may be seen later: moved, lit otherwise, partly hidden, or elsewhere."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from active_vision.imaging.pictures import Mask, Picture


def augmented(frame: Picture, mask: Mask, number: int, random: np.random.Generator) -> Picture:
    """A made-up picture of the same view. Its `number` chooses the backdrop, in rotation."""
    side = len(frame)
    # A stretch stands in for a small turn, and a mirror image for a side that was not seen.
    zoom = np.exp(random.normal(0, 0.05) + random.normal(0, (0.1, 0.03)))
    zoom[0] *= random.choice([1, 1, -1])
    gains = np.exp(random.normal(-0.05, 0.2) + random.normal(0, 0.015, 3))
    lit = cv2.transform(frame, np.c_[np.diag(gains), np.full(3, random.normal(0, 5))])
    shift = random.normal(0, side / 50, 2)
    copy, cover = (_moved(layer, zoom, shift) for layer in (lit, mask.astype(np.float32)))
    if number % 4:
        colour = random.integers(256, size=3) if number % 8 == 2 else _colours(1, random) + 60
        backdrop = clutter(side, random) if number % 2 else np.full_like(copy, colour.clip(0, 255))
        cover = (
            cv2.blur(cover, (3, 3)) ** random.uniform(0.7, 3) if random.random() < 0.5 else cover
        )
        copy = cv2.blendLinear(copy, backdrop, cover, 1 - cover)
    if random.random() < 0.5:
        x, y, width, height = (random.uniform((0, 0, 0.2, 0.2), 0.6) * side).astype(int)
        part = np.s_[y : y + height, x : x + width]
        copy[part] = clutter(side, random)[part]
    return np.asarray(copy)


def retaken(frame: Picture, number: int, grey: bool) -> Picture:
    """The same view as another sitting may give it, in one of five ways. The last is mirrored."""
    way = number % 5
    gain, lift = (1.25, 1, 1.12, 1.22, 1)[way], (0, 0, -13, 0, 18)[way]
    warmth, noise = (0.025, 0, 0, -0.025, 0)[way], (0, 2.5, 1, 1, 0)[way]
    zoom = np.array([(1, 1), (1.05, 1.05), (1, 1), (0.96, 0.96), (-1, 1)])[way]
    shift = 1.5 * np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (0, 0)])[way]
    gains = gain * (1 + warmth * np.array([1, 0, -1]) * (not grey))
    grain = np.random.default_rng(number).normal(0.5, noise, (*frame.shape[:2], 1))
    moved = _moved(frame, zoom, shift, cv2.INTER_CUBIC)
    return np.asarray(((moved + float(lift)) * gains + grain).clip(0, 255), np.uint8)


def _moved(image: Any, zoom: Any, shift: Any, how: int = cv2.INTER_LINEAR) -> Any:
    move = np.c_[np.diag(zoom), (1 - zoom) * (len(image) - 1) / 2 + shift]
    return cv2.warpAffine(image, move, image.shape[:2], None, how, cv2.BORDER_REPLICATE)


def clutter(side: int, random: np.random.Generator) -> Picture:
    """A square from anywhere in the dead leaves, at any scale. Half are faded to one tint,
    as cloth, wood and gravel are."""
    leaves = _dead_leaves()
    span = int(64 * 2 ** random.uniform(-1.5, 2.3))
    x, y = random.integers(len(leaves) - span, size=2)
    square = cv2.resize(leaves[y : y + span, x : x + span], (side, side))
    contrast = random.uniform(0.15, 0.8)
    faded = np.c_[np.full((3, 3), contrast / 3), _colours(1, random)[0] - 128 * contrast]
    return cv2.transform(square, faded) if random.random() < 0.5 else square


@cache
def _dead_leaves() -> Picture:
    """Discs of all sizes, heaped up, have the statistics of photographs (Lee et al., 2001)."""
    random, side, count = np.random.default_rng(0), 640, 8000
    leaves = np.full((side, side, 3), 128, np.uint8)
    centres = random.integers(side, size=(count, 2)).tolist()
    radii = np.minimum(2.5 * random.random(count) ** -0.65, 50).astype(int).tolist()
    for disc in zip(centres, radii, _colours(count, random).tolist(), strict=True):
        cv2.circle(leaves, *disc, -1)
    return cv2.GaussianBlur(leaves, (3, 3), 0)


def _colours(count: int, random: np.random.Generator) -> Any:
    """Of any brightness, and more often dull than vivid."""
    tints = random.normal(size=(count, 3)) * random.uniform(0, 70, (count, 1))
    return (random.uniform(0, 270, (count, 1)) + tints).clip(0, 255)
