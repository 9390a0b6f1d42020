"""Predicting what is left of a view once the views morphed from the captures explain it too.

With the constants of `Morphing`, the residual midway across a gap is at most

    scale * L * (U / L)^unexplained * R^roughness * H^hardness * S^swerve * exp(swell * B)
          * max(E / 1.3, 1)

L: what `ring` predicts from the captures alone.
U: the difference between the gap's two ends that flow does not explain. It is large where surfaces
    appear and vanish.
R: the ring's geometric mean of U / L, over this gap's; at least 1. One gap may look easy by chance.
H: the U that the ring's other gaps lead one to expect, over U; at least 1. Flow can match the
    wrong stripe.
S: how unsteady the motion is, mostly round the whole ring and partly at this gap's two ends.
B: as in `ring`. Flow easily joins the two ends of such a gap, and misses what lies between.
E: how wrong the morphs have proved. Each new capture is compared with the morph that stood in its
    place, and E is the geometric mean of those errors, each over the U of its gap. It is
    below 1.3 for 19 tuning runs in 20, and tells nothing there that the other terms do not.
"""

from functools import cache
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

_WIDEST_LESSON = 60  # degrees; across a wider gap flow fails, whatever the object
_GROWTH = 0.7  # U grows about as this power of a gap's width
_STEADIEST = np.log(0.1)  # motion is never trusted further than this swerve says
_OWN = 0.25  # the share of a gap's own swerve in S, as a mean square
_USUAL_ERROR = np.log(1.3)
_DOUBT = 2  # the mean of the errors starts from this many that were as expected


class Morphing(NamedTuple):
    """A predictor for rings and arcs. scripts/fit_morphing.py fits its constants."""

    scale: float = 1.81
    unexplained: float = 0.72
    roughness: float = 0.52
    hardness: float = 0.42
    swerve: float = 0.72
    swell: float = 0.13
    typical: float = 0.79

    def __call__(self, scan: Scan, poses: Poses) -> Prediction:
        linear = GaussianProcess()(scan, poses)
        residuals = linear.residuals.copy()  # morphed views can only add to what is explained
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
        return np.asarray(self.scale * np.exp(terms @ (1, *self[1:-1], 1)))


class MorphRecord:
    """The morphs of a scan so far, and how wrong they proved.

    Attributes:
        turns: One for each ring. Their angles are counted from the ring's first stop.
    """

    def __init__(self, scan: Scan) -> None:
        captures, self._count = scan.captures, 0
        self.turns = [Turn(lambda n: captures[n].image, scan.whole_turn) for _ in scan.space.rings]
        self._errors: list[float] = []
        self._swerve = cache(lambda flows, neighbour: flows.swerve(neighbour))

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
        linear = predict_ring(seen, np.array(middles), scan.space, RingFit()).residuals
        measured = [
            (
                _above_noise(turn.flows(gap).unexplained, scan.noise),
                np.mean([self._swerve(turn.flows(gap), n) for n in turn.neighbours(gap)] or 1),
                turn.width(gap) ** _GROWTH,
            )
            for gap in turn.gaps
        ]
        table = np.vstack([linear, np.array(measured).T])
        linear, unexplained, swerve, growth = np.log(table + TINY)
        swerve, rate = swerve.clip(_STEADIEST, 0), unexplained - growth
        swerve = np.log(_OWN * np.exp(2 * swerve) + (1 - _OWN) * np.exp(2 * swerve.mean())) / 2
        hardness = (rate.mean() - rate).clip(0, 1)
        surprise = max(sum(self._errors) / (len(self._errors) + _DOUBT) - _USUAL_ERROR, 0)
        rough, widths = unexplained - linear, np.diff(turn.angles, append=turn.angles[0] + 360)
        swelling = swell(seen, seen.rows.searchsorted(turn.numbers), widths)[: len(rough)]
        terms = linear, rough, (rough.mean() - rough).clip(0), hardness, swerve, swelling, surprise
        return np.column_stack(np.broadcast_arrays(*terms))

    def _learn(self, turn: Turn, angle: float, image: Image, noise: float) -> None:
        gap, share = turn.locate(angle) if turn.angles else (0, 0)
        if share and gap in turn.gaps and turn.width(gap) <= _WIDEST_LESSON:
            error = cv2.norm(turn.view(gap, share), image) / image.size**0.5
            expected = _above_noise(turn.flows(gap).unexplained, noise) * bridge(share)
            ratio = (_above_noise(error, noise) + TINY) / (expected + TINY)
            self._errors.append(np.log(np.clip(ratio, 0.25, 4)))


def _above_noise(difference: float, noise: float) -> float:
    return float(np.sqrt(max(difference**2 - NOISE_SHARE * noise**2, noise**2 / 4)))
