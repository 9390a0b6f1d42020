"""A run, capture by capture, for the report and the live page: the view, and what was new in it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from active_vision.exploration import Capture, Run
from active_vision.imaging.pictures import Image, shrink
from active_vision.report.facts import residual_text
from active_vision.report.page import Replay, picture_uri
from active_vision.subspace import Eigenspace

_LEFTOVER_GAIN = 3
PANELS = ("View", "Reconstruction", f"Left over, {_LEFTOVER_GAIN} times as bright")
_SIDE = 192
_PIXELS = 400 * 128**2  # for each panel over all frames, so a long run gets smaller pictures
_TOLD = ("angle", "elevation", "residual", "reason", "admitted", "salient")


class Reconstructor:
    """Shows each capture against the eigenspace as it then stood, which a run does not keep.

    Args:
        side: Larger working images are first shrunk to this, which spares a second large basis.

    Attributes:
        eigenspace: That of the pixels of the admitted captures, before the last one shown.
    """

    def __init__(self, side: float = 256) -> None:
        self.eigenspace, self._count, self._side = Eigenspace(), 0, side

    def advance(self, captures: Sequence[Capture], count: int) -> Eigenspace:
        new = (c.image for c in captures[self._count : count] if c.admitted)
        if admitted := [shrink(image, self._side).ravel() for image in new]:
            self.eigenspace.partial_fit(np.array(admitted))
        self._count = count
        return self.eigenspace

    def panels(
        self, captures: Sequence[Capture], index: int, shown: Callable[[Image], Image] = np.asarray
    ) -> list[Image]:
        """The pictures of `PANELS`. Call it with rising indices."""
        image = shrink(captures[index].image, self._side)
        rebuilt = self.advance(captures, index).reconstruct(image.ravel()).reshape(image.shape)
        image, rebuilt = shown(image), shown(rebuilt)
        return [image, rebuilt, _LEFTOVER_GAIN * abs(image - rebuilt)]


def needs_stretching(run: Run) -> bool:
    """Floats need not lie in [0, 1], and twelve bits or fewer out of sixteen would look black."""
    return run.float_pictures or bool(0 < run.captures[0].image.max() <= 1 / 16)


def display_scale(run: Run) -> Callable[[Image], Image]:
    """Maps the run's working images into [0, 1], if they need it."""
    if not needs_stretching(run):
        return lambda image: image
    low = min(capture.image.min() for capture in run.captures)
    high = max(capture.image.max() for capture in run.captures)
    return lambda image: (image - low) / (high - low or np.float32(1))


def replay_block(run: Run, reconstructor: Reconstructor) -> Replay:
    captures, shown, frames = run.captures, display_scale(run), []
    side = min(_SIDE, math.sqrt(_PIXELS / len(captures)))
    for index, capture in enumerate(captures):
        pictures = [shown(capture.image)]
        if run.features is None:
            pictures = reconstructor.panels(captures, index, shown)
        frames.append([picture_uri(shrink(picture, side)) for picture in pictures])
    record = history(captures, run.threshold, len(run.elevations) > 1, run.estimate is not None)
    return Replay(record | {"frames": frames}, PANELS[: len(pictures)])


def history(
    captures: Sequence[Capture], threshold: float, tilts: bool, surface: bool
) -> dict[str, Any]:
    """What `replay.js` tells each capture's story from. The threshold is NaN until derived."""
    records = [
        {name: getattr(capture, name) for name in _TOLD}
        | {"residualText": residual_text(capture.residual, threshold)}
        for capture in captures
    ]
    known = None if math.isnan(threshold) else f"{threshold:g}"
    return {"captures": records, "threshold": known, "tilts": tilts, "surface": surface}
