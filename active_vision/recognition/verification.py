"""Whether a picture shows a candidate, judged on the pixels where the candidate can be seen.

A discriminant discards the directions in which strangers differ, so the check reconstructs the
picture from the candidate's own views: patch by patch, and as histograms, which survive a wider
turn. A small network turns the errors into odds. `scripts/fit_recognition.py` fits it, and must
be run again after any change here or in `pose`.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from active_vision.imaging import features
from active_vision.imaging.features import COLOUR, LEVEL, PATTERN, grown, histograms, pixel_bins
from active_vision.imaging.pictures import Image, Mask, Picture
from active_vision.recognition.descriptor import closeness, fitted
from active_vision.recognition.pose import PoseCurve
from active_vision.recognition.views import GRID, Vector, Views, separation

Patches = tuple[Any, ...]  # a view's; which lie wholly on the object; and which on its outline

# What it costs a patch to move. A turn moves it sideways, and hardly up or down.
_PLACES = np.indices((GRID, GRID), np.float32).reshape(2, -1).T * np.array([0.09, 0.04], "f4")
_SPARSE = np.arange(GRID**2).reshape(GRID, GRID)[::2, 1::2].ravel()

curve_of = lru_cache(maxsize=256)(PoseCurve)


class Fit(NamedTuple):
    """One picture against one object."""

    evidence: Vector
    seen: Image  # the picture's thumbnail, moved to where the object was enrolled
    visible: Mask
    distances: Vector  # from the curve, at each whole degree
    error: Vector  # what the curve's own error can explain of them

    @property
    def odds(self) -> float:
        """The log odds that it is this object, and not a stranger."""
        network = fitted()
        hidden = np.tanh(self.evidence.astype("f4") @ network["inner"] + network["inner_bias"])
        return float(hidden @ network["outer"] + network["outer_bias"])


def verify(views: Views, frame: Picture, allowed: Mask | None = None) -> Fit:
    curve, seen = curve_of(views), features.thumbnail(frame)
    if any(shift := curve.shift(seen)):
        frame = features.shifted(frame, -2 * shift[0], -2 * shift[1])
        allowed = None if allowed is None else np.roll(allowed, np.negative(shift), (0, 1))
        seen = features.thumbnail(frame)
    view, gain, backdrop, region, visible = curve.sight(seen, allowed)
    distances, error = curve.distances(seen, visible)
    angle, area = distances.argmin(), curve.masks[view]
    turns = separation(views.angles, angle)
    turns[view] = -1
    near = np.argsort(turns, kind="stable")[:8].tolist()
    bins, tables = pixel_bins(frame, gain), np.array([_histograms_of(views, n) for n in near])
    own = [histograms(bins, part) for part in (region, region & grown(visible, 1))]
    sizes = [distances[angle], error[angle], error.mean(), np.median(distances)]
    context = [*np.log(np.divide(sizes, visible.sum() + 1) + 1e-4), np.log(gain), backdrop]
    context += [area.mean(), (visible & area).sum() / (area.sum() + 1)]
    gaps = np.clip([curve.remoteness[angle], curve.remoteness.max()], 10, 45)  # as in the fitting
    context += [*gaps, views.grey, views.framing.blurred]
    matches = _match_patches(frame, gain, visible, [_patches_of(views, n) for n in near[:3]])
    evidence = np.concatenate([matches, _residuals(np.array(own), tables), context])
    return Fit(evidence, seen, visible, distances, error)


def _match_patches(frame: Picture, gain: float, visible: Mask, views: list[Patches]) -> Vector:
    """Match each patch with the most similar one nearby (Boiman et al., 2008), both ways."""
    query, visible = np.hstack([features.patches(frame), _PLACES]), visible.ravel()[_SPARSE]
    query[:, 0] -= LEVEL * np.log(gain)
    model, core, rim = (part[_SPARSE] for part in views[0])
    on, contrast = core | rim, np.square(model[:, PATTERN]).sum(axis=1)
    groups = np.array([core, core * contrast, core & visible, rim], np.float32)
    in_picture = _agreement(model[on], query, groups[:, on])
    query, known = query[_SPARSE], np.vstack([each[c | r] for each, c, r in views])
    contrast, shown = np.square(query[:, PATTERN]).sum(axis=1), core & visible
    groups = np.array([shown, shown * contrast, core & ~visible, rim, ~on * contrast], np.float32)
    return np.concatenate([in_picture, _agreement(query, known, groups)])


def _agreement(sought: Image, among: Image, groups: Image) -> Vector:
    """For each weighted group of patches: its size, and the share that is found at each scale."""
    squares = np.square(sought - among[closeness(sought, among).argmax(axis=1)])
    whole, colour = squares.sum(axis=1), squares[:, COLOUR].sum(axis=1)
    ratios = [whole / 0.03, whole / 0.1, whole / 0.3, whole, colour / 0.003, colour / 0.02]
    ratios += [squares[:, PATTERN].sum(axis=1) / 0.2, squares[:, 0] / 0.002]
    totals = groups.sum(axis=1, keepdims=True) + 1
    return np.hstack([groups @ np.exp(-np.array(ratios)).T / totals, np.log(totals)]).ravel()


@lru_cache(maxsize=1024)
def _patches_of(views: Views, view: int) -> Patches:
    mask = curve_of(views).masks[view]
    core, rim = grown(mask, -1), grown(mask, 1) & ~grown(mask, -1)
    return np.hstack([features.patches(views.frames[view]), _PLACES]), core.ravel(), rim.ravel()


@lru_cache(maxsize=4096)
def _histograms_of(views: Views, view: int) -> Image:
    return histograms(pixel_bins(views.frames[view], 1), curve_of(views).masks[view])


def _residuals(queries: Image, tables: Image) -> Vector:
    """What the views' histograms leave of the picture's, and what they leave of each other."""
    rows = tables.swapaxes(0, 1)
    gram, along = rows @ rows.mT, rows @ queries.transpose(1, 2, 0)
    precision = np.linalg.inv(gram + 0.004 * np.eye(len(tables)))
    left, own = 1.004 - (precision @ along * along).sum(axis=1), 1 / precision.diagonal(0, 1, 2)
    nearest, farthest = 2.01 - 2 * along.max(axis=1), 2.01 - 2 * gram[:, 0].min(axis=1)
    return np.log(np.column_stack([left, nearest, own[:, 0], own.mean(axis=1), farthest])).ravel()
