"""Predicting in closed form along a ring.

As an object turns, its views trace a curve. Were that curve a random walk, the view midway between
two captures would have a residual of half their distance, the chord. Real curves are smoother or
rougher than that, and the captures round a gap tell which. With the constants of `RingFit`:

    residual = scale * chord * D^detour * N^novelty * L^lull
               * exp(width * W / 360 - straightness * S - coupling * C + swell * B)

W: the gap's width in degrees.
D: the longer leg of the best way across the gap by another capture, over the chord. It is below 1
    where a view from elsewhere on the turn falls inside this gap.
N: the residual of the gap's two ends against the ring's other captures, over what a random walk
    would leave. It has a floor, because both ends may look like other captures by chance.
L: the chord that the two neighbouring gaps lead one to expect, over the chord; at least 1. A
    pattern that has moved on by one stripe looks as if it had stood still.
S: the mean cosine of the angle through which the curve turns at the two ends.
C: the partial correlation of the two ends, given those others. It is near 0 for noise, 1/2
    for a random walk, and higher on a smooth curve.
B: how far the picture's brightness bends down across the gap, over the chord, from 0 to 1. If it
    rises into the gap from both sides, a glint or an end-on view lies inside, and the two ends may
    look alike although the view between them is like neither.

Off the middle, the residual falls away as that of a Brownian bridge does.
"""

from typing import Any, NamedTuple

import numpy as np

from active_vision.exploration.predictors.prediction import TINY, Prediction, Seen
from active_vision.exploration.spacing import along_ring
from active_vision.geometry import ViewSpace
from active_vision.geometry.pose import HAIR, Indices, Poses, Vector

_SHARING = 0.2  # how far a gap is credited with what other rings explain of its ends; set by hand
_CEILING = 0.8  # of a gap's width times the highest rate at which any capture is new


class RingFit(NamedTuple):
    scale: float = 0.572
    detour: float = 0.466
    novelty: float = 0.553
    floor: float = 0.297
    lull: float = 0.166
    width: float = 0.665
    straightness: float = 0.614
    coupling: float = 0.32
    swell: float = 0.166
    typical: float = 0.88


def predict_ring(seen: Seen, poses: Poses, space: ViewSpace, fit: RingFit) -> Prediction:
    # On a ring that has fewer than two captures, any other view may be wholly new.
    residuals = np.full(len(poses), seen.gram.diagonal().max() ** 0.5)
    weights, gaps = np.zeros((len(poses), len(seen.poses))), np.zeros(len(poses), np.intp)
    for ring in range(len(space.rings)):
        (captures, starts), (rows, turned) = (
            along_ring(space, ring, p) for p in (seen.poses, poses)
        )
        if len(captures) < 2:
            weights[rows, captures[:1].sum()] = 1
            residuals[rows] *= (np.abs(turned[:, None] - starts) > HAIR).all(axis=1)
            continue
        after = np.arange(1, len(captures) + 1) % len(captures)
        widths = np.maximum((starts[after] - starts) % 360, HAIR)
        gap = starts.searchsorted(turned + HAIR) - 1
        along = np.maximum((turned - starts[gap] + HAIR) % 360 - HAIR, 0) / widths[gap]
        midway = _midway(seen, captures, widths, after, fit)
        residuals[rows] = midway[gap] * bridge(along)
        gaps[rows] = captures[gap]
        weights[rows, captures[gap]], weights[rows, captures[after[gap]]] = 1 - along, along
    return Prediction(residuals, weights, lambda row: 1.0 * (gaps == gaps[row]), fit.typical)


def bridge(share: Any) -> Any:
    """How far a Brownian bridge strays at this share of the way, over how far it does midway."""
    return 2 * np.sqrt(np.maximum(share * (1 - share), 0))


def swell(seen: Seen, captures: Indices, widths: Vector) -> Vector:
    """The module's B, for the gap after each of these captures."""
    places = np.arange(len(captures))
    after = (places + 1) % len(captures)
    brightness = np.sqrt(seen.gram[captures, captures])
    slope = (brightness[after] - brightness) / widths
    chord = np.sqrt(2 * seen.semivariances[captures, captures[after]])
    return np.asarray((slope[places - 1] - slope[after]) * widths / chord).clip(0, 1)


def _midway(seen: Seen, captures: Indices, widths: Vector, after: Indices, fit: RingFit) -> Vector:
    """The module's formula, for each gap. All lengths are squared until the last line."""
    before, ends = np.arange(-1, len(captures) - 1), captures[after]
    apart = seen.semivariances
    chord = apart[captures, ends]
    detour = np.maximum(apart[captures], apart[ends]).min(axis=1) / chord
    expected = widths * (chord[before] + chord[after]) / (widths[before] + widths[after])
    lull = np.maximum(expected / chord, 1)

    bend = apart[captures[before], ends] - chord[before] - chord
    cosine = np.clip(bend / (2 * np.sqrt(chord[before] * chord)), -1, 1)
    straightness = (cosine + cosine[after]) / 2

    # Twins on a ring close by would explain every capture, and yet no view between two of them.
    alone, here = seen, captures
    if len(captures) < len(seen.poses):
        alone, here = seen.subset(captures), np.arange(len(captures))
    own = alone.precision[here, here]
    coupling = -alone.precision[here, here[after]] / np.sqrt(own * own[after])
    rate = alone.novelties[here] * (1 / widths[before] + 1 / widths)
    novelty = np.maximum((rate + rate[after]) / 4 * widths / chord, fit.floor**2)

    size = 2 * chord * detour**fit.detour * novelty**fit.novelty * lull**fit.lull
    if alone is not seen:
        shared = np.maximum(own / seen.precision[captures, captures], fit.floor**2)
        size *= np.maximum(shared, shared[after]) ** _SHARING
    shape = fit.width * widths / 360 - fit.straightness * straightness - fit.coupling * coupling
    shape += fit.swell * swell(seen, captures, widths)
    # If the others explain every capture, the views span few dimensions, whatever the chords.
    ceiling = _CEILING * widths * max(rate.max(), TINY)
    return np.asarray(np.minimum(fit.scale * np.sqrt(size) * np.exp(shape), np.sqrt(ceiling)))
