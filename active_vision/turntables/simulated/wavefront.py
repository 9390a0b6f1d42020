"""OBJ files as people save them, rewritten so that trimesh reads them rightly."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from mapbox_earcut import triangulate_float64

from active_vision.errors import InputError
from active_vision.turntables.simulated.exchange import load, painted, place
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import Material, Mesh

_TEXTURE_OPTION = re.compile(r"-(\w+)((?: +(?:[-+.\d]+|on|off))+) +")
_DENSE = 20_000  # faces, beyond which a quadrilateral is too small for its shape to show


def read_obj(data: bytes, path: Path, resolver: AssetResolver) -> Mesh:
    text = _tidy(data)
    if re.search(r"\nf 0\b", text):  # it would be read as the last vertex
        raise InputError(f"{path} has a face with vertex 0, but OBJ counts from 1. Renumber.")
    materials = _materials(text, path, resolver)

    def number(line: re.Match[str]) -> str:
        name = " ".join(line[1].split())
        # Blender writes these for faces that have no material. A lone material is always meant.
        if len(materials) > 1 and name not in (*materials, "(null)", "None", ""):
            resolver.notice(f"{path} uses the material {name}, which is not in its MTL file")
        return f"\nusemtl {list(materials).index(name) if name in materials else 0}"

    # trimesh is told only the materials' numbers, because one odd line makes it drop them all.
    mtl = "".join(f"newmtl {index}\n" for index in range(len(materials))).encode()
    text = "mtllib mtl\nusemtl 0" + re.sub(r"\nusemtl (.*)", number, _cut_polygons(text))
    scene, looks = load(text.encode(), "obj", {"mtl": mtl}), list(materials.values())
    return Mesh(place(scene, path, lambda m: painted(m, looks[int(m.visual.material.name)])))


def _tidy(data: bytes) -> str:
    """Rewrite what trimesh would misread: indents, tabs, comments and some forms of face."""
    text = "\n" + io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
    text = re.sub(r"\n +", "\n", text.replace("\t", " ").replace("\\\n", " "))
    text = re.sub("#.*", _unless_in_a_name, text)
    if re.search(r"\nf [^-\n]*-", text):
        text = "\n".join(_with_absolute_indices(text))
    if re.search(r"\nf +\d+/\d", text):  # one face without texture coordinates would lose all
        text = re.sub(r"\nf +\d+(?: |//).*", lambda f: re.sub(r"( \d+)/?", r"\1/1", f[0]), text)
    return text


def _unless_in_a_name(comment: re.Match[str]) -> str:
    """3ds Max calls its materials "Material #25"."""
    line = comment.string.rfind("\n", 0, comment.start()) + 1
    named = comment.string.startswith(("usemtl", "mtllib", "newmtl", "map_"), line)
    return comment[0] if named and comment[0][1:2] != " " else ""


def _with_absolute_indices(text: str) -> Iterator[str]:
    counts = {"v": 0, "vt": 0, "vn": 0}
    for line in text.split("\n"):
        keyword, _, rest = line.partition(" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == "f":
            corners = (zip(each.split("/"), counts.values(), strict=False) for each in rest.split())
            line = "f " + " ".join(
                "/".join(str(n + 1 + int(index)) if "-" in index else index for index, n in corner)
                for corner in corners
            )
        yield line


def _cut_polygons(text: str) -> str:
    """Cut polygons into triangles. trimesh makes fans, which would fill in the concave ones."""
    least = 4 if text.count("\nf ") < _DENSE else 5
    polygon, cuts = re.compile(rf"\nf((?: ++[\d/]++){{{least},}})"), {}
    if not (polygons := sorted(map(str.split, polygon.findall(text)), key=len)):
        return text
    vertices = np.loadtxt(re.findall(r"\nv (.*)", text), usecols=(0, 1, 2), ndmin=2)
    for size, group in groupby(polygons, len):
        faces = list(group)
        points = vertices[[[int(corner.split("/")[0]) - 1 for corner in face] for face in faces]]
        # Each polygon is seen along the axis nearest to its normal, so that it runs anticlockwise.
        normals = np.cross(points - points[:, :1], np.roll(points, -1, 1) - points).sum(axis=1)
        axis = np.abs(normals).argmax(axis=1)[:, None]
        order = (axis + np.where(np.take_along_axis(normals, axis, 1) > 0, [1, 2], [2, 1])) % 3
        for face, outline in zip(faces, np.take_along_axis(points, order[:, None], 2), strict=True):
            corners = [face[at] for at in triangulate_float64(outline, np.array([size], np.uint32))]
            cuts[tuple(face)] = ("\nf {} {} {}" * (len(corners) // 3)).format(*corners)
    return polygon.sub(lambda face: cuts[tuple(face[1].split())], text)


def _materials(text: str, path: Path, resolver: AssetResolver) -> dict[str, Material]:
    """The materials in the MTL files that an OBJ names, or one made of the picture beside it."""
    lines, files = re.findall(r"\nmtllib (.*)", text), []
    for line in dict.fromkeys(lines):
        # A line names one file, which may have spaces in its name, or several.
        names = [line] if resolver.find(line, path) else re.split(r"(?i)(?<=\.mtl) +", line)
        files += [file for name in names if (file := resolver.find(name, path))]
    if lines and not files:  # the pair may have been renamed together
        files = list(filter(None, [resolver.find(f"{path.stem}.mtl", path)]))
    if materials := {name: each for file in files for name, each in _read_mtl(file, resolver)}:
        return materials
    if "\nvt " in text and (picture := resolver.lone_picture(path)):
        return {"": Material(resolver.texture(picture, path))}
    if lines:
        resolver.notice(f"{path} refers to {lines[0].strip()}, which is missing")
    return {"": Material()}


def _read_mtl(file: Path, resolver: AssetResolver) -> Iterator[tuple[str, Material]]:
    for block in re.split(r"(?i)\nnewmtl\b", _tidy(resolver.read(file)))[1:]:
        material = Material()
        for values in re.findall(r"(?i)\nKd +(.*)", block):
            try:
                color = np.resize(np.asarray_chkfinite(values.split(), float), 3)
                material = Material(color=(color / 255 if color.max() > 2 else color).clip(0, 1))
            except ValueError:
                resolver.notice(f"{file} has the colour {values!r}, which is not RGB")
        for written in re.findall(r"(?i)\nmap_Kd +(\S.*)", block):
            options = {key: values.split() for key, values in _TEXTURE_OPTION.findall(written)}
            name = re.sub(f"^({_TEXTURE_OPTION.pattern})*", "", written).strip()
            scale, offset = [*options.get("s", ()), 1, 1][:2], [*options.get("o", ()), 0, 0][:2]
            material = replace(
                material,
                texture=resolver.texture(name, file),
                transform=np.c_[np.diag(np.array(scale, float)), np.array(offset, float)],
                wrap=("clamp" if options.get("clamp") == ["on"] else "repeat",) * 2,
            )
        yield " ".join(block.partition("\n")[0].split()), material
