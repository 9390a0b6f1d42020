"""Whether a picture shows a candidate, judged on the pixels where the candidate can be seen.

A discriminant discards the directions in which strangers differ, so the check reconstructs the
picture from the candidate's own views: as a whole, by its signature, and then in parts. Small
networks turn the errors into odds. `scripts/fit_recognition.py` fits them, and must be run again
after any change here, in `parts` or in `pose`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from active_vision.imaging import features
from active_vision.imaging.pictures import Image, Mask, Picture
from active_vision.imaging.signature import PARTS, signature
from active_vision.recognition.descriptor import fitted
from active_vision.recognition.parts import match_parts
from active_vision.recognition.pose import PoseCurve
from active_vision.recognition.views import REACH, Vector, Views, separation

MOST_ODDS = 9.0  # the log odds that one look can give: the fitting set is too small to show more

curve_of = lru_cache(maxsize=256)(PoseCurve)


@dataclass
class Fit:
    """One picture against one object."""

    whole: Vector  # the evidence of its signature
    parts: Callable[[], Vector]  # gathers the rest, which costs more than all else
    wary: bool  # its parts prove too little, so the signature must fit, cover or none
    seen: Image  # the picture's thumbnail, moved to where the object was enrolled
    visible: Mask
    distances: Vector  # from the curve, at each whole degree
    error: Vector  # what the curve's own error can explain of them

    @cached_property
    def odds(self) -> float:
        """The log odds that it is this object, and not a stranger."""
        if (whole := judged("whole", self.whole)) > 3.5:
            return MOST_ODDS  # so most clean pictures need no more
        evidence = self.parts()
        parts, covered = judged("parts", evidence), judged("covered", evidence)
        total = parts + 2 * whole - 2 if self.wary else combined(whole, parts, covered)
        return float(fitted()["calibration"] * total)


def judged(question: str, evidence: Vector) -> Any:
    """The log odds that the network for a question gives."""
    inner, outer = fitted()[f"{question}_inner"], fitted()[f"{question}_outer"]
    return np.tanh(evidence.astype("f4") @ inner[1:] + inner[0]) @ outer[1:] + outer[0]


def combined(whole: Any, parts: Any, covered: Any) -> Any:
    """The signature counts by the chance that nothing covers the picture. Under a cover, less is
    asked of the parts. The weights were chosen on the real tuning objects."""
    clear = 1 / (1 + np.exp(covered))
    return parts + clear * 2 * np.maximum(whole, -3) + (1 - clear)


def verify(
    views: Views, taken: Picture, allowed: Mask | None = None, restored: Picture | None = None
) -> Fit:
    """Check a frame. It may also be given `restored`, with the enrolled backdrop put back."""
    frame = taken if restored is None else restored
    errors, frame = _signature_errors(signature(frame), views), views.framing.kept(frame)
    curve, seen = curve_of(views), features.thumbnail(frame)
    if any(shift := curve.shift(seen)):
        frame = features.shifted(frame, -2 * shift[0], -2 * shift[1])
        allowed = None if allowed is None else np.roll(allowed, (-shift[0], -shift[1]), (0, 1))
        seen = features.thumbnail(frame)
    view, gain, backdrop, visible = curve.sight(seen, allowed)
    distances, error = curve.distances(seen, visible)
    angle, area = distances.argmin(), curve.masks[view]
    gaps = np.clip([curve.remoteness[angle], curve.remoteness.max()], 10, 45)  # as in the fitting

    def parts() -> Vector:
        sizes = [distances[angle], error[angle], error.mean(), np.median(distances)]
        context = [*np.log(np.divide(sizes, visible.sum() + 1) + 1e-4), np.log(gain), backdrop]
        context += [area.mean(), (visible & area).sum() / (area.sum() + 1)]
        context += [views.grey, views.framing.blurred, *gaps]
        elsewhere = restored is not None or backdrop < 0.5
        return np.append(match_parts(views, view, views.framing.kept(taken), elsewhere), context)

    # A mask that comes from one or two views may hold the table too, and that matches any stranger.
    wary = views.framing.blurred or len(views.angles) < 3
    return Fit(
        np.hstack([errors, views.clutter, gaps]), parts, wary, seen, visible, distances, error
    )


def _signature_errors(sought: Image, views: Views) -> Vector:
    """For colour and texture: the distance to the best blend of the views and to the nearest, how
    fast they change there, and their variety, since many objects share one plain colour.

    The blend is locality-constrained linear coding (Wang et al., 2010).
    """
    (rows, changes), found = _signatures_of(views), []
    near = np.argsort(rows @ -sought)[:48]
    for part, change in zip(PARTS, changes[:, near], strict=True):
        offsets = rows[near, part] - sought[part]
        gram = offsets @ offsets.T + 1e-4
        weights = np.linalg.solve(gram + np.diag(0.03 * gram.diagonal()), np.ones(len(near)))
        found += [1 / weights.sum(), gram.diagonal().min(), np.average(change, 0, weights.clip(0))]
        found.append(sought[part].sum() + 0.1)
    return np.log(np.array(found))


@lru_cache(maxsize=256)
def _signatures_of(views: Views) -> tuple[Image, Vector]:
    """With each one's squared distances, by part, to the two views next to its own."""
    rows = np.square(views.signatures / np.float32(255))
    turns = separation(views.angles[views.owners, None], views.angles)
    turns[turns < 15] = np.inf  # nearer views say nothing of how much an object changes
    own = rows[np.unique(views.owners, return_index=True)[1]]
    squares = np.square(rows[:, None] - own[np.argsort(turns, kind="stable")[:, :2]])
    changes, turns = np.array([squares[..., p].sum(axis=2) for p in PARTS]), np.sort(turns)[:, :2]
    # Distant views understate what lies between them. With none, a usual change is assumed.
    changes = np.where(turns < np.inf, changes * np.clip(turns / REACH, 1, 2), [[[0.02]], [[0.16]]])
    return rows, changes.mean(axis=2) + np.array([[0.004], [0.04]])
