"""A URDF as one rigid object: what its links look like, with every joint at zero."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from trimesh import creation, transformations

from active_vision.errors import InputError
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import Floats, Mesh, Surface, check_face_count

type MeshReader = Callable[[Path, AssetResolver], Mesh]

_XACRO = re.compile(rb'<xacro:|\$\{|(?:xyz|rpy)="\$\(')


def read_urdf(data: bytes, path: Path, resolver: AssetResolver, read_mesh: MeshReader) -> Mesh:
    if _XACRO.search(re.sub(rb"(?s)<!--.*?-->", b"", data)):
        raise InputError(f"{path} holds xacro macros. Run `xacro` on it, and give the result.")
    robot = fromstring(data.strip(b"\0 \t\r\n"))
    frames = _link_frames(robot, path)
    materials = {each.get("name"): each for each in robot.iter("material") if len(each)}
    meshes: dict[Path, Mesh] = {}

    def shape(geometry: Element) -> list[Surface]:
        if geometry.tag != "mesh":
            return _primitive(geometry, path)
        name = geometry.attrib["filename"]
        if not (file := resolver.find(name, path)) or file.suffix.lower() == ".urdf":
            raise InputError(f"{path} refers to the mesh {name}, which is missing. Put it there.")
        if file not in meshes:
            meshes[file] = read_mesh(file, resolver)
        scale = np.diag([*_numbers(geometry, "scale", "1") * np.full(3, meshes[file].unit), 1])
        return [surface.moved(scale) for surface in meshes[file].surfaces]

    surfaces: list[Surface] = []
    for link in robot.findall("link"):
        for visual in link.findall("visual") or link.findall("collision"):
            parts = shape(visual.findall("geometry/*")[0])
            if (material := visual.find("material")) is not None:
                material = (
                    material if len(material) else materials.get(material.get("name"), material)
                )
                parts = _dress(parts, material, path, resolver)
            surfaces += [part.moved(frames[link.get("name")] @ _origin(visual)) for part in parts]
            check_face_count(sum(len(surface.corners) for surface in surfaces), path)
    return Mesh(surfaces)


def _link_frames(robot: Element, path: Path) -> dict[str | None, Floats]:
    joints = {joint.findall("child")[0].get("link"): joint for joint in robot.findall("joint")}
    frames = {}
    for link in robot.findall("link"):
        name, frame, unused = link.get("name"), np.eye(4), dict(joints)
        while name in unused:
            joint = unused.pop(name)
            name, frame = joint.findall("parent")[0].get("link"), _origin(joint) @ frame
        if name in joints:
            raise InputError(f"{path}: the joints at {name} form a loop. A URDF must be a tree.")
        frames[link.get("name")] = frame
    return frames


def _numbers(element: Element | None, key: str, default: str) -> Floats:
    text = default if element is None else element.get(key, default)
    numbers = np.array(text.replace(", ", " ").split(), float)
    if len(numbers) not in {"rgba": (3, 4), "scale": (1, 3)}.get(key, (3,)):
        raise ValueError(f'{key}="{text}" has {len(numbers)} numbers')
    return numbers


def _origin(element: Element) -> Any:
    xyz, rpy = (_numbers(element.find("origin"), key, "0 0 0") for key in ("xyz", "rpy"))
    return transformations.compose_matrix(angles=rpy, translate=xyz)


def _primitive(geometry: Element, path: Path) -> list[Surface]:
    radius, length = (float(geometry.get(key, 0)) for key in ("radius", "length"))
    makers: dict[str, Callable[[], Any]] = {
        "box": lambda: creation.box(_numbers(geometry, "size", "")),
        "sphere": lambda: creation.icosphere(radius=radius),
        "cylinder": lambda: creation.cylinder(radius, length, sections=48),
        "capsule": lambda: creation.capsule(length, radius, count=(16, 32)),
    }
    if geometry.tag not in makers:
        raise InputError(f"{path}: cannot draw a {geometry.tag}. Use a mesh, {', '.join(makers)}.")
    if geometry.tag != "box" and radius == 0:  # marks a frame
        return []
    return [Surface.plain(makers[geometry.tag]().triangles)]


def _dress(
    parts: list[Surface], material: Element, path: Path, resolver: AssetResolver
) -> list[Surface]:
    """Apply a URDF's material to a mesh of one colour. A mesh with more keeps its own."""
    if len({part.texture.tobytes() for part in parts}) != 1 or parts[0].texture.size > 3:
        return parts
    names = [each.attrib["filename"] for each in material.findall("texture[@filename]")]
    if any(names) and resolver.locate(names[0], path):
        return [replace(part, texture=resolver.texture(names[0], path)) for part in parts]
    if (color := material.find("color")) is not None:
        return [part.tinted(_numbers(color, "rgba", "1 1 1")[:3]) for part in parts]
    return parts
