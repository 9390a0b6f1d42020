"""Capture where a morphed view is expected to be wrong, and let morphs stand for the rest."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.compact import smallest_basis
from active_vision.exploration.policies.refine import Refine
from active_vision.exploration.predictors import NOISE_SHARE, Morphing, MorphRecord
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import along_ring
from active_vision.geometry import Pose
from active_vision.geometry.pose import Poses, Vector
from active_vision.imaging.pictures import Image
from active_vision.subspace import Eigenspace

_MORPHS = 7  # in each gap, at most; more lower the residual very little
# Where motion turns sharply inside a gap, points stray twice as far as a parabola takes them, or
# more. One view that is bent so lets the eigenspace reach that far.
_OVERBENT = 2.5
# A morph's error is known only roughly, and most of the threshold is kept in hand for it. So the
# cut aims at this share of the threshold, and counts this share of the error's bound against that.
_CUT, _COUNTED = 0.46, 0.3


class Morph(Refine):
    """It moves as `refine` does, by a predictor that allows for morphing."""

    predictor = Morphing()

    def salient(self, scan: Scan) -> range:
        return range(len(scan.captures))  # the morphs need them all

    def finish(self, scan: Scan, eigenspace: Eigenspace) -> Eigenspace:
        poses, samples = self.views(scan)
        new = (_COUNTED * self.predictor(scan, poses).residuals) ** 2 + NOISE_SHARE * scan.noise**2
        return smallest_basis(samples, np.eye(len(samples)), new, _CUT * scan.threshold)

    def views(self, scan: Scan) -> tuple[Poses, Vector]:
        """The poses and the pixels of the captures, and of some morphed views in each gap."""
        views = [
            *((capture.pose, capture.image) for capture in scan.captures),
            *_morphed_views(scan),
        ]
        poses, images = zip(*views, strict=True)
        return np.array(poses), np.array(images, np.float64).reshape(len(images), -1)


def _morphed_views(scan: Scan) -> Iterator[tuple[Pose, Image]]:
    origin, untried = scan.space.poses[0, 0], scan.space.poses[scan.untried]
    for ring, turn in enumerate(MorphRecord.of(scan).turns):
        stops = along_ring(scan.space, ring, untried)[1].tolist() if turn.angles else []
        places = np.reshape([*map(turn.locate, stops)], (-1, 2))
        for gap in turn.gaps:
            shares = places[places[:, 0] == gap, 1]
            if len(shares) > _MORPHS:
                shares = np.linspace(0, 1, _MORPHS + 2)[1:-1]
            wanted = [(share, 1.0) for share in shares.tolist()]
            for share, bending in wanted and [*wanted, (0.5, _OVERBENT)]:
                angle = origin + turn.angles[gap] + share * turn.width(gap)
                yield Pose(angle, scan.elevations[ring]), turn.view(gap, share, bending)
