"""An object's angle, from the closed curve that its views trace in their eigenspace.

This is the parametric eigenspace of Murase and Nayar (1995), on the object's visible pixels: a
robust projection finds those that something else covers (Leonardis and Bischof, 2000). Distances
are tangent distances (Simard et al., 1993), so that a small shift or zoom is not taken for a turn.
"""

from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from active_vision.imaging.features import grown, halved, slopes, thumbnail
from active_vision.imaging.pictures import Image, Mask
from active_vision.recognition.views import GRID, REACH, Vector, Views, separation
from active_vision.subspace import Eigenspace

type Degrees = NDArray[np.intp]

DEGREES = np.arange(360)
MAX_RANK = 40
TOLERANCE = 0.07  # of full scale: a smaller difference from an enrolled pixel is no mismatch
LEAST_ERROR = 0.0013**2 * 3 * GRID**2  # rounding and sensor noise
RESOLUTION = 10  # degrees within which two angles are one answer


class PoseCurve:
    """One object's thumbnail at every whole degree, interpolated between its enrolled views.

    Attributes:
        error: At each degree, the squared distance that a true picture may lie from the curve.
        remoteness: At each degree, how far away the nearest enrolled view is.
        masks: Each view's, at the size of a thumbnail.
    """

    def __init__(self, views: Views) -> None:
        thumbnails = np.array([thumbnail(frame) for frame in views.frames])
        degrees, rows = np.rint(views.angles), thumbnails.reshape(len(thumbnails), -1)
        distinct, knots = np.unique(degrees % 360, return_index=True)  # one view for a degree
        angles = distinct + (views.angles - degrees)[knots]
        self._space = Eigenspace(max_rank=MAX_RANK).partial_fit(rows[knots])
        self._coefficients = self._space.transform(rows)
        self._points, strays = _through(angles, self._coefficients[knots])
        self._change = thumbnails.var(axis=0).sum(axis=0) + 1e-9
        self.error: Vector = LEAST_ERROR + strays
        self.remoteness: Vector = separation(DEGREES[:, None], angles).min(axis=1)
        self.masks = np.array([halved(mask * np.uint8(255)) > 127 for mask in views.masks])
        self._swept = grown(self.masks.any(axis=0), 1)
        # The first search is coarse: a view for each 5 degrees, and every second pixel.
        self._searched = np.unique(views.angles // 5, return_index=True)[1]
        self._coarse = thumbnails[self._searched, :, ::2, ::2].reshape(len(self._searched), 3, -1)
        self._inside = self.masks[self._searched, ::2, ::2].reshape(len(self._searched), -1)

    def thumbnails(self, degrees: Degrees) -> Image:
        """How the object should look at these whole degrees, as rows."""
        return np.asarray(self._points[degrees].astype(np.float32) @ self._space.components_)

    def shift(self, seen: Image) -> tuple[int, int]:
        """The pixels, down and right, by which the object in a thumbnail is out of place."""
        padded = np.array([cv2.copyMakeBorder(x, 2, 2, 2, 2, cv2.BORDER_REPLICATE) for x in seen])
        windows = sliding_window_view(padded, seen.shape)[..., ::2, ::2].reshape(25, 3, -1)
        down, right = divmod(self._search(windows, [self._search(windows[12:13])[0]])[0], 5)
        return down - 2, right - 2

    def sight(self, seen: Image, allowed: Mask | None = None) -> tuple[int, float, float, Mask]:
        """The view most like a thumbnail, how many times brighter the thumbnail is, the share of
        that view's backdrop which is still there, and the object's visible, `allowed` pixels."""
        found, gain, backdrop = self._search(seen[:, ::2, ::2].reshape(1, 3, -1))
        view = int(self._searched[found])
        # Before the enrolled backdrop the outline counts too. Before another it is a mixture.
        region = self._swept if backdrop > 0.5 else grown(self.masks[view], -1)
        region = region if allowed is None else region & grown(allowed, -1)
        if not region.any():
            return view, gain, backdrop, region
        _, outliers = self._space.robust_transform(
            seen.ravel(),
            np.tile(~region.ravel(), 3),
            tolerance=TOLERANCE * gain,
            start=gain * self._coefficients[view],
            steps=1,
        )
        # What hides an object is broad. A thin line of outliers is an edge that has moved.
        hidden = grown(grown(outliers.reshape(seen.shape).any(axis=0), -1), 2)
        return view, gain, backdrop, region & ~hidden

    def distances(self, seen: Image, visible: Mask) -> tuple[Vector, Vector]:
        """At each whole degree: the squared distance over these pixels, and their `error`."""
        right, down = (s.transpose(2, 0, 1) for s in slopes(cv2.merge(list(seen))))
        lift, ramp = np.zeros_like(seen), np.linspace(-1, 1, GRID, dtype=np.float32)
        lift[0] = 1  # of the black level
        own = np.reshape([right, down, right * ramp + down * ramp[:, None], lift, seen], (5, -1))
        rows = np.vstack([own, self._space.components_]).compress(np.tile(visible.ravel(), 3), 1)
        gram = (rows @ rows.T).astype(np.float64)
        # What is left of the picture and of the basis, once the four tangents are taken out.
        slides = np.linalg.solve(gram[:4, :4] + np.diag([0.01, 0.01, 0.01, 30]), gram[:4, 4:])
        gram = gram[4:, 4:] - gram[4:, :4] @ slides
        along = self._points @ gram[0, 1:]
        lengths = np.vecdot(self._points @ gram[1:, 1:], self._points) + 1e-9
        gains = np.clip(along / lengths, 0.3, 3)
        squares = np.maximum(gram[0, 0] - gains * (2 * along - gains * lengths), 0)
        squares[self.remoteness > REACH] = squares.max()
        share = max(self._change[visible].sum() / self._change.sum(), 0.05)
        return squares + 1e-6 * self.remoteness, share * self.error  # ties go to an enrolled view

    def _search(self, seen: Image, among: Any = np.s_[:]) -> tuple[int, float, float]:
        """The best match, of many views with one picture, or of many shifts with one view.

        Returns its number, its gain, and how much of its backdrop matches.
        """
        views, inside = self._coarse[among], self._inside[among]
        ratios = np.where(inside, (seen[:, 0] + 0.02) / (views[:, 0] + 0.02), np.inf)
        gains = np.sort(ratios)[range(len(ratios)), inside.sum(axis=1) // 2].clip(0.3, 3)
        fits = 1 / (1 + np.square(seen / gains[:, None, None] - views).sum(axis=1) / TOLERANCE**2)
        # A pixel of the object should match. One of the backdrop may, but need not.
        scores = np.where(inside, 2 * fits - 0.6, fits).sum(axis=1)
        scores[len(seen) // 2] += 8 * (len(seen) > 1)  # a shift must clearly be better than none
        best = scores.argmax()
        backdrop = ((fits > 0.5) & ~inside).sum(axis=1) / np.maximum((~inside).sum(axis=1), 1)
        return int(best), float(gains[best]), float(backdrop[best])


def turned_back(by_degree: Vector, turn: float) -> Vector:
    """Values over an object's angle, as values over its angle before the table turned."""
    return np.interp(DEGREES + turn, DEGREES, by_degree, period=360) if turn else by_degree


def fitting_angles(distances: Vector, error: Vector) -> list[float]:
    """The angle of least distance, then any others that fit about as well, best first."""
    dips, least = local_minima(distances), distances.min()
    level = distances <= 1.1 * least + error.min()  # as on a solid of revolution
    fitting = np.flatnonzero(level | dips & (distances <= 1.5 * least + error))
    angles = []
    for at in spread_out(fitting[np.argsort(distances[fitting], kind="stable")]):
        before, here, after = distances[at - 1], distances[at], distances[at - 359]
        vertex = (before - after) / (2 * (before - 2 * here + after)) if dips[at] else 0
        angles.append(round(float(at + vertex), 2) % 360)
    return angles


def local_minima(distances: Vector) -> NDArray[np.bool_]:
    """Along the last axis, which is the whole degrees."""
    before, after = (distances.take(DEGREES + side, -1, mode="wrap") for side in (-1, 1))
    return (distances < before) & (distances <= after)


def spread_out(degrees: Degrees) -> list[int]:
    """The degrees in their order, without those that are one answer with an earlier one."""
    kept = []
    while len(degrees):
        kept.append(int(degrees[0]))
        degrees = degrees[separation(degrees, degrees[0]) >= RESOLUTION]
    return kept


def _through(angles: Vector, points: Image) -> tuple[Vector, Vector]:
    """A closed cubic through the points, at each whole degree.

    It is Catmull and Rom's where the angles are even. Elsewhere a gap borrows less of its
    neighbour's slope, since a short gap's would throw a long one far off. Also returns how far
    the true curve may stray from it, squared.
    """
    widths = np.diff(angles, append=angles[0] + 360)[:, None]
    chords = np.roll(points, -1, axis=0) - points
    bends = []
    for side in (1, -1):
        width, chord = np.roll(widths, side, axis=0), np.roll(chords, side, axis=0)
        borrowed = np.minimum(width, widths) / (width + widths)
        bends.append(borrowed * (chord * widths / width - chords))
    turned = (DEGREES - angles[0]) % 360
    gap = np.searchsorted(angles - angles[0], turned, side="right") - 1
    t = (turned + angles[0] - angles[gap])[:, None] / widths[gap]
    curve = points[gap] + t * (
        chords[gap] + (1 - t) * ((1 - t) * bends[0][gap] - t * bends[1][gap])
    )
    # A rule of thumb that covers about 19 mid-gap pictures in 20, for gaps of 10 to 60 degrees.
    length, bend = np.vecdot(chords, chords), np.vecdot(bends, bends).mean(axis=0)
    mid_gap = 0.03 * length + 0.8 * bend * np.minimum(bend / (length + 1e-12), 1)
    return curve, mid_gap[gap] * np.sin(np.pi * t[:, 0]) ** 2
