"""The files that COLMAP, nerfstudio and Gaussian-splatting trainers read."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from isal import isal_zlib

from active_vision.geometry import Camera
from active_vision.geometry.bundle import Array
from active_vision.geometry.reconstruction import Reconstruction
from active_vision.imaging.pictures import Picture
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


def write_png(path: Path, picture: Picture) -> None:
    """8-bit RGBA or grey. ISA-L compresses it four to eight times as fast as OpenCV's PNG does."""
    rows = picture.reshape(len(picture), -1)
    header = struct.pack(">IIBB3x", *picture.shape[1::-1], 8, 6 if picture.ndim == 3 else 0)
    packer, chunks = isal_zlib.compressobj(1), [b"IHDR" + header]
    for top in range(0, len(rows), 64):
        lines = np.insert(rows[top : top + 64], 0, 2, axis=1)  # filter 2: less the row above
        lines[top == 0 :, 1:] -= rows[max(top - 1, 0) : top + len(lines) - 1]
        chunks.append(b"IDAT" + packer.compress(lines.data))
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for chunk in *chunks, b"IDAT" + packer.flush(), b"IEND":
            file.write((len(chunk) - 4).to_bytes(4) + chunk + isal_zlib.crc32(chunk).to_bytes(4))


def _pinhole(camera: Camera) -> tuple[float, ...]:
    """The picture's size, which follows from its centred principal point, and the intrinsics."""
    (fx, _, x), (_, fy, y), _ = camera.intrinsics.tolist()
    return round(2 * x + 1), round(2 * y + 1), fx, fy, x + _HALF, y + _HALF


def _write_lines(path: Path, lines: Iterable[Iterable[Any]]) -> None:
    with atomic_write(path) as file:
        for words in lines:
            file.write(" ".join(map(str, words)).encode() + b"\n")
