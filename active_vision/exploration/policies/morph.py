"""Capture where a morphed view is expected to be wrong, and let morphs stand for the rest."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.compact import smallest_basis
from active_vision.exploration.policies.refine import Refine
from active_vision.exploration.predictors import Morphing, MorphRecord
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import along_ring
from active_vision.exploration.spool import Spool
from active_vision.imaging.pictures import Image
from active_vision.subspace import Eigenspace

_MORPHS = 5  # in each gap, at most; more lower the residual very little
# A morph's error is known only roughly, so most of the threshold is kept in hand for it. The cut
# may leave this share of the threshold after 20 captures, and less with more gaps that could fail.
_CUT, _CAPTURES = 0.41, 20


class Morph(Refine):
    """It moves as `refine` does, by a predictor that allows for morphing."""

    predictor = Morphing()
    first_share = 0.75  # its errors are narrow peaks, which only a close first lap can find

    def salient(self, scan: Scan) -> range:
        return range(len(scan.captures))  # the morphs need them all

    def finish(self, scan: Scan, eigenspace: Eigenspace) -> Eigenspace:
        spool = Spool()  # the morphs are six times as many as the captures
        samples = [*scan.held, *(spool.put(view).ravel() for view in _morphed_views(scan))]
        share = _CUT * min(_CAPTURES * len(scan.space.rings) / len(scan.captures), 2) ** 0.5
        allowed = np.hypot(share * scan.threshold, scan.noise)
        return smallest_basis(samples, np.eye(len(samples)), np.zeros(len(samples)), allowed)


def _morphed_views(scan: Scan) -> Iterator[Image]:
    untried = scan.space.poses[scan.untried]
    for ring, turn in enumerate(MorphRecord.of(scan).turns):
        stops = along_ring(scan.space, ring, untried)[1].tolist() if turn.angles else []
        places = np.reshape([*map(turn.locate, stops)], (-1, 2))
        for gap in turn.gaps:
            shares = places[places[:, 0] == gap, 1]
            if len(shares) > _MORPHS:
                shares = np.linspace(0, 1, _MORPHS + 2)[1:-1]
            yield from (turn.view(gap, share) for share in shares.tolist())
