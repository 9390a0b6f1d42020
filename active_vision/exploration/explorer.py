"""The one loop: a policy names a pose, the caller looks, and the eigenspace judges the view."""

import copy
import hashlib
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.exploration import guarantees
from active_vision.exploration.capture import Capture, FeatureMap, as_vector
from active_vision.exploration.conclusion import conclude
from active_vision.exploration.guarantees import Look, first_capture, within_budget
from active_vision.exploration.journal import Entry, Journal
from active_vision.exploration.memory import Allowance, precision
from active_vision.exploration.policies import Policy, make_policy
from active_vision.exploration.policies.base import SalientOnly
from active_vision.exploration.run import Run, check_resumable
from active_vision.exploration.scan import Scan
from active_vision.exploration.spool import Held
from active_vision.exploration.threads import one_blas_thread
from active_vision.exploration.threshold import check_threshold, derive_threshold, probe_rows
from active_vision.exploration.verification import Verifier
from active_vision.geometry import Pose, ViewSpace
from active_vision.imaging.pictures import DEFAULT_SIZE, Image, working_image
from active_vision.storage import PathLike
from active_vision.subspace import Eigenspace
from active_vision.turntables import SourceOptions, View

# What must not change between a run and its resumption, of all that a source says of itself.
_IDENTITY = ("name", "size", "color", "step", "renderer")


