"""`export_views`: explore, pose the views, and write the folder."""

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from active_vision.errors import InputError
from active_vision.exploration import explore, load_run
from active_vision.exploration.spacing import close_gaps
from active_vision.exploration.threads import one_blas_thread
from active_vision.export import writers
from active_vision.export.footage import Ring, arrange
from active_vision.export.lens import read_lens
from active_vision.export.posing import Posed, pose_views
from active_vision.geometry import Pose
from active_vision.geometry.bundle import Array, project
from active_vision.geometry.reconstruction import Reconstruction
from active_vision.imaging.masks import spread
from active_vision.imaging.pictures import Picture, encode_png, shrink
from active_vision.report.export import write_export_report
from active_vision.storage import PathLike, prepare_folder
from active_vision.tables import write_csv
from active_vision.turntables import Turntable, View, open_source
from active_vision.turntables.recorded.angle_table import find_run
from active_vision.turntables.recorded.pictures import read_picture
from active_vision.turntables.recorded.recording import Recording

MAX_GAP = 10.0  # degrees; matching needs views that overlap
_SHOWN = 12  # pictures in the report


@dataclass(frozen=True, repr=False)
class Export:
    """What was written. The lists, and the model's cameras, are in one order."""

    folder: Path
    names: list[str]  # of the pictures under images/
    poses: list[Pose]  # as measured
    model: Reconstruction
    facts: dict[str, str]
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Export of {len(self.names)} views and {len(self.model.points)} points>"


@one_blas_thread()
def export_views(
    source: Turntable | PathLike,
    out: PathLike,
    *,
    views: int | None = None,
    threshold: float | None = None,
    max_gap: float | None = None,
    elevations: Sequence[float] | None = None,
    sphere: Sequence[float] | None = None,
    empty: PathLike | Picture | None = None,
    camera: PathLike | None = None,
    on_progress: Callable[[int, int | None, str], None] = lambda done, total, stage: None,
) -> Export:
    """Explore a source, and write every capture with its mask and its camera.

    It raises `InputError`, and writes no pose, if the pictures cannot fix the cameras.

    Args:
        source: An open source, or what `open_source` takes.
        out: An empty or new folder.
        views: As for `explore`, and so are `threshold`, `elevations` and `sphere`.
        max_gap: The widest spacing in degrees. It is 10, unless `views` are too few for that.
        empty: A picture of the table without the object.
        camera: A file with the camera's intrinsics.
        on_progress: Called with the views done, their total if it is known, and the stage.
    """
    lens = None if camera is None else read_lens(camera)
    if empty is not None and not isinstance(empty, np.ndarray):
        empty = read_picture(empty)
    folder = prepare_folder(out)
    with (
        warnings.catch_warnings(),  # threads that open pictures may restore the filters out of turn
        nullcontext(source) if isinstance(source, Turntable) else open_source(source) as table,
    ):
        space = table.view_space(0, elevations, sphere)
        if empty is not None and len(space.elevations) > 1:
            raise InputError("One picture of the empty table cannot serve several elevations.")
        needed = len(close_gaps(space, space.poses, space.poses[:0], MAX_GAP))
        few, done = views and not max_gap and views < needed, count(1)
        every = threshold is max_gap is None and len(space) == (needed if views is None else views)
        if every and isinstance(table, Recording):
            taken = [table.look_from(pose) for pose in space]  # there is nothing to choose
        else:
            captures = explore(
                table,
                threshold,
                "even" if few else "refine",
                views=views,
                max_gap=MAX_GAP if max_gap is None and not few else max_gap,
                elevations=elevations,
                sphere=sphere,
                out=None if table.repeatable else folder / "run",  # a rig's pictures are never lost
                on_capture=lambda *_: on_progress(next(done), views, "Exploring"),
            ).captures
            taken = [capture.view for capture in captures]
        taken = _with_saved_truth(taken)
        rings = arrange(taken, space.surface, empty)
        taken = [view for ring in rings for view in ring.views]
        height, width = taken[0].picture.shape[:2]
        if lens and taken[0].camera:
            raise InputError(f"{table.name} knows its own camera. Leave out --camera.")
        done = count(1)
        try:
            posed = pose_views(
                rings,
                (width, height),
                lens and lens.resized((width, height)),
                lambda: on_progress(next(done), len(taken), "Tracking"),
            )
        except InputError as error:
            if not table.repeatable:
                error.add_note(f"The pictures are kept, as a run, in {folder / 'run'}.")
            raise
        names, model = _names(taken), posed.model
        colours, shown = _write_pictures(folder, rings, posed, names, on_progress)

    writers.write_colmap(folder / "sparse" / "0", model, colours, names)
    writers.write_transforms(folder, model, colours, names)
    rows = [
        {
            "file": f"images/{name}",
            "angle": round(pose.angle, 3) % 360,
            "elevation": round(pose.elevation, 3),
            "source_angle": round(view.angle, 3),
            "error_px": error and round(error, 3),
            "source": view.origin.get("file", view.frame),
        }
        for name, pose, view, error in zip(
            names, posed.poses, taken, model.view_errors, strict=True
        )
    ]
    write_csv(folder / "views.csv", rows)
    facts = {
        "Views": f"{len(names)}",
        "Points": f"{len(model.points):,}",
        "Median error": "none measured" if model.error is None else f"{model.error:.2f} px",
        "Focal length": f"{model.cameras[0].intrinsics[0, 0]:.0f} px",
    } | posed.facts
    write_export_report(folder, table.name, model, colours, rows, shown, facts, posed.notes)
    return Export(folder, names, posed.poses, model, facts, posed.notes)


