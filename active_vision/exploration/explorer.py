"""The one loop: a policy names a pose, the caller looks, and the eigenspace judges the view."""

import copy
import hashlib
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.exploration.capture import Capture
from active_vision.exploration.conclusion import conclude
from active_vision.exploration.guarantees import check_task, finishing_moves, within_budget
from active_vision.exploration.journal import Entry, Journal
from active_vision.exploration.memory import Allowance, precision
from active_vision.exploration.policies import Move, Policy, make_policy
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

FeatureMap = Callable[[Image], ArrayLike]

# What must not change between a run and its resumption, of all that a source says of itself.
_IDENTITY = ("name", "size", "color", "step", "renderer")


class _Look(NamedTuple):
    pose: Pose
    purpose: Literal["capture", "probe", "verify"]
    reason: str = ""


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
        if isinstance(source, str):
            options = SourceOptions(size, bool(color))
            source = {"name": source, "size": options.size, "color": options.color}
        self.source, self._size, self._color = dict(source), size, color
        self._features, self._verify, self._out = features, verify, out
        space = space if start is None else space.starting_at(start)
        self.scan = scan = Scan(space, threshold, 0.0 if features else noise, views, max_gap)
        check_task(scan, self.policy, features is not None)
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
        self._look: _Look | None = None  # the one that was asked for
        self._seen: dict[Pose, tuple[Pose, Held]] = {}  # by the pose asked for
        self._probes: list[Held] = []  # those that are not captures
        self._failure: Exception | None = None
        self._stopped: str | None = None  # why the run ended before its policy did

    def ask(self) -> Pose | None:
        """The next pose to look from, or None at the end. It stays until `tell` or `skip`."""
        replays = self._replays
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
            if self._look.purpose == "capture" and (reason := self._allowance.spent()):
                self._look, self._looks, self._stopped = None, iter(()), reason
            elif self._look.purpose != "verify" and replays.get(self._look.pose):
                self._judge(replays[self._look.pose].pop())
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
        image = self._checked(view, np.array(image))
        with one_blas_thread():
            if look.purpose == "verify":
                return self.record(view, image, self._vector(image))
            held = self.journal.hold_image(image)
            return self.record(self.journal.hold(view), held, self._vector(held))

    def skip(self) -> None:
        """Say that the pose cannot be reached. The run goes on without it."""
        if (look := self._pending("skip")).purpose != "verify":
            self._judge(self.journal.append(Entry(look.pose)))
        elif look.pose not in self._seen:
            self.journal.append(Entry(look.pose))
        self._look = None

    def result(self) -> Run:
        """The run. Before `ask` has given None, it is the run so far, and exploring can go on."""
        with one_blas_thread():
            run = self._finished_run if self.ask() is None else self._conclude(finished=False)
        if self._out is not None:
            run.save_result(self._out)
        return run

    def record(self, view: View, image: Held, vector: Held) -> Capture | None:
        """What `tell` ends in, for a caller that has checked the view and has its vector."""
        if (look := self._pending("record")).purpose != "verify":
            if not self._seen:
                self._allowance.measure(image, vector)
            return self._judge(self.journal.append(Entry(look.pose, view, image)), vector)
        assert self.verifier
        self.verifier.add(view.pose, vector)
        self._look = None
        return None

    @cached_property
    def eigenspace(self) -> Eigenspace:
        """The one to save. It exists once the last capture is made."""
        return self.policy.finish(self.scan, self.scan.eigenspace)

    def _plan(self) -> Iterator[_Look]:
        scan = self.scan
        for pose, reason in within_budget(scan, self.policy.survey(scan)):
            yield _Look(pose, "capture", reason)
        if scan.skipped.any():
            yield from self._first_capture(scan.space[0], "The first poses were out of reach.")
        if math.isnan(scan.threshold):
            probes = []
            for row in probe_rows(scan.space):
                while (at := scan.nearest_reachable(scan.space[row])) and at not in self._seen:
                    yield _Look(at, "probe")
                probes += [at] if at else []
            scan.threshold = self._threshold_from(probes)
        yield from self._follow(self.policy.moves(scan))
        if not (scan.captures or (scan.views and scan.max_gap)):  # which may leave it no room
            raise InputError(f"The policy {self.policy.name} made no move. It must yield an angle.")
        for angle, elevation, reason in finishing_moves(scan):
            yield _Look(Pose(angle, elevation or 0.0), "capture", reason)
        if self._verify:
            poses = scan.space if self._verify is True else self._verify
            poses = poses.with_rings(scan.elevations)
            self.verifier = Verifier(scan, self.eigenspace, len(poses))
            for pose in poses:
                if self.journal.measured["repeatable"] and pose in self._seen:
                    self.verifier.add(*self._seen[pose])
                elif scan.nearest_reachable(pose) == scan.space[scan.space.nearest(pose)]:
                    yield _Look(pose, "verify")

    def _follow(self, moves: Iterable[Move | float]) -> Iterator[_Look]:
        scan = self.scan
        for pose, reason in within_budget(scan, moves):
            yield _Look(pose, "capture", reason)
            if not scan.captures:
                yield from self._first_capture(pose, reason)

    def _first_capture(self, near: Pose, reason: str) -> Iterator[_Look]:
        """Try the poses round this one until one is reached. A policy may count on a capture."""
        while not self.scan.captures:
            if (nearest := self.scan.nearest_reachable(near)) is None:
                raise InputError("Every pose was skipped, so there is nothing to explore.")
            yield _Look(nearest, "capture", reason)

    def _judge(self, number: int, vector: Held | None = None) -> Capture | None:
        """Take in the journal's entry for the pending look."""
        look, scan, (_, view, image) = (
            self._pending("tell"),
            self.scan,
            self.journal.entries[number],
        )
        self._look = None
        if view is None or image is None:
            scan.skip(look.pose)
            return None
        if vector is None:
            vector = self._vector(image)
            if not self._seen:
                self._allowance.measure(image, vector)
        self._seen[look.pose] = view.pose, vector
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
    def _replays(self) -> dict[Pose, list[int]]:
        """A resumed journal's entries, by the pose asked for, the earliest last."""
        replays: dict[Pose, list[int]] = {}
        for number, entry in reversed(list(enumerate(self.journal.entries))):
            replays.setdefault(Pose.checked(entry.asked), []).append(number)
        return replays

    def _pending(self, verb: str) -> _Look:
        if self._look is None:
            raise InputError(f"There is no pose to {verb} for. Call ask first, and stop at None.")
        return self._look

    def _checked(self, view: View, image: Image) -> Image:
        """Refuse a view unlike the first, before anything has changed."""
        # A recording holds whole numbers, and need not be decoded to prove it.
        is_float = (view.in_memory or not view.origin) and view.picture.dtype.kind == "f"
        if not np.isfinite(image).all():
            raise InputError("The picture holds NaN or infinity. Fill such pixels in, with 0 say.")
        if (
            view.in_memory
            and (mask := view.mask) is not None
            and np.shape(mask) != view.picture.shape[:2]
        ):
            raise InputError(f"The mask has shape {np.shape(mask)}. Give it that of the picture.")
        if self._seen:
            first = next(entry.image for entry in self.journal.entries if entry.image is not None)
            if image.shape != first.shape or is_float != self.journal.measured.get("float", False):
                raise InputError(
                    f"The picture at {view.angle:g} degrees differs from the first in its shape, "
                    "or in holding floats. Give all the pictures of a run in the same way."
                )
        elif self.scan.threshold > 0:
            check_threshold(self.scan.threshold, is_float or bool(self._features))
        self.journal.measured["float"] = is_float
        image.flags.writeable = False  # users' policies and features share it with the report
        return image

    def _vector(self, image: Held) -> Held:
        if self._features is None:
            return image.ravel()
        vector = np.array(self._features(np.asarray(image)), np.float64).ravel()
        first = next(iter(self._seen.values()))[1] if self._seen else vector
        if not (0 < len(vector) == len(first) and np.isfinite(vector).all()):
            raise InputError("The features of every picture must be finite, and of one length.")
        return vector

    def _threshold_from(self, probes: Iterable[Pose]) -> float:
        if not (vectors := [self._seen[pose][1] for pose in probes]):
            raise InputError("Every pose was skipped, so there is nothing to explore.")
        own_units = bool(self._features or self.journal.measured.get("float"))
        return derive_threshold(np.array(vectors, np.float64), self.scan.noise, own_units)

    @cached_property
    def _finished_run(self) -> Run:
        return self._conclude(finished=True)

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