class Explorer:
    """Explores an object from inside your own loop: `ask` for a pose, then `tell` or `skip`.

    Args:
        space: The poses to choose from.
        threshold: The largest residual accepted: a fraction of full scale, or in the units of
            float pictures or of `features`. If None, it is derived from five probes.
        policy: "refine", "doubling", "every", "even", or a `Policy` of your own.
        start: Begin at the angle nearest to this, not at the first pose of `space`.
        views: Spend exactly this many captures, and keep them all.
        max_gap: The widest spacing, in degrees, between captures and between those kept.
        compact: Spend extra captures on the smallest basis that meets the threshold.
        features: Maps a working image to the vector that stands in for its pixels.
        verify: Afterwards, ask for every pose of `space`, or of this one, and measure it.
        size: The working image's longer side, at most.
        color: Keep three channels.
        noise: The sensor's root mean square noise in one working image, if you know it.
        source: The object's name, or all that the run should record of its source.
        out: An empty or new folder. It gets each picture as it is told, then the result.
        resume: Carry on with the run in `out`. Its pictures are not asked for again.

    Attributes:
        scan: The task and the captures so far.
        verifier: The views measured so far, once verification has begun.
    """

    def __init__(
        self,
        space: ViewSpace,
        threshold: float | None = None,
        policy: str | Policy = "refine",
        start: float | None = None,
        *,
        views: int | None = None,
        max_gap: float | None = None,
        compact: bool = False,
        features: FeatureMap | None = None,
        verify: bool | ViewSpace = False,
        size: int = DEFAULT_SIZE,
        color: bool = False,
        noise: float = 0.0,
        source: str | Mapping[str, Any] = "object",
        out: PathLike | None = None,
        resume: bool = False,
    ) -> None:
        self._began = time.perf_counter()
        self.policy = make_policy(policy, compact=compact)
        if not isinstance(space, ViewSpace):
            raise InputError("Give the poses as a ViewSpace, such as ViewSpace.ring().")
        if not isinstance(source, Mapping):
            options = SourceOptions(size, bool(color))
            source = {"name": str(source), "size": options.size, "color": options.color}
        self.source, self._size, self._color = {"name": "object", **source}, size, color
        self._features, self._verify, self._out = features, verify, out
        space = space if start is None else space.starting_at(start)
        self.scan = scan = Scan(space, threshold, 0.0 if features else noise, views, max_gap)
        guarantees.check_task(scan, self.policy, features is not None)
        self._allowance = Allowance(scan, self.policy)
        if isinstance(self.policy, SalientOnly):  # it predicts nothing, so needs no coefficients
            scan.eigenspace.drop_coefficients()

        settings = {key: value for key, value in self.source.items() if key in _IDENTITY} | {
            "space": repr(space),
            "poses": hashlib.sha256(space.poses.round(6).tobytes()).hexdigest()[:8],
            "start": space[0].angle,
            "threshold": None if threshold is None else scan.threshold,
            "views": scan.views,
            "max_gap": scan.max_gap,
            "policy": self.policy.name,
            "compact": bool(compact),
            "features": features and str(getattr(features, "__name__", "features")),
        }
        measured = {"noise": scan.noise, "repeatable": self.source.get("repeatable", False)}
        self.journal = Journal(settings, measured | {"crop": self.source.get("crop")})
        if out is not None:
            if resume:
                check_resumable(out, bool(verify))
            self.journal = self.journal.open(out, resume)
            scan.noise = self.journal.measured["noise"]
        elif resume:
            raise InputError("There is nothing to resume without `out`, the run's folder.")

        self.verifier: Verifier | None = None
        self._looks = self._plan()
        self._look: Look | None = None  # the one that was asked for
        self._seen: dict[Pose, tuple[Pose, Held]] = {}  # by the pose asked for, and that reached
        self._probes: list[Held] = []  # those that are not captures
        self._finished_run: Run | None = None
        self._failure: Exception | None = None
        self._stopped: str | None = None  # why the run ended before its policy did

    def ask(self) -> Pose | None:
        """The next pose to look from, or None at the end. It stays until `tell` or `skip`."""
        while self._look is None:
            if self._failure:  # a generator that has raised would seem to have finished
                raise self._failure
            try:
                self._look = next(self._looks)
            except StopIteration:
                return None
            except Exception as error:
                self._failure = error
                raise
            pose, _, purpose = self._look
            if purpose == "capture" and (reason := self._allowance.spent()):
                self._look, self._looks, self._stopped = None, iter(()), reason
            elif not self.verifier and (told := self.journal.replays.get(pose)):
                number, view, image = told.pop()
                self.record(view, image, self._vector(image), number)
            elif pose in self.journal.skipped:
                self.skip()
        return self._look.pose

    def tell(
        self,
        picture: ArrayLike | View,
        reached: Pose | None = None,
        *,
        image: Image | None = None,
    ) -> Capture | None:
        """Hand over what was seen. Give its capture, or None if it served to probe or verify.

        Args:
            picture: Grey or RGB, of uint8, uint16 or float; or a `View`. It is copied.
            reached: The pose that it was really taken from, if not the one asked for.
            image: A working image of your own making.
        """
        look = self._pending("tell")
        view = picture if isinstance(picture, View) else View(np.asanyarray(picture), *look.pose)
        pose = Pose.checked(view.pose if reached is None else reached)
        view = view.replace(angle=pose.angle, elevation=pose.elevation)
        if image is None:
            image = working_image(view.picture, self._size, self._color)
        image = np.array(image)
        image.flags.writeable = False  # users' policies and features share it with the report
        self.journal.check(view, image)
        if not self._seen and self.scan.threshold > 0:
            check_threshold(self.scan.threshold, self._own_units)
        with one_blas_thread():
            if self.verifier:  # such views are measured, and not kept
                return self.record(view, image, self._vector(image))
            held = self.journal.hold_image(image)
            return self.record(self.journal.hold(view), held, self._vector(held))

    def skip(self) -> None:
        """Say that the pose cannot be reached. The run goes on without it."""
        pose = self._pending("skip").pose
        if not (pose in self.journal.skipped or (self.verifier and pose in self._seen)):
            self.journal.append(Entry(pose))
            self.journal.skipped.add(pose)
        if not self.verifier:
            self.scan.skip(pose)
        self._look = None

    def result(self) -> Run:
        """The run. Before `ask` has given None, it is the run so far, and exploring can go on."""
        with one_blas_thread():
            if self.ask() is None and not self._finished_run:
                self._finished_run = self._conclude(finished=True)
            run = self._finished_run or self._conclude(finished=False)
        if self._out is not None:
            run.save_result(self._out)
        return run

    def record(
        self, view: View, image: Held, vector: Held, number: int | None = None
    ) -> Capture | None:
        """What `tell` ends in, for a checked view. One that is replayed has its entry's number."""
        look, scan = self._pending("record"), self.scan
        if self.verifier:
            self.verifier.add(view.pose, vector)
            self._look = None
            return None
        if not self._seen:
            self._allowance.measure(image, vector)
        if number is None:
            number = self.journal.append(Entry(look.pose, view, image))
        self._look = None
        self._seen[look.pose] = self._seen[view.pose] = view.pose, vector
        if look.purpose == "probe":
            self._probes.append(vector)
            return None
        sample = np.asarray(vector, precision(scan, vector))
        residual = float(scan.eigenspace.residual(sample))
        if admitted := bool(self.policy.admits(scan, residual)):
            scan.eigenspace.partial_fit(sample)
        capture = Capture(
            *view.pose, residual, admitted, look.reason, image, view, number, view.origin
        )
        scan.record(look.pose, capture, vector)
        return capture

    @cached_property
    def eigenspace(self) -> Eigenspace:
        """The one to save. It exists once the last capture is made."""
        return self.policy.finish(self.scan, self.scan.eigenspace)

    def _plan(self) -> Iterator[Look]:
        """Every look of the run, in order. Each is told or skipped before the next is chosen."""
        scan = self.scan
        yield from within_budget(scan, self.policy.survey(scan))
        if scan.skipped.any():
            yield from first_capture(scan, scan.space[0], "The first poses were out of reach.")
        if math.isnan(scan.threshold):
            yield from self._probing_looks()
        for look in within_budget(scan, self.policy.moves(scan)):
            yield look
            if not scan.captures:
                yield from first_capture(scan, look.pose, look.reason)
        if not (scan.captures or (scan.views and scan.max_gap)):  # which may leave it no room
            raise InputError(f"The policy {self.policy.name} made no move. It must yield an angle.")
        yield from guarantees.finishing_looks(scan)
        if self._verify:
            yield from self._verifying_looks()

    def _probing_looks(self) -> Iterator[Look]:
        scan, probes = self.scan, []
        for row in probe_rows(scan.space):
            while (pose := scan.nearest_reachable(scan.space[row])) not in self._seen:
                yield Look(pose, purpose="probe")
            probes.append(pose)
        scan.threshold = self._threshold_from(probes)

    def _verifying_looks(self) -> Iterator[Look]:
        scan = self.scan
        poses = self._verify if isinstance(self._verify, ViewSpace) else scan.space
        poses = poses.with_rings(scan.elevations)
        self.verifier = Verifier(scan, self.eigenspace, len(poses))
        for pose in poses:
            if self.journal.measured["repeatable"] and pose in self._seen:
                self.verifier.add(*self._seen[pose])
            elif not scan.skipped[scan.space.nearest(pose)]:
                yield Look(pose, purpose="verify")

    def _pending(self, verb: str) -> Look:
        if self._look is None:
            raise InputError(f"There is no pose to {verb} for. Call ask first, and stop at None.")
        return self._look

    def _vector(self, image: Held) -> Held:
        first = next((vector for _, vector in self._seen.values()), None)
        return as_vector(image, self._features, like=first)

    @property
    def _own_units(self) -> bool:
        return bool(self._features or self.journal.measured.get("float"))

    def _threshold_from(self, probes: Iterable[Pose]) -> float:
        vectors = np.array([self._seen[pose][1] for pose in probes], np.float64)
        return derive_threshold(vectors, self.scan.noise, self._own_units)

    def _conclude(self, finished: bool) -> Run:
        scan, journal = copy.copy(self.scan), self.journal
        if not scan.captures:
            raise InputError("There is no run yet, because nothing has been captured.")
        if math.isnan(scan.threshold):
            scan.threshold = self._threshold_from(self._seen)
        if not finished:
            scan.eigenspace, journal = copy.deepcopy(scan.eigenspace), journal.snapshot()
        eigenspace = self.eigenspace if finished else self.policy.finish(scan, scan.eigenspace)
        return conclude(
            scan,
            self.policy,
            eigenspace,
            self.verifier if finished else None,
            stopped=self._stopped if finished or self.verifier else "The run was cut short.",
            source=self.source,
            journal=journal,
            probes=self._probes,
            seconds=time.perf_counter() - self._began,
        )
