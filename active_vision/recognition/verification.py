"""Whether a picture shows a candidate, judged on the pixels where the candidate can be seen.

A discriminant discards the directions in which strangers differ, so the check reconstructs the
picture from the candidate's own views: as a whole, by its signature, and in parts, patch by patch
and as histograms of the visible pixels. Small networks turn the errors into odds.
`scripts/fit_recognition.py` fits them, and must be run again after any change here or in `pose`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from active_vision.imaging import features
from active_vision.imaging.features import COLOUR, LEVEL, PATTERN, grown, histograms, pixel_bins
from active_vision.imaging.pictures import Image, Mask, Picture
from active_vision.imaging.signature import PARTS, signature
from active_vision.recognition.descriptor import fitted, nearest
from active_vision.recognition.pose import PoseCurve
from active_vision.recognition.views import GRID, REACH, Vector, Views, separation

Patches = tuple[Any, ...]  # a view's; which lie wholly on the object; and which on its outline

MOST_ODDS = 9.0  # the log odds that one look can give: the fitting set is too small to show more

# What it costs a patch to move. A turn moves it sideways, and hardly up or down.
_PLACES = np.indices((GRID, GRID), np.float32).reshape(2, -1).T * np.array([0.09, 0.04], "f4")
_SPARSE = np.arange(GRID**2).reshape(GRID, GRID)[::2, 1::2].ravel()

curve_of = lru_cache(maxsize=256)(PoseCurve)


@dataclass
class Fit:
    """One picture against one object."""

    whole: Vector  # the evidence of its signature
    parts: Callable[[], Vector]  # gathers the rest, which costs as much again
    blurred: bool  # the object comes from a gallery of format 1
    seen: Image  # the picture's thumbnail, moved to where the object was enrolled
    visible: Mask
    distances: Vector  # from the curve, at each whole degree
    error: Vector  # what the curve's own error can explain of them

    @cached_property
    def odds(self) -> float:
        """The log odds that it is this object, and not a stranger."""
        if 2 * (whole := judged("whole", self.whole)) > MOST_ODDS:
            return MOST_ODDS  # so most clean pictures need no more
        both = np.append(self.whole, self.parts())
        parts, covered = judged("parts", both), judged("covered", both)
        # Blurred parts prove too little, so there the signature must always fit, and clearly.
        total = parts + 2 * whole - 1 if self.blurred else combined(whole, parts, covered, both)
        return float(fitted()["calibration"] * total)


def judged(question: str, evidence: Vector) -> Any:
    """The log odds that the network for a question gives."""
    inner, outer = fitted()[f"{question}_inner"], fitted()[f"{question}_outer"]
    return np.tanh(evidence.astype("f4") @ inner[1:] + inner[0]) @ outer[1:] + outer[0]


def combined(whole: Any, parts: Any, covered: Any, evidence: Vector) -> Any:
    """A signature that does not fit counts against a name, unless something covers the picture.

    Before the enrolled backdrop that excuse is worth less, since a look-alike's own marks pass for
    a cover. The weights were chosen on the real tuning objects.
    """
    backdrop = evidence[..., -5]  # the share of it that is still there
    return parts + np.logaddexp(2 * whole, -np.logaddexp(0, -covered).clip(0, 4) - 2 * backdrop)


def verify(views: Views, frame: Picture, allowed: Mask | None = None) -> Fit:
    errors, frame = _signature_errors(signature(frame), views), views.framing.kept(frame)
    curve, seen = curve_of(views), features.thumbnail(frame)
    if any(shift := curve.shift(seen)):
        frame = features.shifted(frame, -2 * shift[0], -2 * shift[1])
        allowed = None if allowed is None else np.roll(allowed, np.negative(shift), (0, 1))
        seen = features.thumbnail(frame)
    view, gain, backdrop, region, visible = curve.sight(seen, allowed)
    distances, error = curve.distances(seen, visible)
    angle, area = distances.argmin(), curve.masks[view]
    gaps = np.clip([curve.remoteness[angle], curve.remoteness.max()], 10, 45)  # as in the fitting

    def parts() -> Vector:
        turns = separation(views.angles, angle)
        turns[view] = -1
        near = np.argsort(turns, kind="stable")[:8].tolist()
        bins, tables = pixel_bins(frame, gain), np.array([_histograms_of(views, n) for n in near])
        own = [histograms(bins, part) for part in (region, region & grown(visible, 1))]
        sizes = [distances[angle], error[angle], error.mean(), np.median(distances)]
        context = [*np.log(np.divide(sizes, visible.sum() + 1) + 1e-4), np.log(gain), backdrop]
        context += [area.mean(), (visible & area).sum() / (area.sum() + 1)]
        context += [views.grey, views.framing.blurred]
        matches = _match_patches(frame, gain, visible, [_patches_of(views, n) for n in near[:3]])
        return np.concatenate([matches, _residuals(np.array(own), tables), context])

    whole = np.hstack([errors, views.clutter, gaps])
    return Fit(whole, parts, views.framing.blurred, seen, visible, distances, error)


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
    return np.log(found)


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
    squares = np.square(sought - among[nearest(sought, among)])
    whole, colour = squares.sum(axis=1), squares[:, COLOUR].sum(axis=1)
    ratios = [whole / 0.03, whole / 0.1, whole / 0.3, whole, colour / 0.003, colour / 0.02]
    ratios += [squares[:, PATTERN].sum(axis=1) / 0.2, squares[:, 0] / 0.002]
    totals = groups.sum(axis=1, keepdims=True) + 1
    return np.hstack([groups @ np.exp(-np.array(ratios)).T / totals, np.log(totals)]).ravel()


@lru_cache(maxsize=1024)
def _patches_of(views: Views, view: int) -> Patches:
    mask = curve_of(views).masks[view]
    core, rim = grown(mask, -1), grown(mask, 1) & ~grown(mask, -1)
    rim[0, 0] |= not mask.any()  # an object too thin to leave a pixel still needs a patch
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
    closest, farthest = 2.01 - 2 * along.max(axis=1), 2.01 - 2 * gram[:, 0].min(axis=1)
    return np.log(np.column_stack([left, closest, own[:, 0], own.mean(axis=1), farthest])).ravel()
