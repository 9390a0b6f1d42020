"""The files that COLMAP, nerfstudio and Gaussian-splatting trainers read."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from active_vision.geometry import Camera
from active_vision.geometry.bundle import Array
from active_vision.geometry.reconstruction import Reconstruction
from active_vision.storage import atomic_write, save_json

CLOUD = "points.ply"

_HALF = 0.5  # both formats put the centre of the first pixel here, and we put it at 0


def write_colmap(folder: Path, model: Reconstruction, colours: Array, names: Sequence[str]) -> None:
    """The text model. Its poses go from the object to the camera, in OpenCV's axes."""
    folder.mkdir(parents=True, exist_ok=True)
    lenses = list(dict.fromkeys(map(_pinhole, model.cameras)))
    _write_lines(folder / "cameras.txt", ([n, "PINHOLE", *k] for n, k in enumerate(lenses, 1)))

    ids = np.argsort(np.argsort(names)) + 1  # as COLMAP numbers the pictures in a new database
    seen, lines = model.sightings, list[list[Any]]()
    keypoint = np.zeros(len(seen.view), int)  # each sighting's number within its picture
    for view, (camera, name) in enumerate(zip(model.cameras, names, strict=True)):
        rotation, shift = camera.extrinsics[:3, :3], camera.extrinsics[:3, 3]
        x, y, z, w = scipy.spatial.transform.Rotation.from_matrix(rotation).as_quat()
        lens = lenses.index(_pinhole(camera)) + 1
        lines.append([ids[view], w, x, y, z, *shift, lens, name])
        here = np.flatnonzero(seen.view == view)
        keypoint[here] = np.arange(len(here))
        places = zip((seen.place[here] + _HALF).tolist(), seen.point[here].tolist(), strict=True)
        lines.append([f"{x:.3f} {y:.3f} {point + 1}" for (x, y), point in places])
    _write_lines(folder / "images.txt", lines)

    lengths = np.bincount(seen.point, minlength=len(model.points))
    errors = np.bincount(seen.point, model.misses, len(lengths)) / np.maximum(lengths, 1)
    tracks = np.split(np.column_stack([ids[seen.view], keypoint]), np.cumsum(lengths))
    rows = zip(model.points.tolist(), colours.tolist(), errors.round(3), tracks, strict=False)
    _write_lines(
        folder / "points3D.txt",
        ([n, *xyz, *rgb, error, *track.flat] for n, (xyz, rgb, error, track) in enumerate(rows, 1)),
    )


def write_transforms(
    folder: Path, model: Reconstruction, colours: Array, names: Sequence[str]
) -> None:
    """nerfstudio's file and its cloud. Its poses go from the camera, in OpenGL's axes."""
    header = ["ply", "format ascii 1.0", f"element vertex {len(colours)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {colour}" for colour in ("red", "green", "blue")]
    points = map(list.__add__, model.points.tolist(), colours.tolist(), strict=True)
    _write_lines(folder / CLOUD, [*([line] for line in header), ["end_header"], *points])

    keys = "w", "h", "fl_x", "fl_y", "cx", "cy"
    lenses = [dict(zip(keys, _pinhole(camera), strict=True)) for camera in model.cameras]
    shared = lenses[0] if all(lens == lenses[0] for lens in lenses) else {}
    # No mask_path is given: splatfacto would then leave the backdrop free to fill with floaters.
    frames = [
        {
            "file_path": f"images/{name}",
            "transform_matrix": (np.linalg.inv(camera.extrinsics) * [1, -1, -1, 1]).tolist(),
            **({} if shared else lens),
        }
        for camera, name, lens in zip(model.cameras, names, lenses, strict=True)
    ]
    record = {"camera_model": "PINHOLE", **shared, "ply_file_path": CLOUD, "frames": frames}
    save_json(folder / "transforms.json", record)


def _pinhole(camera: Camera) -> tuple[float, ...]:
    """The picture's size, which follows from its centred principal point, and the intrinsics."""
    (fx, _, x), (_, fy, y), _ = camera.intrinsics.tolist()
    return round(2 * x + 1), round(2 * y + 1), fx, fy, x + _HALF, y + _HALF


def _write_lines(path: Path, lines: Iterable[Iterable[Any]]) -> None:
    with atomic_write(path) as file:
        for words in lines:
            file.write(" ".join(map(str, words)).encode() + b"\n")
