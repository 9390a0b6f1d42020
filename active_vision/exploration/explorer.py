"""`explore`: one run on one turntable, from the request to the saved result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from active_vision.errors import InputError
from active_vision.exploration.journal import Journal
from active_vision.exploration.loop import follow, probe_threshold
from active_vision.exploration.observer import Features, TableObserver
from active_vision.exploration.policies import Policy, make_policy
from active_vision.exploration.records import Capture, Run
from active_vision.exploration.request import Request, check_feasible, check_pixel_threshold
from active_vision.exploration.saved_run import is_verified, save_run
from active_vision.exploration.scan import Scan
from active_vision.exploration.threads import one_blas_thread
from active_vision.exploration.trial import Trial
from active_vision.exploration.verification import measure_all_views
from active_vision.imaging.pictures import Crop
from active_vision.storage import PathLike, prepare_folder
from active_vision.subspace import Eigenspace
from active_vision.turntables import Pose, Turntable, View

# What must not change between a run and its resumption, of all that a source says of itself.
_IDENTITY = ("name", "size", "color", "step", "renderer")


@one_blas_thread()
def explore(
    table: Turntable,
    threshold: float | None = None,
    policy: str | Policy = "refine",
    start: float = 0.0,
    *,
    views: int | None = None,
    max_gap: float | None = None,
    compact: bool = False,
    elevations: Sequence[float] | None = None,
    features: Features | None = None,
    verify: bool = False,
    out: PathLike | None = None,
    resume: bool = False,
    on_capture: Callable[[Capture, View], None] | None = None,
    on_verify: Callable[[int, int], None] | None = None,
) -> Run:
    """Explore the object on a turntable, and build the eigenspace of its views.

    Args:
        table: An open source, from `open_source`.
        threshold: The largest residual accepted, as a fraction of full scale. If None, it is
            derived from the object's contrast and the noise.
        policy: "refine", "doubling", "every", "even", or a `Policy` of your own.
        start: The first angle, in degrees.
        views: Spend exactly this many captures.
        max_gap: The widest spacing between captures, in degrees.
        compact: Spend extra captures on the smallest basis that meets the threshold.
        elevations: Rings to explore into one eigenspace, in degrees.
        features: Maps a working image to the vector that stands in for its pixels.
        verify: Afterwards, measure the residual at every angle.
        out: An empty or new folder. It gets each capture as it is taken, then the result.
        resume: Carry on with the run in `out`, which must have had the same settings.
        on_capture: Called with each new capture and its view.
        on_verify: Called with the views measured so far, and their total.
    """
    began = time.perf_counter()
    rings = None if elevations is None else tuple(map(float, elevations))
    # As Python's own numbers, since NumPy's cannot be written as JSON.
    threshold, max_gap = (None if value is None else float(value) for value in (threshold, max_gap))
    request = Request(
        threshold, float(start), None if views is None else int(views), max_gap, rings
    )
    if isinstance(policy, str):
        policy = make_policy(policy, compact=compact)
    elif compact:
        raise InputError("compact is an option of refine, not of a policy of your own.")
    scan = _plan(table, request, in_pixels=features is None)
    check_feasible(request, policy, scan)
    features_name = None if features is None else str(getattr(features, "__name__", "features"))

    journal = None
    if out is not None:
        settings = {key: value for key, value in table.describe().items() if key in _IDENTITY}
        settings |= asdict(request) | {"policy": policy.name, "compact": compact}
        if resume and not verify and is_verified(out):
            raise InputError(
                f"{out} is finished and verified, and this would discard the verification. "
                "Resume with the command that began it."
            )
        journal = _open_journal(out, resume, table, scan, settings | {"features": features_name})
    elif resume:
        raise InputError("There is nothing to resume without `out`, the run's folder.")

    observe, space, probes = TableObserver(table, features, journal), Eigenspace(), 0
    if threshold is None and not policy.surveys_first:
        scan.threshold, probes = probe_threshold(scan, observe)
    for capture in follow(policy, scan, observe, space):
        if on_capture and observe.view:
            on_capture(capture, observe.view)
    space = policy.finish(scan, space)
    verification = None
    if verify:
        verification = measure_all_views(TableObserver(table, features), scan, space, on_verify)
    table.confirm()

    trial = Trial(policy, scan, space, verification, time.perf_counter() - began)
    run = trial.conclude(table.describe(), features_name, threshold is None, probes)
    if journal:
        save_run(run, table, journal)
    return run


def _plan(table: Turntable, request: Request, in_pixels: bool) -> Scan:
    if request.elevations is not None and not table.tilts:
        raise InputError(f"{table.name} has one elevation. Leave out the elevations.")
    if in_pixels and request.threshold is not None:
        check_pixel_threshold(request.threshold)
    return Scan(
        table.stops(request.start),
        request.elevations or table.rings or [table.elevation],
        whole_turn=table.whole_turn,
        noise=table.noise if in_pixels else 0.0,
        threshold=request.threshold,
        views=request.views,
        max_gap=request.max_gap,
    )


def _open_journal(
    out: PathLike, resume: bool, table: Turntable, scan: Scan, settings: dict[str, Any]
) -> Journal:
    journal = Journal(Path(out))
    if resume and not journal.begun:
        raise InputError(f"{out} holds no run to resume. Check the folder, or start a new run.")
    prepare_folder(out, reuse=resume or journal.blank)
    if not resume:
        journal.begin(settings, {"noise": scan.noise, "crop": table.crop})
        return journal
    measured = journal.reopen(settings)
    scan.noise = measured["noise"]
    if not table.repeatable:
        table.crop = measured["crop"] and Crop(*measured["crop"])
    if views := [seen for _, seen in journal.entries]:
        poses = [Pose(view.angle, view.elevation) for view in views]
        journal.truncate(table.resume(poses, [view.image for view in views]))
    return journal
