"""From what trimesh reads to surfaces, with textures, material colours and vertex colours."""

import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.color import to_rgba
from trimesh.visual.material import PBRMaterial

from active_vision.errors import InputError
from active_vision.imaging.pictures import Picture, encode_png
from active_vision.turntables.simulated import wavefront
from active_vision.turntables.simulated.companions import Companions
from active_vision.turntables.simulated.polygons import cut_concave
from active_vision.turntables.simulated.surface import CLAY, Surface, check_face_count, swatch

_WHITE = np.full(3, 255)


class _Resolver(dict[str, bytes]):
    """Gives trimesh the files that it asks for, and a stand-in for a texture that is lost."""

    def __init__(self, mesh: Path, companions: Companions) -> None:
        self._mesh, self._companions = mesh, companions

    def __bool__(self) -> bool:
        return True

    def __missing__(self, name: str) -> bytes:
        path = self._companions.find(name, self._mesh)
        if name.lower().endswith((".bin", ".glbin", ".glbuf")):
            if path is None:
                raise InputError(
                    f"{self._mesh} keeps its shape in {name}. Put that file beside it."
                )
            return self._companions.read(path)
        if path is None:
            self._companions.missing(name, self._mesh)
            return encode_png(swatch(CLAY))
        data = self._companions.read(path)
        try:
            Image.open(io.BytesIO(data))
        except (OSError, Image.DecompressionBombError):  # trimesh would drop it in silence
            return encode_png(self._companions.texture(io.BytesIO(data), path))
        return data

    def get(self, name: str, default: Any = None) -> bytes:
        return self[name]


def read_obj(text: str, path: Path, companions: Companions) -> list[Surface]:
    materials, mtl = wavefront.read_materials(text, path, companions)
    resolver = _Resolver(mtl or path, companions)
    resolver["materials"] = wavefront.as_mtl(materials).encode()
    if len(materials) == 1:  # it is meant, whatever the faces call it
        text = text.replace("\nusemtl ", "\n# ")
    # Faces before any `usemtl` take the first material, as in most viewers.
    heading = "\n".join(["mtllib materials", *(f"usemtl {name}" for name in list(materials)[:1])])
    text = wavefront.with_uv_throughout(cut_concave(text))
    bare = swatch(CLAY) if mtl else wavefront.texture_without_mtl(text, path, companions)
    scene = _load((heading + text).encode(), "obj", resolver)
    return _surfaces(scene, "obj", path, companions, bare)


def read_surfaces(data: bytes, kind: str, path: Path, companions: Companions) -> list[Surface]:
    if kind == "stl" and b"endfacet" in data.lower():
        data = data.decode("ascii", "ignore").encode()  # the solid's name, in any encoding
    if kind == "ply":
        header, end, body = data.partition(b"end_header")
        data = header.replace(b" diffuse_", b" ") + end + body
    scene = _load(data, kind, _Resolver(path, companions))
    return _surfaces(scene, kind, path, companions, swatch(CLAY))


def _load(data: bytes, kind: str, resolver: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return trimesh.load_scene(io.BytesIO(data), kind, resolver, process=False)


def _surfaces(
    scene: Any, kind: str, path: Path, companions: Companions, bare: Picture
) -> list[Surface]:
    meshes = {
        name: mesh for name, mesh in scene.geometry.items() if len(getattr(mesh, "faces", ()))
    }
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    placed = [(matrix, name) for matrix, name in placed if name in meshes]
    check_face_count(sum(len(meshes[name].faces) for _, name in placed), path)
    painter = _Painter(path, companions, bare, gltf=kind in ("glb", "gltf"))
    surfaces = {name: painter.surface(mesh) for name, mesh in meshes.items()}
    return [surfaces[name].moved(matrix) for matrix, name in placed]


class _Painter:
    def __init__(self, path: Path, companions: Companions, bare: Picture, gltf: bool) -> None:
        self._path, self._companions = path, companions
        self._bare = bare  # for a mesh with no material
        self._gltf = gltf
        self._textures: dict[tuple[int, bytes], Picture] = {}

    def surface(self, mesh: Any) -> Surface:
        faces, visual = np.asarray(mesh.faces), mesh.visual
        # Reading `vertex_normals` would make trimesh invent them, smoothed across every crease.
        normals = mesh._cache["vertex_normals"]
        surface = Surface.plain(np.asarray(mesh.vertices)[faces], CLAY)
        surface = replace(surface, normals=None if normals is None else np.asarray(normals)[faces])
        if visual.kind == "face":
            return surface.shaded(np.repeat(visual.face_colors[:, None, :3], 3, axis=1))
        if visual.kind == "vertex":
            return surface.shaded(self._shown(visual.vertex_colors[:, :3])[faces])
        if visual.kind is None:
            return surface

        material, mapped = visual.material, visual.uv is not None
        if mapped:
            surface = replace(surface, uv=np.asarray(visual.uv)[:, :2][faces])
        image, color = _paint(material)
        # Only glTF multiplies its colours together. Elsewhere the more detailed one stands alone.
        tint = color if self._gltf and color is not None else _WHITE
        if mapped and image is not None:
            return replace(surface, texture=self._texture(image, tint))
        colors = visual.vertex_attributes.get("color", mesh.vertex_attributes.get("color"))
        if colors is not None and (colors := to_rgba(colors)[:, :3] / 255).min() < 1:
            return surface.shaded(self._shown(colors * tint)[faces])
        return replace(surface, texture=self._bare if color is None else swatch(self._shown(color)))

    def _texture(self, image: Image.Image, tint: Any) -> Picture:
        if (key := (id(image), tint.tobytes())) not in self._textures:
            name = image.info.get("file_path", f"in {self._path}")
            scale = (*self._shown(tint) / 255, 1.0)
            self._textures[key] = cv2.multiply(self._companions.texture(image, name), scale)
        return self._textures[key]

    def _shown(self, colors: Any) -> Any:
        """glTF states colours in linear light, but a picture holds them with gamma."""
        return 255 * (np.asarray(colors) / 255) ** (1 / 2.2 if self._gltf else 1)


def _paint(material: Any) -> tuple[Image.Image | None, Any]:
    """A material's picture and colour, without the grey ones that trimesh makes up."""
    if isinstance(material, PBRMaterial):
        color = material.baseColorFactor
        return material.baseColorTexture, _WHITE if color is None else color[:3]
    image = material.image if getattr(material.image, "format", None) else None
    return image, material.diffuse[:3] if "kd" in material.kwargs else None
