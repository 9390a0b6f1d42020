"""A run, capture by capture: the view, its reconstruction, and what was left over."""

from typing import Any

from active_vision.exploration import Run
from active_vision.imaging.pictures import Image, shrink
from active_vision.report.page import Replay, picture_uri
from active_vision.subspace import Eigenspace

_LEFTOVER_GAIN = 3
_SIDE = 192
_MOST_FRAMES = 400


def replay_block(run: Run) -> Replay:
    """Grow the eigenspace again, to show each view against it as it stood at the time."""
    in_pixels = run.features is None
    stride = -(-len(run.captures) // _MOST_FRAMES)
    space = Eigenspace()
    frames = []
    for index, capture in enumerate(run.captures):
        if index % stride == 0:
            pictures = [image := capture.image]
            if in_pixels:
                rebuilt = space.reconstruct(image.ravel()).reshape(image.shape)
                pictures += [rebuilt, _LEFTOVER_GAIN * abs(image - rebuilt)]
            frames.append(_frame(run, index, pictures))
        if capture.admitted and in_pixels:
            space.partial_fit(capture.image.ravel())
    panels = ["View", "Reconstruction", f"Left over, {_LEFTOVER_GAIN} times as bright"]
    return Replay(frames, panels if in_pixels else panels[:1])


def _frame(run: Run, index: int, pictures: list[Image]) -> dict[str, Any]:
    capture = run.captures[index]
    side = "above" if capture.residual > run.threshold else "within"
    story = (
        f"Capture {index + 1} of {len(run.captures)}, at {capture.angle:.4g}°: the residual is "
        f"{capture.residual:.3g}, {side} the threshold of {run.threshold:g}."
        + (" A salient view." if capture.salient else "")
    )
    for following in run.captures[index + 1 : index + 2]:
        story += f"\nNext, a step of {(following.angle - capture.angle) % 360:.4g}°. "
        story += following.reason
    return {
        "angle": capture.angle,
        "salient": capture.salient,
        "story": story,
        "pictures": [picture_uri(shrink(picture, _SIDE)) for picture in pictures],
    }
