"""Triangles with one picture on them, which is all that a PyBullet shape can show."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.errors import InputError
from active_vision.imaging.pictures import Picture

Floats = NDArray[np.float64]

MAX_FACES = 2_000_000
CLAY = (190, 140, 105)  # for a mesh that names no colour
_ATLAS_TEXELS = 1 << 20


@dataclass(frozen=True)
class Surface:
    corners: Floats  # (faces, 3, 3), counter-clockwise seen from outside
    uv: Floats  # (faces, 3, 2), with v = 0 at the picture's bottom
    texture: Picture  # 8-bit RGB
    normals: Floats | None = None  # (faces, 3, 3)

    @classmethod
    def plain(cls, corners: Floats, color: ArrayLike) -> Self:
        return cls(corners, np.full((len(corners), 3, 2), 0.5), swatch(color))

    def shaded(self, colors: ArrayLike) -> Self:
        """Bake a colour for each corner, (faces, 3, 3), into an atlas with a cell for each face."""
        count = len(self.corners)
        side = int(np.clip(np.sqrt(_ATLAS_TEXELS / count), 2, 32))
        across = int(np.ceil(np.sqrt(count)))
        y, x = np.mgrid[:side, :side].reshape(2, -1) / (side - 1)
        weights = np.stack([np.maximum(1 - x - y, 0), x, y], axis=1).astype(np.float32)
        # Like colours lie together, because OpenGL blends a cell with its neighbours.
        colors = np.asarray(colors, np.float32)
        order = np.lexsort(colors[:, 0].T // 32)
        weights /= weights.sum(axis=1, keepdims=True)
        cells = (weights @ colors[order.take(np.arange(across**2), mode="clip")] + 0.5).astype(
            np.uint8
        )
        atlas = cells.reshape(across, across, side, side, 3).swapaxes(1, 2)
        row, column = np.divmod(np.argsort(order), across)
        texels = side * np.stack([column, row], axis=1)[:, None] + (side - 1) * np.eye(3)[:, 1:]
        texture = atlas.reshape(across * side, across * side, 3)[::-1]
        return replace(self, uv=(texels + 0.5) / (across * side), texture=texture)

    def select(self, faces: Any) -> Self:
        normals = None if self.normals is None else self.normals[faces]
        return replace(self, corners=self.corners[faces], uv=self.uv[faces], normals=normals)

    def reversed(self) -> Self:
        """The other side of each face."""
        other = self.select(np.s_[:, ::-1])
        return other if other.normals is None else replace(other, normals=-other.normals)

    def moved(self, matrix: Floats) -> Self:
        """After an affine transformation, 4 x 4. A mirrored surface still faces outward."""
        linear = matrix[:3, :3]
        corners = (self.corners.reshape(-1, 3) @ linear.T + matrix[:3, 3]).reshape(-1, 3, 3)
        normals = self.normals
        if normals is not None:
            normals = unit(normals.reshape(-1, 3) @ np.linalg.pinv(linear)).reshape(-1, 3, 3)
        moved = replace(self, corners=corners, normals=normals)
        return moved.select(np.s_[:, ::-1]) if np.linalg.det(linear) < 0 else moved


class Mesh(NamedTuple):
    """What a file holds, in its own coordinates."""

    surfaces: list[Surface]
    up: str = "z"
    unit: float = 1.0  # in metres, where the file says


def check_face_count(count: int, path: Path) -> None:
    if count > MAX_FACES:
        raise InputError(
            f"{path} has {count:,} faces, and the limit is {MAX_FACES:,}. "
            "Decimate it, for example in MeshLab or Blender."
        )


def swatch(color: ArrayLike) -> Picture:
    """A texture of one colour."""
    return np.full((1, 1, 3), np.clip(np.rint(color), 0, 255), np.uint8)


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-300)[..., None])


def area_vectors(corners: Floats) -> Floats:
    """Each face's normal, as long as twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
