"""The default predictor, for arcs, rings and the sphere."""

from typing import NamedTuple

from active_vision.exploration.predictors.prediction import Prediction, Seen
from active_vision.exploration.predictors.ring import RingFit, predict_ring
from active_vision.exploration.predictors.surface import SurfaceFit, predict_surface
from active_vision.exploration.predictors.symmetry import predict_folded, symmetry_order
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Poses


class GaussianProcess(NamedTuple):
    """Each pixel is a Gaussian process over poses, scaled by how wrong it is about the captures.

    `kriging` states the process. Along a ring it is close to a random walk, of which
    only a gap's two ends tell anything. That has a closed form, which is four times as
    quick and no less accurate. scripts/fit_predictor.py fits the constants of both.
    """

    ring: RingFit = RingFit()
    surface: SurfaceFit = SurfaceFit()

    def __call__(self, scan: Scan, poses: Poses) -> Prediction:
        seen = Seen.of(scan)
        if scan.space.surface:
            return seen.for_all_captures(predict_surface(seen, poses, self.surface))
        if (order := symmetry_order(seen)) > 1:
            return predict_folded(seen, poses, scan.space, order, self.ring)
        return seen.for_all_captures(predict_ring(seen, poses, scan.space, self.ring))
