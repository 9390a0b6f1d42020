"""Handing a surface to PyBullet, as bodies whose origin is the centre of the platter."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.pictures import Picture
from active_vision.turntables.simulated.bullet import Client
from active_vision.turntables.simulated.surface import Floats, Surface

_FACES_PER_SHAPE = 2700 if sys.platform == "darwin" else 32_000  # what one command can carry
_FINGERPRINT = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])
_ROWS: dict[str, list[list[float]]] = {"vertices": [], "normals": [], "uvs": []}
_INDICES: list[int] = []


def load_lists(client: Client, surface: Surface, floor: float, picture: Path) -> list[int]:
    """The quick way, which only the tiny renderer knows. Call it under `silence`, which locks."""
    _write_picture(picture, surface.texture)
    texture, bodies = client.loadTexture(str(picture)), []
    for start in range(0, len(surface.corners), _FACES_PER_SHAPE):
        parts, indices = _indexed(surface.select(slice(start, start + _FACES_PER_SHAPE)), floor)
        with _lent(parts, indices) as mesh:
            bodies.append(_body(client, **mesh))
        client.changeVisualShape(bodies[-1], -1, textureUniqueId=texture)
    return bodies


@contextmanager
def _lent(parts: list[Floats], indices: NDArray[np.intp]) -> Iterator[dict[str, list[Any]]]:
    """A mesh as lists. PyBullet leaks each row and index that it reads, so meshes share them."""
    count = len(parts[0])
    _INDICES.extend(range(len(_INDICES), count))
    mesh: dict[str, list[Any]] = {"indices": np.array(_INDICES, object)[indices].tolist()}
    for (name, rows), part in zip(_ROWS.items(), parts, strict=True):
        rows.extend([] for _ in range(count - len(rows)))
        mesh[name] = rows[:count]
        for row, values in zip(mesh[name], zip(*part.T.tolist(), strict=True), strict=True):
            row[:] = values
    try:
        yield mesh
    finally:
        for leaked in mesh.values():
            leaked.clear()


def load_files(client: Client, surface: Surface, floor: float, picture: Path) -> list[int]:
    """The way that OpenGL needs: an OBJ with its MTL."""
    height, width = surface.texture.shape[:2]
    # OpenGL reads rows in words of four bytes, and PyBullet does not pad them.
    shape = width + -width % 4, height
    _write_picture(picture, cv2.resize(surface.texture, shape, None, 0, 0, cv2.INTER_NEAREST_EXACT))
    picture.with_suffix(".mtl").write_text(f"newmtl paint\nmap_Kd {picture.name}\n")
    parts, indices = _indexed(surface, floor)
    with picture.with_suffix(".obj").open("w") as file:
        file.write(f"mtllib {picture.stem}.mtl\nusemtl paint\n")
        for keyword, part in zip(("v", "vn", "vt"), parts, strict=True):
            np.savetxt(file, part, keyword + " %.7f" * part.shape[1])
        np.savetxt(file, indices.repeat(3).reshape(-1, 9) + 1, "f" + " %d/%d/%d" * 3)
    return [_body(client, fileName=file.name)]


def _write_picture(path: Path, texture: Picture) -> None:
    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(texture, cv2.COLOR_RGB2BGR))[1].data)


def _indexed(surface: Surface, floor: float) -> tuple[list[Floats], NDArray[np.intp]]:
    """The positions, normals and texture coordinates of the distinct corners, and their indices."""
    assert surface.normals is not None
    rows = np.dstack([surface.corners - (0, 0, floor), surface.normals, surface.uv]).reshape(-1, 8)
    # Sorting whole rows is ten times slower than sorting a sum that only equal rows share.
    _, first, indices = np.unique(rows @ _FINGERPRINT, return_index=True, return_inverse=True)
    order = np.argsort(first)  # in the order of use, which the renderer's cache repays
    return np.split(rows[first[order]], [3, 6], axis=1), np.argsort(order)[indices]


def _body(client: Client, **mesh: Any) -> int:
    shape = client.createVisualShape(
        client.api.GEOM_MESH, rgbaColor=(1, 1, 1, 1), specularColor=(0.1, 0.1, 0.1), **mesh
    )
    return int(client.createMultiBody(baseVisualShapeIndex=shape))
