"""`explore`: the loop, run on a turntable."""

from collections.abc import Callable, Sequence

from active_vision.exploration.capture import Capture, FeatureMap
from active_vision.exploration.explorer import Explorer
from active_vision.exploration.journal import Journal
from active_vision.exploration.policies import Policy
from active_vision.exploration.run import Run
from active_vision.exploration.spool import Unspooled
from active_vision.exploration.threads import one_blas_thread
from active_vision.geometry import ViewSpace
from active_vision.imaging.pictures import Crop
from active_vision.storage import PathLike
from active_vision.turntables import Turntable, View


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
    sphere: Sequence[float] | None = None,
    space: ViewSpace | None = None,
    features: FeatureMap | None = None,
    verify: bool = False,
    out: PathLike | None = None,
    resume: bool = False,
    on_start: Callable[[Explorer], None] | None = None,
    on_capture: Callable[[Capture, View], None] | None = None,
    on_verify: Callable[[int, int], None] | None = None,
) -> Run:
    """Explore the object on a turntable, and build the eigenspace of its views.

    The arguments are those of `Explorer`, and these:

    Args:
        table: An open source, from `open_source`.
        elevations: Rings to explore into one eigenspace, in degrees.
        sphere: The lowest and the highest elevation of a band of the sphere to explore.
        space: The poses to explore, in place of either.
        on_start: Called with the explorer, before it asks for a pose.
        on_capture: Called with each new capture and its view.
        on_verify: Called with the views measured so far, and their total.
    """
    explorer = Explorer(
        table.check_space(space) if space else table.view_space(start, elevations, sphere),
        threshold,
        policy,
        start if space and start else None,
        views=views,
        max_gap=max_gap,
        compact=compact,
        features=features,
        verify=verify and (space or table.view_space(0, elevations, sphere)),
        noise=table.noise,
        source=table.describe() | {"repeatable": table.repeatable},
        out=out,
        resume=resume,
    )
    _take_up(explorer.journal, table)
    if on_start:
        on_start(explorer)
    while (pose := explorer.ask()) is not None:
        view = table.look_from(pose)
        if (capture := explorer.tell(view, image=table.working_image(view))) and on_capture:
            on_capture(capture, view)
        if (verifier := explorer.verifier) and on_verify:
            on_verify(len(verifier.poses), verifier.total)
    table.confirm()
    explorer.source |= table.describe()
    return explorer.result()


def _take_up(journal: Journal, table: Turntable) -> None:
    """Check a resumed journal against the table."""
    seen = [(view.pose, image) for _, view, image in journal.entries if view and image is not None]
    if not seen:
        return
    if not table.repeatable:
        table.crop = journal.measured["crop"] and Crop(*journal.measured["crop"])
    poses, images = zip(*seen, strict=True)
    if (sound := table.resume(poses, Unspooled(images))) < len(seen):
        journal.truncate(sound)
    journal.complete = True
    for number, entry in enumerate(journal.entries):
        if table.repeatable and entry.view:  # the journal does not hold what can be shown again
            journal.entries[number] = entry._replace(
                view=journal.hold(table.look_from(entry.view.pose))
            )
