"""How well two views join, and so whether a series of them is one even turn.

Views are thumbnails. The two limits on a step were set on the odd-numbered objects of COIL-20
and COIL-100; `python -m scripts.benchmark_joins` prints the figures behind them.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.defects import runs, sharpness
from active_vision.imaging.exposure import match_gain
from active_vision.imaging.flow import dense_flow, warp
from active_vision.imaging.pictures import Image, Mask, shrink

type Separation = NDArray[np.float64]  # a mismatch and a length

# A step as a multiple of the steps beside it. Under one real step in a hundred is above LONG_STEP,
# which is enough to doubt the one step that closes a turn. No real step is above JUMP.
LONG_STEP, JUMP = 1.5, 2.5

_FLOOR = np.array([0.5 / 255, 0.05])  # half a grey level, and the least shift that flow resolves
_FOREIGN, _COVERED = 0.08, 0.01  # by choice: 20 grey levels, over a hundredth of the picture
_TINY = 16  # pixels along a side: too few to show blur or fine texture


def separation(first: Image, second: Image) -> Separation:
    """The mismatch that flow leaves between two views, and the length of that flow in pixels."""
    squares = []
    for here, there in ((first, second), (second, first)):
        flow = dense_flow(here, there)
        left = here - match_gain(warp(there, flow), here)
        edges = np.atleast_3d(cv2.Laplacian(here, -1) ** 2).sum(axis=2) + 1e-12
        length = np.average((flow**2).sum(axis=2), weights=edges)  # only edges show their motion
        squares.append([np.mean(left**2), length])
    means: Separation = np.mean(squares, axis=0)
    return np.hypot(means**0.5, _FLOOR)


def _ratio(step: Separation, others: Sequence[Separation]) -> float:
    """How many times worse a step joins than the worst of the others.

    The mismatch decides. A longer flow adds a little, which shows a camera that has moved.
    """
    mismatch, length = step / np.max(others, axis=0)
    return float(mismatch * np.cbrt(max(length, 1)))


def step_ratio(before: Sequence[Image], after: Sequence[Image]) -> float:
    """The step from one stretch of views to the next, as a multiple of the steps beside it.

    Two steps on each side count, since a lamp's flicker spoils some steps and spares others.
    """
    start, end = before[-1], after[0]
    if not 1 / 2 < sharpness(start) / sharpness(end) < 2:
        return 1.0  # a change of focus says nothing about the angle
    beside = [separation(*pair) for side in (before[-3:], after[:3]) for pair in pairwise(side)]
    return _ratio(separation(start, end), beside)


def is_repeat(view: Image, other: Image, neighbour: Image) -> bool:
    """Whether `other` is `view` again: it is far nearer than the neighbour of `view` is."""
    if cv2.norm(view, other) > cv2.norm(view, neighbour) / 2:
        return False
    return bool((separation(view, other) / separation(view, neighbour) < [0.75, 0.5]).all())


def long_steps(views: Sequence[Image]) -> dict[int, float]:
    """The ratio of each long step, by the view that it leaves. The two end steps are not judged."""
    if len(views) < 4:
        return {}
    # Flow takes milliseconds, so it is spent only on steps that stand out in tiny copies.
    tiny = np.array([shrink(view, _TINY).ravel() for view in views])
    plain = np.pad(np.linalg.norm(np.diff(tiny, axis=0), axis=1), 2)
    beside = np.max([np.roll(plain, shift) for shift in (-2, -1, 1, 2)], axis=0)
    rise = (plain / (beside + _FLOOR[0]))[3:-3]
    steps = np.union1d(np.flatnonzero(rise > LONG_STEP**0.5), np.argsort(rise)[-2:]) + 1
    ratios = {int(step): step_ratio(views[: step + 1], views[step + 1 :]) for step in steps}
    return {step: ratio for step, ratio in ratios.items() if ratio > LONG_STEP}


def obstructed(views: Sequence[Image]) -> Mask:
    """The views in which something has come in over the backdrop, far faster than the table."""

    def step(start: int, stride: int) -> Separation:
        return separation(views[max(start, 0)], views[min(start + stride, len(views) - 1)])

    tiny = np.array([np.atleast_3d(shrink(view, _TINY)) for view in views])
    change = np.abs(tiny - np.median(tiny, axis=0)).max(axis=3)
    usual = np.quantile(change, 0.75, axis=0)
    foreign = change > _FOREIGN + 2 * usual
    backdrop = np.zeros(usual.shape, bool)  # the sides of the picture that the object keeps off
    for side in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        backdrop[side] |= usual[side].max() < _FOREIGN
    covered, at_edge = foreign.mean(axis=(1, 2)), foreign[:, backdrop].any(axis=1)
    suspect, found = covered > np.median(covered), np.zeros(len(views), bool)
    for first, last in runs(suspect):
        stride = 1 + (last - first) // 8
        # Its way in and its way out: the view at each end of the stretch, and the two steps there.
        ends = {first: (first - 1, first - 1 + stride)} if first > 0 else {}
        if last < len(views) - 1:
            ends[last] = last + 1 - stride, last + 1 - 2 * stride
        if covered[first : last + 1].max() < _COVERED or not at_edge[list(ends)].all():
            continue
        # A tail may sweep the edge too, but it moves about as fast in the rest of the turn.
        others = {first - 1 - stride, last + 1, *range(0, len(views), 1 + len(views) // 8)}
        others &= set(range(len(views) - stride))
        calm = [step(i, stride) for i in others if not suspect[i : i + stride + 1].any()]
        found[first : last + 1] = bool(calm) and all(
            any(_ratio(step(i, stride), calm) > JUMP for i in end) for end in ends.values()
        )
    # The one feature of a plain object is in view for about half of the time. A hand is not.
    return found if found.mean() < 1 / 4 else np.zeros_like(found)