def _with_saved_truth(views: list[View]) -> list[View]:
    """A saved run opens as a folder of pictures, but it may also hold their masks and cameras."""
    if not (views[0].path and (record := find_run(views[0].path.parent))):
        return views
    saved = {c.view.path.name: c.view for c in load_run(record.parent).kept if c.view.path}
    return [
        twin.replace(picture=partial(read_picture, view.path))
        if view.path and (twin := saved.get(view.path.name))
        else view
        for view in views
    ]


def _names(views: list[View]) -> list[str]:
    """A photo keeps its stem, but for spaces, which end a name in COLMAP's text files."""
    names: dict[str, str] = {}
    for number, view in enumerate(views):
        stem = f"{number:03d}" if view.frame is None else f"frame-{view.frame:05d}"
        stem = re.sub(r"[\s\ud800-\udfff]", "_", view.path.stem) if view.path else stem
        while stem.casefold() in names:
            stem += f"-{number}"
        names[stem.casefold()] = f"{stem}.png"
    return list(names.values())


def _write_pictures(
    folder: Path,
    rings: list[Ring],
    posed: Posed,
    names: list[str],
    on_progress: Callable[..., None],
) -> tuple[Array, dict[str, Picture]]:
    """Write the pictures and masks. Give the points' colours, and a few small RGBA pictures."""
    model, seen = posed.model, posed.model.sightings
    for name in ("images", "masks"):
        (folder / name).mkdir()
    unseen = np.arange(len(seen.lengths), len(model.points))

    def write(first: int, number: int, picture: Picture, mask: Picture) -> tuple[Any, ...]:
        index, rgba = first + number, cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
        rgba = posed.lenses[index].undistort(cv2.insertChannel(mask, rgba, 3))
        mask = cv2.threshold(cv2.extractChannel(rgba, 3), 127, 255, cv2.THRESH_BINARY)[1]
        cv2.insertChannel(mask, rgba, 3)
        (folder / "images" / names[index]).write_bytes(encode_png(rgba))
        (folder / "masks" / f"{names[index]}.png").write_bytes(encode_png(mask))
        points, camera = np.append(seen.point[seen.view == index], unseen), model.cameras[index]
        places = project(camera.intrinsics @ camera.extrinsics[:3], model.points[points])
        x, y = places.clip(0, np.subtract(mask.shape[::-1], 1)).round().astype(int).T
        small = shrink(rgba, 320) if index in spread(len(names), _SHOWN) else None
        return points, rgba[y, x, :3], small

    firsts = accumulate((len(ring.views) for ring in rings), initial=0)
    results = (ring.map(partial(write, first)) for ring, first in zip(rings, firsts, strict=False))
    sums, shown = np.zeros((len(model.points), 4)), {}
    for index, (points, colours, small) in enumerate(chain.from_iterable(results)):
        sums[points] += np.c_[colours, np.ones(len(points))]
        if small is not None:
            shown[names[index]] = small
        on_progress(index + 1, len(names), "Writing")
    return np.rint(sums[:, :3] / sums[:, 3:]).astype(np.uint8), shown
