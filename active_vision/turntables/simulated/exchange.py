"""From what trimesh reads to surfaces, with textures, material colours and vertex colours."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import trimesh

from active_vision.errors import InputError
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import Material, Mesh, Surface, check_face_count


def load(data: bytes, kind: str, files: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return trimesh.load_scene(io.BytesIO(data), kind, files, process=False)


def place(scene: Any, path: Path, surface: Callable[[Any], Surface]) -> list[Surface]:
    """The `surface` of each mesh in a scene, wherever the scene's graph puts it."""
    meshes = {name: m for name, m in scene.geometry.items() if len(getattr(m, "faces", ()))}
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    placed = [(matrix, name) for matrix, name in placed if name in meshes]
    check_face_count(sum(len(meshes[name].faces) for _, name in placed), path)
    surfaces = {name: surface(mesh) for name, mesh in meshes.items()}
    return [surfaces[name].moved(matrix) for matrix, name in placed]


def painted(mesh: Any, material: Material) -> Surface:
    faces, visual = np.asarray(mesh.faces), mesh.visual
    # Reading `vertex_normals` would make trimesh invent them, smoothed across every crease.
    normals = mesh._cache["vertex_normals"]
    surface = Surface.plain(mesh.triangles, None if normals is None else np.asarray(normals)[faces])
    if visual.kind == "face":
        return surface.tinted(np.repeat(visual.face_colors[:, None, :3] / 255, 3, axis=1))
    # Beside a material, vertex colours lie among the attributes of the mesh or of its visual.
    attributes = {**getattr(visual, "vertex_attributes", {}), **mesh.vertex_attributes}
    colors = visual.vertex_colors if visual.kind == "vertex" else attributes.get("color")
    uv = getattr(visual, "uv", None)
    return surface.painted(
        material,
        None if uv is None else np.asarray(uv)[faces, :2],
        None if colors is None else trimesh.visual.to_rgba(colors)[faces, :3] / 255,
    )


def read_stl(data: bytes, path: Path, resolver: AssetResolver) -> Mesh:
    """trimesh skips a solid that has no end, and takes binary of the wrong length for text."""
    declared, lower = int.from_bytes(data[80:84], "little"), data.lower()
    end, found = 84 + 50 * declared, len(data[84:]) // 50
    if b"endfacet" in lower or b"\0" not in data[:84]:
        if lower.rfind(b"endsolid") < lower.rfind(b"endfacet"):
            raise ValueError("its last solid has no end")
        data, end = data.decode("ascii", "ignore").encode(), len(data)  # names, in any encoding
    elif len(data) < end or data[end:].strip(b"\0\x1a \r\n"):
        raise ValueError(f"its header declares {declared} faces, and {found} are there")
    return Mesh(place(load(data[:end], "stl", None), path, partial(painted, material=Material())))


def read_ply(data: bytes, path: Path, resolver: AssetResolver) -> Mesh:
    header, end, body = data.partition(b"end_header")
    name = re.search(rb"(?i)TextureFile +(.*\S)", header)
    material = Material(resolver.texture(name[1].decode(errors="replace"), path) if name else None)
    header = header.decode("ascii", "ignore").encode()  # its comments, in any encoding
    scene = load(header.replace(b" diffuse_", b" ") + end + body, "ply", {})
    return Mesh(place(scene, path, partial(painted, material=material)))


def read_dae(data: bytes, path: Path, resolver: AssetResolver) -> Mesh:
    root = ElementTree.fromstring(data)
    wraps = {each.text for axis in "st" for each in root.iterfind(f".//{{*}}wrap_{axis}")}

    def surface(mesh: Any) -> Surface:
        if not (pbr := getattr(mesh.visual, "material", None)):
            return painted(mesh, Material())
        texture = resolver.decode(pbr.baseColorTexture, path)
        result = painted(mesh, Material(texture, pbr.baseColorFactor[:3] / 255))
        if (other := wraps - {"WRAP"}) and np.abs(result.uv - 0.5).max() > 0.51:
            raise InputError(f"{path} needs the wrap mode {other.pop()}. Export it as glTF.")
        return result

    scene = load(_in_bind_pose(root) or data, "dae", resolver.files_of(path))
    up, unit = root.findtext("{*}asset/{*}up_axis") or "y", root.find("{*}asset/{*}unit")
    metres = 1.0 if unit is None else float(unit.get("meter", 1))
    return Mesh(place(scene, path, surface), up.strip()[0], metres)


def _in_bind_pose(root: ElementTree.Element) -> bytes | None:
    """The document with its skinned and morphing meshes as plain ones. trimesh skips those."""
    controllers = {f"#{each.get('id')}": each for each in root.iterfind(".//{*}controller")}
    for scene in root.iterfind(".//{*}visual_scene"):
        for instance in scene.findall(".//{*}instance_controller"):
            tag, url = instance.tag.removesuffix("instance_controller"), instance.attrib["url"]
            node = ElementTree.SubElement(scene, f"{tag}node")
            for _ in range(2):  # a skin may lie over a morph
                if (step := controllers.get(url, root).find("*[@source]")) is not None:
                    url = step.attrib["source"]
                    if matrix := step.findtext("{*}bind_shape_matrix"):
                        ElementTree.SubElement(node, f"{tag}matrix").text = matrix
            plain = ElementTree.SubElement(node, f"{tag}instance_geometry", url=url)
            plain.extend(instance.findall("{*}bind_material"))
    return ElementTree.tostring(root) if controllers else None
