"""Writing a source's views as a folder of pictures, with ground truth where it is known."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from active_vision.errors import InputError, RunError
from active_vision.exploration import Run
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.pose import HAIR
from active_vision.imaging.pictures import Picture, encode_png
from active_vision.storage import PathLike, prepare_folder, save_json
from active_vision.tables import write_csv
from active_vision.turntables import SourceOptions, Turntable
from active_vision.turntables.simulated import SimulatedTurntable

CAMERAS_FORMAT = 1


def render_views(
    table: Turntable,
    folder: PathLike,
    *,
    step: float | None = None,
    masks: bool = False,
    depth: bool = False,
    poses: bool = False,
    elevations: Sequence[float] | None = None,
    on_view: Callable[[int, int], object] | None = None,
) -> list[Path]:
    """Write a PNG for every `step` degrees, and `views.csv`. Return the pictures, by angle.

    From a source that has them, `masks` adds `masks/*.png`, and `poses` adds `cameras.json`. From
    the simulator, `depth` adds `depth/*.npy`. `on_view` gets (done, total).
    """
    if depth and not isinstance(table, SimulatedTurntable):
        raise InputError("This source is not simulated, so it has no depth. Give a scene or mesh.")
    shots = _shots(table, step, elevations)
    if masks or poses:
        view = table.look_from(next(iter(shots)))
        if (masks and view.mask is None) or (poses and view.camera is None):
            raise InputError("This source is not simulated, and gives no masks or poses.")
    out = prepare_folder(folder)
    rows: list[dict[str, Any]] = []
    cameras: dict[Pose, Any] = {}
    with _writer(out, rows) as write:
        for done, (pose, name) in enumerate(shots.items(), 1):
            extras: dict[str, Any] = {}
            if depth and isinstance(table, SimulatedTurntable):
                view, _, extras["depth"], _ = table.capture_truth(*pose)
            else:
                view = table.look_from(pose)
            if masks:
                extras["masks"] = view.mask
            if view.pose not in cameras:  # a recording gives its nearest
                cameras[view.pose], picture = (name, view.camera), view.picture
                row = {"angle": round(float(view.angle), 6), "elevation": float(view.elevation)}
                write({"file": name} | row, picture, extras)
            if on_view:
                on_view(done, len(shots))
    table.confirm()
    if poses:
        by_name = dict(cameras.values())
        views = [row | by_name[row["file"]].to_json() for row in rows]
        record = {
            "format": CAMERAS_FORMAT,
            "renderer": table.describe().get("renderer"),
            "width": picture.shape[1],
            "height": picture.shape[0],
            "intrinsics": views[0]["intrinsics"],
        }
        save_json(out / "cameras.json", record | {"views": views})
    return [out / row["file"] for row in rows]


def render_run(
    run: Run,
    folder: PathLike,
    *,
    step: float = 1.0,
    size: int | None = None,
    elevations: Sequence[float] | None = None,
    on_view: Callable[[int, int], object] | None = None,
) -> list[Path]:
    """Write a run's smooth turn, ring by ring. `views.csv` says which pictures are made up."""
    if run.float_pictures:
        raise InputError("This run's pictures are floats, which PNG cannot hold. Use run.turn.")
    turns = {ring: run.turn(step, ring, size) for ring in elevations or run.elevations}
    total, out = sum(map(len, turns.values())), prepare_folder(folder)
    rows: list[dict[str, Any]] = []
    with _writer(out, rows) as write:
        for elevation, turn in turns.items():
            for angle, picture, captured in turn:
                row = {"angle": angle, "elevation": elevation, "made_up": int(not captured)}
                write({"file": _name(len(rows), total)} | row, picture, {})
                if on_view:
                    on_view(len(rows), total)
    return [out / row["file"] for row in rows]


@contextmanager
def _writer(out: Path, rows: list[dict[str, Any]]) -> Iterator[Callable[..., None]]:
    """Gives a function that writes a view and lists it in `rows`, which become `views.csv`."""
    # The encoder lets go of the interpreter, so one view is encoded while the next is drawn.
    with ThreadPoolExecutor(1) as thread:
        writing: Future[None] = thread.submit(lambda: None)

        def write(row: dict[str, Any], picture: Picture, extras: dict[str, Any]) -> None:
            nonlocal writing
            writing.result()
            if not rows:  # with no table, what a kill left would pass for a turn of captures
                write_csv(out / "views.csv", [dict.fromkeys(row, "")])
            writing = thread.submit(_write_view, out / row["file"], picture, extras)
            rows.append(row)

        try:
            yield write
            writing.result()
        finally:
            rows.sort(key=lambda row: row["file"])
            if rows:
                write_csv(out / "views.csv", rows)


def _name(number: int, total: int) -> str:
    return f"{number:0{max(3, len(str(total - 1)))}d}.png"


def _shots(table: Turntable, step: float | None, rings: Sequence[float] | None) -> dict[Pose, str]:
    """Each pose to ask for, and its file. They are taken ring by ring, and numbered by angle."""
    space = table.view_space(0, sorted(set(rings)) if rings is not None and len(rings) else None)
    SourceOptions(step=step)  # checks its range
    # Only the simulator offers any angle at all.
    if step and not space.surface and (step > table.step or isinstance(table, SimulatedTurntable)):
        end = space.stops[0] + 360 if space.whole_turn else space.stops[-1] + table.step / 2
        space = ViewSpace.grid(np.arange(space.stops[0], end - HAIR, step), space.elevations)
    names = {pose: _name(number, len(space)) for number, pose in enumerate(sorted(space))}
    return dict(sorted(names.items(), key=lambda item: item[0].elevation))


def _write_view(path: Path, picture: Picture, extras: dict[str, Any]) -> None:
    try:
        path.write_bytes(encode_png(picture))
        for name, values in extras.items():
            (folder := path.parent / name).mkdir(exist_ok=True)
            if name == "masks":
                (folder / path.name).write_bytes(encode_png(np.uint8(255) * (values > 0)))
            else:
                np.save(folder / path.stem, values)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}. Earlier views are kept.") from error
