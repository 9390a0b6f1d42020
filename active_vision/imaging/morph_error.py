"""How wrong the morphs across a gap are, judged without a picture from inside it.

The worst errors come where one surface takes over the outline from another. The outline then
changes speed inside the gap, which its two pictures cannot show. But the outline enters and leaves
at the speeds of the neighbouring gaps, and those then disagree with its own. A small network weighs
that and other clues, for each part of the picture. scripts/morphing/fit_judge.py fits it.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from active_vision.imaging.flow import Flow
from active_vision.imaging.morphing import SIDE, Correspondence, blend, fetch, run_network, soften
from active_vision.imaging.pictures import Image, shrink

_CELLS = 32  # along each side of a clue
_FLOOR = 1e-4  # of the pictures' contrast, so that equal pictures have a level too


class MorphError(NamedTuple):
    """Both are root mean squares."""

    bound: float  # on the gap's worst view; it leaves more room where the clues are unclear
    midway: float  # that is expected there


class Evidence:
    """What one gap tells of its own morph. Brightness runs from 0 to 1, which is `span`.

    Attributes:
        level: A rough size of the error, and the unit in which the network is told everything.
    """

    def __init__(self, flows: Correspondence, first: Image, second: Image) -> None:
        low, high = min(first.min(), second.min()), max(first.max(), second.max())
        first, second = (np.float32((x - low) / (high - low or 1)) for x in (first, second))
        one, other, weight, doubt = flows.moved(first, second, 0.5)
        view, apart = blend(other, one, weight), one - other
        fine = view - soften(view)
        slopes = (cv2.Sobel(view, -1, *along, scale=1 / 8) for along in ((1, 0), (0, 1)))
        signs = apart, blend(fine, 0, np.sqrt(doubt)), soften(apart), fine, first - second, *slopes
        self._sizes = np.dstack([cell_sizes(sign) for sign in signs])
        self._flows, self._view, self.span = flows, shrink(view, SIDE), float(high - low)
        self._pixels = max(first.shape[:2])
        self._inward = [-_pull(f, -_pull(f, -f)) for f in flows.midway[:2]]  # from each picture
        self.level = max(float(np.sqrt(np.mean(self._sizes[..., :2] ** 2))), _FLOOR)

    def expected_error(self, before: Evidence | None, after: Evidence | None) -> MorphError:
        """With the evidence of the gaps on either side. An arc's end has only one."""
        squares = np.exp(run_network("judge", clues=self.clues(before, after))).mean((1, 2))
        bound, _, midway, _ = (self.span * self.level * np.sqrt(squares, dtype=float)).tolist()
        return MorphError(bound, midway)

    def clues(self, before: Evidence | None, after: Evidence | None) -> Image:
        """The network's input planes. Their factors only bring them near 1."""
        (back, on, weight, doubt), sides = self._flows.midway, ((before, -1), (after, 1))
        (early, *earlier), (late, *later) = (self._carried_on(*side) for side in sides)
        agreed = np.minimum(early, late).clip(0) + np.maximum(early, late).clip(None, 0)
        changes = map(cell_sizes, (early, late, agreed, soften(agreed), agreed.clip(0)))
        sizes = np.log1p(np.dstack([self._sizes, *changes]) / self.level)
        motion = _cells(5 * (on - back)), _cells(20 * (on + back))
        facts = np.log([self._flows.degrees / 20, self.level / 0.03, self._pixels / SIDE])
        planes = [sizes, *motion, _cells(doubt), _cells(abs(weight - 0.5)), *earlier, *later]
        return np.dstack([*planes, np.broadcast_to(facts, (_CELLS, _CELLS, 3))]).transpose(2, 0, 1)

    def _carried_on(self, other: Evidence | None, side: int) -> tuple[Any, ...]:
        """How the view midway would change if a neighbour's motion went on; and that motion."""
        if other is None:
            return 0 * self._view, np.zeros((_CELLS, _CELLS, 6)), np.full((_CELLS, _CELLS), -2)
        ours, theirs = self._flows.midway, other._flows.midway
        # From midway here to the picture that the two gaps share, and on to midway there.
        out = ours.back if side < 0 else ours.on
        way = out + _pull(other._inward[side < 0], out)
        ratio = self._flows.degrees / other._flows.degrees
        back, on = (ratio * _pull(flow, way) for flow in theirs[:2])
        # Each path is a parabola. These give the difference of their speeds at the shared picture.
        chords, bend = (on - back) - (ours.on - ours.back), on + back
        shift = side * chords / 2 - (bend + ours.on + ours.back)
        unsure = np.dstack([_cells(theirs.doubt), other._sizes[..., 0]])
        doubt, apart = _pull(unsure, _cells(way)).transpose(2, 0, 1)
        return (
            fetch(self._view, shift) - self._view,
            *(np.arcsinh(20 * _cells(flow)) for flow in (chords, bend)),
            doubt,
            np.log1p(apart / self.level),
            np.full((_CELLS, _CELLS), np.log(ratio).clip(-2, 2)),
        )


def cell_sizes(picture: Any) -> Image:
    """The root mean square in each cell."""
    return np.sqrt(np.atleast_3d(_cells(picture * picture)).mean(2))


def _cells(planes: Any) -> Image:
    return np.asarray(cv2.resize(planes, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA))


def _pull(planes: Any, flow: Flow) -> Flow:
    return fetch(planes, flow, cv2.INTER_LINEAR)
