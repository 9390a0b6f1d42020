"""All that a policy may know: the task, and the captures that it has paid for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.exploration.capture import Capture
from active_vision.exploration.spacing import close_gaps
from active_vision.exploration.spool import Held, products
from active_vision.exploration.threshold import check_threshold
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.pose import Indices, Poses, Vector, distance
from active_vision.subspace import Eigenspace
from active_vision.subspace.coefficients import ridged


class Scan:
    """An exploration in progress.

    Attributes:
        space: The poses on offer.
        threshold: The largest residual accepted. If it is to be derived, it is NaN until the
            policy's `moves` begin.
        noise: The sensor's root mean square noise in one working image; 0 when unknown.
        views: The exact number of captures to spend, if the user set one.
        max_gap: The widest spacing allowed, in degrees, if the user set one.
        captures: What has been seen so far, in order.
        held: The rows of `vectors`, not copied. Long ones wait on disk: see `spool.strips`.
        eigenspace: That of the admitted captures. It is the one that the run saves.
        taken: For each pose of `space`, whether a capture was made for it.
        skipped: For each, whether it could not be reached.
        workings: Where a predictor may keep what it has worked out, under a key of its own.
    """

    def __init__(
        self,
        space: ViewSpace,
        threshold: float | None = None,
        noise: float = 0.0,
        views: int | None = None,
        max_gap: float | None = None,
    ) -> None:
        if threshold is not None:
            check_threshold(threshold, own_units=True)
        if not 0 <= noise < math.inf:
            raise InputError(f"The noise is {noise}; give 0 or more.")
        if max_gap is not None and not 0 < max_gap < math.inf:
            raise InputError(f"The widest gap is {max_gap}; give degrees above 0.")
        if views is not None and not (views >= 1 and views % 1 == 0):
            raise InputError(f"{views} views were asked for; give a whole number, 1 or more.")
        # As Python's own numbers, since NumPy's cannot be written as JSON.
        self.space, self.noise = space, float(noise)
        self.threshold = math.nan if threshold is None else float(threshold)
        self.views = None if views is None else int(views)
        self.max_gap = None if max_gap is None else float(max_gap)
        self.captures: list[Capture] = []
        self.eigenspace = Eigenspace(keep_coefficients=True)
        self.taken, self.skipped = np.zeros((2, len(space)), bool)
        self.workings: dict[object, Any] = {}
        self._poses, self._first_looks = np.empty((64, 2)), dict[Pose, int]()
        self.held: list[Held] = []

    @property
    def stops(self) -> Vector:
        """The angles on offer, rising from the start angle and not wrapped."""
        return self.space.stops

    @property
    def elevations(self) -> tuple[float, ...]:
        return self.space.elevations

    @property
    def whole_turn(self) -> bool:
        return self.space.whole_turn

    @property
    def untried(self) -> NDArray[np.bool_]:
        return ~(self.taken | self.skipped)

    @property
    def poses(self) -> Poses:
        """The pose of each capture, as rows. One that came close to its mark is counted there."""
        return self._poses[: len(self.captures)]

    @property
    def first_looks(self) -> Indices:
        """The captures whose pose no earlier one had."""
        return np.fromiter(self._first_looks.values(), np.intp)

    @property
    def vectors(self) -> Vector:
        """What the eigenspace saw of each capture, as rows. Only their products have meaning."""
        return np.array(self.held, np.float64)

    @property
    def gram(self) -> Vector:
        """The mean products of the captures, two by two."""
        if not self.captures:
            return np.empty((0, 0))
        gram = self.eigenspace.products() if self._holds_all else products(self.held)
        return gram / len(self.held[0])

    @property
    def precision(self) -> Vector:
        """The inverse of `gram`. Its diagonal is 1 over each squared leave-one-out residual."""
        if self._holds_all:
            return self.eigenspace.precision() * len(self.held[0])
        return np.asarray(np.linalg.inv(ridged(self.gram)), float)

    @property
    def _holds_all(self) -> bool:
        """Whether the eigenspace can answer for the captures. It cannot for any kept out of it."""
        space = self.eigenspace
        return space.keep_coefficients and space.n_samples_seen_ == len(self.captures)

    def rows_for_max_gap(self, *planned: Pose) -> Indices:
        """The poses that `max_gap` still needs, once those planned are captured too."""
        if self.max_gap is None:
            return np.empty(0, np.intp)
        untried, taken = np.flatnonzero(self.untried), np.vstack([self.poses, *planned])
        return untried[close_gaps(self.space, self.space.poses[untried], taken, self.max_gap)]

    def nearest_reachable(self, pose: Pose) -> Pose:
        """The nearest pose on offer that was not skipped."""
        if self.skipped[row := self.space.nearest(pose)]:
            row = int(np.where(self.skipped, np.inf, distance(self.space.poses, pose)).argmin())
        if self.skipped[row]:
            raise InputError("Every pose was skipped, so there is nothing to explore.")
        return self.space[row]

    def record(self, asked: Pose, capture: Capture, vector: Held) -> None:
        """For the explorer: add a capture, with the vector that stands for it."""
        if (row := self.space.row(asked)) is None:  # a ring that a policy visits joins the task
            self.space = self.space.with_rings([asked.elevation])
            more = (0, len(self.space) - len(self.taken))
            self.taken, self.skipped = np.pad(self.taken, more), np.pad(self.skipped, more)
            row = self.space.row(asked)
        pose = capture.pose
        if row is not None:
            self.taken[row] = True
            if pose != asked and self.space.nearest(pose) == row:
                pose = asked
        if pose != asked and (row := self.space.row(pose)) is not None:
            self.taken[row] = True
        if (count := len(self.captures)) == len(self._poses):
            self._poses = np.tile(self._poses, (2, 1))
        self._poses[count] = pose
        self._first_looks.setdefault(pose, count)
        self.captures.append(capture)
        self.held.append(vector)

    def skip(self, asked: Pose) -> None:
        """For the explorer: note that a pose could not be reached."""
        if (row := self.space.row(asked)) is not None:
            self.skipped[row] = not self.taken[row]
