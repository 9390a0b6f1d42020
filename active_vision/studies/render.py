"""Writing a source's views as a folder of pictures, with ground truth where it is known."""

import io
import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from active_vision.errors import InputError, RunError
from active_vision.imaging.pictures import encode_png
from active_vision.storage import PathLike, prepare_folder, write_csv
from active_vision.turntables import SourceOptions, Turntable, View
from active_vision.turntables.simulated import SimulatedTurntable, Truth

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

    From the simulator, `masks` adds `masks/*.png`, `depth` adds `depth/*.npy`, and `poses` adds
    `cameras.json`, with the intrinsics and each view's pose. `on_view` gets (done, total).
    """
    simulator = table if isinstance(table, SimulatedTurntable) else None
    if (masks or depth or poses) and not simulator:
        raise InputError(f"{table.name} is not simulated, so it has no masks, depth or poses.")
    shots = _shots(_angles(table, step), _rings(table, elevations))
    out = prepare_folder(folder)
    files: dict[tuple[float, float], str] = {}
    extrinsics: dict[str, Any] = {}
    # OpenCV lets go of the interpreter, so one view is encoded while the next is drawn.
    with ThreadPoolExecutor(1) as writer:
        writing: Future[None] = writer.submit(lambda: None)
        try:
            for done, (name, angle, elevation) in enumerate(shots, 1):
                truth = None
                if simulator and (masks or depth or poses):
                    truth = simulator.capture_truth(angle, elevation)
                    extrinsics[name] = truth.extrinsics.tolist()
                view = truth.view if truth else table.capture(angle, elevation)
                writing.result()
                if (view.angle, view.elevation) not in files:  # a recording gives its nearest
                    files[view.angle, view.elevation] = name
                    writing = writer.submit(_write_view, out / name, view, truth, masks, depth)
                if on_view:
                    on_view(done, len(shots))
            writing.result()
        finally:
            rows = sorted(
                (name, round(float(angle), 6), float(elevation))
                for (angle, elevation), name in files.items()
            )
            if rows:
                listing = [{"file": f, "angle": a, "elevation": e} for f, a, e in rows]
                write_csv(out / "views.csv", listing)
    table.confirm()
    if simulator and poses:
        _write_cameras(out / "cameras.json", simulator, rows, extrinsics)
    return [out / name for name, _, _ in rows]


def _angles(table: Turntable, step: float | None = None) -> list[float]:
    """The angles to ask for at each elevation, rising. Only the simulator offers any at all."""
    angles = table.stops()
    if step is not None:
        SourceOptions(step=step)  # checks its range
        if step > table.step or isinstance(table, SimulatedTurntable):
            end = angles[0] + 360 if table.whole_turn else angles[-1] + table.step / 2
            angles = np.arange(angles[0], end - 1e-6, step)
    return sorted((angles % 360).tolist())


def _rings(table: Turntable, elevations: Sequence[float] | None) -> Sequence[float | None]:
    if elevations is None or not len(elevations):
        return table.rings if table.tilts and table.rings else [None]
    if not table.tilts:
        raise InputError(f"The camera of {table.name} cannot tilt. Leave out the elevations.")
    if not all(-90 <= elevation <= 90 for elevation in elevations):
        raise InputError(f"The elevations are {list(elevations)}; give -90 to 90 degrees.")
    for elevation in elevations if table.rings else ():
        table.capture(0, elevation)  # a recording refuses a ring that it lacks
    return sorted(set(elevations))


def _shots(
    angles: Sequence[float], rings: Sequence[float | None]
) -> list[tuple[str, float, float | None]]:
    """Each view's file and pose. They are taken ring by ring, and numbered angle by angle."""
    digits = max(3, len(str(len(angles) * len(rings) - 1)))
    return [
        (f"{stop * len(rings) + ring:0{digits}d}.png", angle, elevation)
        for ring, elevation in enumerate(rings)
        for stop, angle in enumerate(angles)
    ]


def _write_view(path: Path, view: View, truth: Truth | None, masks: bool, depth: bool) -> None:
    _write(path, encode_png(view.picture))
    if truth and masks:
        _write(path.parent / "masks" / path.name, encode_png(truth.mask * np.uint8(255)))
    if truth and depth:
        np.save(array := io.BytesIO(), truth.depth)
        _write(path.parent / "depth" / f"{path.stem}.npy", array.getvalue())


def _write_cameras(
    path: Path,
    table: SimulatedTurntable,
    rows: Sequence[tuple[str, float, float]],
    extrinsics: dict[str, Any],
) -> None:
    cameras = {
        "format": CAMERAS_FORMAT,
        "renderer": table.renderer,
        "width": table.camera.width,
        "height": table.camera.height,
        "intrinsics": table.camera.intrinsics.tolist(),
        "views": [
            {"file": name, "angle": angle, "elevation": elevation, "extrinsics": extrinsics[name]}
            for name, angle, elevation in rows
        ],
    }
    _write(path, json.dumps(cameras).encode())


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}. Earlier views are kept.") from error
