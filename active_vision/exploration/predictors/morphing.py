"""Predicting what is left of a view once the views morphed from the captures explain it too.

With the constants of `Morphing`, the residual midway across a gap is at most

    scale * L * (U / L)^own * R^ring * exp(swell * B)

L: what `ring` predicts from the captures alone.
U: a bound on the error of the gap's morphs, which is large where surfaces appear and vanish.
    Each new capture is compared with the morph that stood in its place. U is corrected by the
    geometric mean of those errors, each over what was expected of it.
R: the ring's geometric mean of U / L, since one gap may look easy by chance.
B: as in `ring`. The two ends of such a gap join easily, and what lies between them is missed.
"""

from typing import NamedTuple

import cv2
import numpy as np

from active_vision.exploration.predictors.prediction import NOISE_SHARE, TINY, Prediction, Seen
from active_vision.exploration.predictors.process import GaussianProcess
from active_vision.exploration.predictors.ring import RingFit, bridge, predict_ring, swell
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import along_ring
from active_vision.exploration.turn import Turn
from active_vision.geometry.pose import Poses, Vector
from active_vision.imaging.pictures import Image

_WIDEST_LESSON = 60  # degrees; across a wider gap a morph fails, whatever the object
_ROOM_TO_CUT = 1.1  # where morphs explain nothing more, cutting the basis still costs this
_PRIOR_LESSONS = 4  # the mean of the errors starts from this many that were as expected


class Morphing(NamedTuple):
    """A predictor for rings and arcs. scripts/fit_morphing.py fits its constants."""

    scale: float = 0.92
    own: float = 0.66
    ring: float = 0.11
    swell: float = 0.37
    typical: float = 0.87

    def __call__(self, scan: Scan, poses: Poses) -> Prediction:
        linear = GaussianProcess()(scan, poses)
        residuals = _ROOM_TO_CUT * linear.residuals  # morphs can only add to what is explained
        for ring, turn in enumerate((record := MorphRecord.of(scan)).turns):
            if len(turn.angles) < 2:
                continue
            midway = self.bound(record.terms(scan, ring))
            midway = np.append(midway, np.inf)  # beyond the ends of an arc
            rows, turned = along_ring(scan.space, ring, poses)
            for row, (gap, share) in zip(rows, map(turn.locate, turned.tolist()), strict=True):
                residuals[row] = share and min(residuals[row], midway[gap] * bridge(share))
        return linear._replace(residuals=residuals, typical=self.typical)

    def bound(self, terms: Vector) -> Vector:
        """The module's formula, for each row of `MorphRecord.terms`."""
        return np.asarray(self.scale * np.exp(terms @ (1, *self[1:-1])))


class MorphRecord:
    """The morphs of a scan so far, and how wrong they proved.

    Attributes:
        turns: One for each ring. Their angles are counted from the ring's first stop.
    """

    def __init__(self, scan: Scan) -> None:
        captures, self._count = scan.captures, 0
        self.turns = [Turn(lambda n: captures[n].image, scan.whole_turn) for _ in scan.space.rings]
        self._errors: list[float] = []

    @classmethod
    def of(cls, scan: Scan) -> MorphRecord:
        """The scan's own record, brought up to date."""
        if len((record := scan.workings.get(cls) or cls(scan)).turns) < len(scan.space.rings):
            record = cls(scan)  # a policy has visited a new ring
        scan.workings[cls] = record
        for number in range(record._count, len(scan.captures)):
            record._count += 1
            for ring, turn in enumerate(record.turns):
                for angle in along_ring(scan.space, ring, scan.poses[[number]])[1].tolist():
                    record._learn(turn, angle, scan.captures[number].image, scan.noise)
                    turn.add(angle, number)
        return record

    def terms(self, scan: Scan, ring: int) -> Vector:
        """For each gap of a ring, the logarithm of each of the module's factors, in order."""
        turn, (origin, _) = self.turns[ring], scan.space.poses[0]
        middles = [
            (origin + turn.angles[gap] + turn.width(gap) / 2, scan.elevations[ring])
            for gap in turn.gaps
        ]
        seen = Seen.of(scan)
        linear = np.log(
            predict_ring(seen, np.array(middles), scan.space, RingFit()).residuals + TINY
        )
        expected = [_less_noise(turn.expected_error(gap).bound, scan.noise) for gap in turn.gaps]
        own = np.log(expected) + self.surprise - linear
        widths = np.diff(turn.angles, append=turn.angles[0] + 360)
        swelling = swell(seen, seen.rows.searchsorted(turn.numbers), widths)[: len(own)]
        return np.column_stack(np.broadcast_arrays(linear, own, own.mean(), swelling))

    @property
    def surprise(self) -> float:
        """The logarithm of how much worse than expected the morphs have proved."""
        return sum(self._errors) / (len(self._errors) + _PRIOR_LESSONS)

    def _learn(self, turn: Turn, angle: float, image: Image, noise: float) -> None:
        gap, share = turn.locate(angle) if turn.angles else (0, 0)
        if share and gap in turn.gaps and turn.width(gap) <= _WIDEST_LESSON:
            error = cv2.norm(turn.view(gap, share), image) / np.sqrt(image.size)
            expected = _less_noise(turn.expected_error(gap).midway, noise) * bridge(share)
            ratio = _less_noise(error, noise) / expected
            self._errors.append(np.log(np.clip(ratio, 0.5, 8)))


def _less_noise(error: float, noise: float) -> float:
    return float(np.sqrt(max(error**2 - NOISE_SHARE * noise**2, noise**2 / 4, TINY**2)))
