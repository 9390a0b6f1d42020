"""The enrolled views of one object, as a gallery stores them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle, islice
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.geometry import shorter_turn
from active_vision.imaging.pictures import Image, Picture
from active_vision.recognition.features import (
    FRAME,
    SKETCH_SIDE,
    SKETCH_SIZE,
    Array,
    describe,
    framed,
)
from active_vision.recognition.framing import Box

Bytes = NDArray[np.uint8]
Vector = NDArray[np.float64]


class Disturbance(NamedTuple):
    """A way in which a later picture may differ from an enrolled one."""

    gain: float  # what then passes white is clipped
    right: int  # pixels
    down: int
    zoom: float = 1.0
    noise: float = 0.0  # as a fraction of full scale
    lift: float = 0.0  # of the black level, as by glare or another tone curve
    warmth: float = 0.0  # the share by which red gains and blue loses
    quality: int | None = None  # of a JPEG
    mirror: bool = False

    def apply(self, frame: Image, grey: bool) -> Image:
        corner = (1 - self.zoom) * FRAME / 2
        move = np.array([[self.zoom, 0, corner + self.right], [0, self.zoom, corner + self.down]])
        moved = cv2.warpAffine(frame, move, (FRAME, FRAME), borderMode=cv2.BORDER_REPLICATE)
        gains = self.gain * (1 + self.warmth * np.array([1, 0, -1]) * (not grey))
        lit = cv2.transform(moved, np.c_[np.diag(gains), gains * self.lift])
        pixels: Any = _to_bytes(lit + self.noise * _grain())
        if self.quality:
            _, jpeg = cv2.imencode(
                ".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.quality]
            )
            pixels = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
        return framed(pixels[:, ::-1] if self.mirror else pixels)


DISTURBANCES = (
    Disturbance(1.25, 3, 3, warmth=0.025),
    Disturbance(1.0, 3, -3, zoom=1.05, noise=0.02),
    Disturbance(1.12, -3, -3, noise=0.008, lift=-0.05, quality=80),
    Disturbance(1.22, -3, 3, zoom=0.96, noise=0.008, warmth=-0.025),
    Disturbance(1.0, 0, 0, lift=0.07, mirror=True),
)
REACH = 45  # degrees from an enrolled view within which an object can be named and posed
FEW_VIEWS = 12  # up to here each view gets every disturbance; beyond, they take turns

# Chroma has either sign, and is squeezed to fit a byte.
_IS_CHROMA = np.arange(SKETCH_SIZE) >= SKETCH_SIDE**2
_SKETCH_ZERO = np.where(_IS_CHROMA, 128 / 255, 0).astype(np.float32)
_SKETCH_SCALE = np.where(_IS_CHROMA, 0.6, 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Views:
    """Features at one byte a number. No picture can be rebuilt beyond the blurred sketch."""

    angles: Vector  # (n,)
    sketches: Bytes  # (n, SKETCH_SIZE)
    signatures: Bytes  # (rows, SIGNATURE_SIZE): each view's own, then its disturbed copies'
    owners: NDArray[np.int32]  # (rows,): the view that each signature came from, rising
    grey: bool
    box: Box  # the part of each picture that was described

    @classmethod
    def of(cls, pictures: Sequence[Picture], angles: Vector, box: Box) -> Self:
        frames = [framed(box.cut(picture)) for picture in pictures]
        grey = all((frame[..., :2] == frame[..., 1:]).all() for frame in frames)
        few = len(frames) <= FEW_VIEWS
        # A mirror image is a fair guess at a side that was not seen, where views are few.
        disturbances = cycle(d._replace(mirror=d.mirror and few) for d in DISTURBANCES)
        copies = len(DISTURBANCES) if few else max(4 * FEW_VIEWS // len(frames), 1)
        sketches, signatures = [], []
        for frame in frames:
            features = describe(frame)
            sketches.append(features.sketch)
            signatures.append(features.signature)
            for disturbance in islice(disturbances, copies):
                signatures.append(describe(disturbance.apply(frame, grey)).signature)
        return cls(
            angles=angles % 360 % 360,  # a hair below zero first rounds to 360
            sketches=_to_bytes(np.array(sketches) * _SKETCH_SCALE + _SKETCH_ZERO),
            signatures=_to_bytes(np.sqrt(signatures)),  # most are small, and need the precision
            owners=np.arange(len(frames), dtype=np.int32).repeat(copies + 1),
            grey=grey,
            box=box,
        )

    def joined(self, later: "Views") -> "Views":
        return Views(
            np.concatenate([self.angles, later.angles]),
            np.concatenate([self.sketches, later.sketches]),
            np.concatenate([self.signatures, later.signatures]),
            np.concatenate([self.owners, later.owners + len(self.angles)]),
            self.grey and later.grey,
            self.box,
        )

    @cached_property
    def unseen(self) -> float:
        """The share of a turn that is out of every view's reach."""
        gaps = np.diff(np.sort(self.angles), append=self.angles.min() + 360)
        return float(np.maximum(gaps - 2 * REACH, 0).sum() / 360)

    def signature_rows(self) -> Array:
        return np.asarray(np.square(self.signatures / np.float32(255)))

    def sketch_rows(self) -> Array:
        return np.asarray((self.sketches / np.float32(255) - _SKETCH_ZERO) / _SKETCH_SCALE)


def separation(first: Any, second: Any) -> Any:
    """The degrees between angles, the shorter way round."""
    return np.abs(shorter_turn(first - second))


def _to_bytes(values: Any) -> Bytes:
    return np.asarray(np.rint(255 * np.clip(values, 0, 1)), np.uint8)


@cache
def _grain() -> Array:
    """The same in all channels, so that a grey picture stays grey."""
    return np.random.default_rng(0).standard_normal((FRAME, FRAME, 1), np.float32).repeat(3, 2)
