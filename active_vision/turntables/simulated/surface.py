"""Triangles with one picture on them, which is all that a PyBullet shape can show."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.errors import InputError
from active_vision.imaging.pictures import Picture

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]

MAX_FACES = 2_000_000
CLAY = (190, 140, 105)  # for a mesh that names no colour
_ATLAS_TEXELS = 1 << 20
_MAX_MARGIN = 8192  # texels by which a clamped texture may be extended


@dataclass(frozen=True)
class Material:
    texture: Picture | None = None
    color: Floats | None = None  # RGB, 0 to 1
    transform: Floats = field(default_factory=lambda: np.eye(2, 3))  # of texture coordinates
    wrap: tuple[str, ...] = ("repeat", "repeat")  # or "clamp" or "mirror", for u and for v
    extended: dict[bytes, Picture] = field(default_factory=dict)  # the texture, by its margins


@dataclass(frozen=True)
class Surface:
    corners: Floats  # (faces, 3, 3), counter-clockwise seen from outside
    uv: Floats  # (faces, 3, 2), with v = 0 at the picture's bottom
    texture: Picture  # 8-bit RGB
    normals: Floats | None = None  # (faces, 3, 3)

    @classmethod
    def plain(cls, corners: Floats, normals: Floats | None = None) -> Self:
        return cls(np.asarray(corners), np.full((len(corners), 3, 2), 0.5), swatch(CLAY), normals)

    def painted(self, material: Material, uv: Floats | None, colors: Floats | None) -> Self:
        """Outside glTF, a texture outranks vertex colours, and they the material's colour."""
        surface = self if uv is None else self.textured(uv, material)
        if uv is not None and material.texture is not None:
            return surface
        if colors is not None and (colors.min() < 1 or material.color is None):
            return surface.tinted(colors)
        return surface if material.color is None else surface.tinted(material.color)

    def textured(self, uv: Floats, material: Material) -> Self:
        """PyBullet can only repeat a texture, so other wrap modes become a larger picture."""
        uv = np.where(np.abs(uv) < 1e6, uv, 0)  # exporters leave NaN in unused ones
        uv = uv @ material.transform[:, :2].T + material.transform[:, 2]
        texture = self.texture if material.texture is None else material.texture
        margins = np.zeros((3, 2), int)
        for axis, mode in enumerate(material.wrap):
            side, along = texture.shape[1 - axis], uv[..., axis]
            beyond = side * np.array([-along.min(), along.max() - 1])
            if mode == "repeat" or beyond.max() <= 0:
                continue
            if mode == "clamp" and beyond.max() > _MAX_MARGIN:
                raise InputError(
                    "A texture is clamped far past its edge. Bake it, and export that."
                )
            # Margins grow in steps, so that the parts of a mesh can share one picture.
            margins[1 - axis] = beyond.clip(0) // 64 * 64 + 64 if mode == "clamp" else (0, side)
            if (key := margins.tobytes()) not in material.extended:
                added = margins * (np.arange(3) == 1 - axis)[:, None]
                padded = np.pad(texture[::-1], added, "edge" if mode == "clamp" else "symmetric")
                material.extended[key] = padded[::-1]
            texture = material.extended[key]
            along[:] = (along * side + margins[1 - axis, 0]) / texture.shape[1 - axis]
        return replace(self, uv=uv, texture=texture)

    def tinted(self, colors: ArrayLike, multiply: bool = False) -> Self:
        """Give one colour, or one for each corner, from 0 to 1. It may `multiply` the texture."""
        colors = np.broadcast_to(np.asarray(colors, np.float32), self.corners.shape)
        texture = self.texture if multiply else swatch(255)
        if (colors == colors[0, 0]).all():
            return replace(self, texture=tint(texture, colors[0, 0]))
        # Colours that vary are baked into an atlas, with a cell for each face.
        count, texels = len(colors), _ATLAS_TEXELS * (4 if multiply else 1)
        side = int(np.clip(np.sqrt(texels / count), 2, max(32, *texture.shape)))
        across = int(np.ceil(np.sqrt(count)))
        y, x = np.mgrid[:side, :side].reshape(2, -1) / (side - 1)
        weights = np.stack([np.maximum(1 - x - y, 0), x, y], axis=1).astype(np.float32)
        weights /= weights.sum(axis=1, keepdims=True)
        # Like colours lie together, because OpenGL blends a cell with its neighbours.
        order = np.lexsort(colors[:, 0].T // 0.125)
        faces, samples = order.take(np.arange(across**2), mode="clip"), texture[0, 0]
        if multiply:
            extent = np.array(texture.shape[1::-1]) - 1e-6
            at = (weights @ self.uv[faces] % 1 * extent).astype(int)
            samples = texture[::-1][at[..., 1], at[..., 0]]
        cells = (weights @ colors[faces] * samples + 0.5).astype(np.uint8)
        atlas = cells.reshape(across, across, side, side, 3).swapaxes(1, 2)
        row, column = np.divmod(np.argsort(order), across)
        uv = side * np.stack([column, row], axis=1)[:, None] + (side - 1) * np.eye(3)[:, 1:]
        texture = atlas.reshape(across * side, across * side, 3)[::-1]
        return replace(self, uv=(uv + 0.5) / (across * side), texture=texture)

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
    return np.full((1, 1, 3), np.asarray(color).round().clip(0, 255), np.uint8)


def tint(texture: Picture, color: NDArray[Any]) -> Picture:
    return texture if min(color) == 1 else cv2.multiply(texture, (*color.tolist(), 1.0))


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-300)[..., None])


def area_vectors(corners: Floats) -> Floats:
    """Each face's normal, as long as twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
