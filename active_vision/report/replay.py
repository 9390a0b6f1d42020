"""A run, capture by capture: the view, its reconstruction, and what was left over."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from active_vision.exploration import Capture, Run
from active_vision.imaging.pictures import Image, shrink
from active_vision.report.page import Replay, picture_uri
from active_vision.subspace import Eigenspace

LEFTOVER_GAIN = 3
_SIDE = 192
_MOST_FRAMES = 400


class Reconstructor:
    """Shows each capture against the eigenspace as it then stood, which a run does not keep.

    Attributes:
        eigenspace: That of the pixels of the admitted captures, before the last one shown.
    """

    def __init__(self, captures: Sequence[Capture]) -> None:
        self.eigenspace, self._captures, self._count = Eigenspace(), captures, 0

    def advance(self, count: int) -> Eigenspace:
        if admitted := [c.image.ravel() for c in self._captures[self._count : count] if c.admitted]:
            self.eigenspace.partial_fit(np.array(admitted))
        self._count = count
        return self.eigenspace

    def reconstruct(self, index: int) -> Image:
        """Call it with rising indices."""
        image = self._captures[index].image
        return self.advance(index).reconstruct(image.ravel()).reshape(image.shape)


def display_scale(run: Run) -> Callable[[Image], Image]:
    """Maps the run's working images into [0, 1], where those of float pictures need not lie."""
    if not run.float_pictures:
        return lambda image: image
    low = min(capture.image.min() for capture in run.captures)
    high = max(capture.image.max() for capture in run.captures)
    return lambda image: (image - low) / (high - low or np.float32(1))


def replay_block(run: Run, reconstructor: Reconstructor) -> Replay:
    shown, frames, tilts = display_scale(run), [], len(run.elevations) > 1
    for index in range(0, len(run.captures), -(-len(run.captures) // _MOST_FRAMES)):
        pictures = [image := shown(run.captures[index].image)]
        if run.features is None:
            rebuilt = shown(reconstructor.reconstruct(index))
            pictures += [rebuilt, LEFTOVER_GAIN * abs(image - rebuilt)]
        frames.append(_frame(run, index, pictures, tilts))
    panels = ["View", "Reconstruction", f"Left over, {LEFTOVER_GAIN} times as bright"]
    return Replay(frames, panels[: len(pictures)])


def _frame(run: Run, index: int, pictures: list[Image], tilts: bool) -> dict[str, Any]:
    capture = run.captures[index]
    side = "above" if capture.residual > run.threshold else "within"
    height = f" and elevation {capture.elevation:.3g}°" if tilts else ""
    story = (
        f"Capture {index + 1} of {len(run.captures)}, at {capture.angle:.4g}°{height}. "
        f"{capture.reason}\nThe residual is {capture.residual:.3g}, {side} the threshold of "
        f"{run.threshold:.4g}." + (" A salient view." if capture.salient else "")
    )
    return {
        "angle": capture.angle,
        "salient": capture.salient,
        "story": story,
        "pictures": [picture_uri(shrink(picture, _SIDE)) for picture in pictures],
    }
