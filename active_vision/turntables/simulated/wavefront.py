"""OBJ files as people save them, with their MTL files.

trimesh is not used: it misreads many such files, and takes longer to import than a scan to explore.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from mapbox_earcut import triangulate_float64

from active_vision.errors import InputError
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import Floats, Indices, Material, Mesh, Surface

_TEXTURE_OPTION = re.compile(r"-(\w+)((?: +(?:[-+.\d]+|on|off))+) +")
_NO_MATERIAL = ("", "(null)", "None")  # as Blender writes it


def read_obj(data: bytes, path: Path, resolver: AssetResolver) -> Mesh:
    text = _tidy(data)
    if re.search(r"\nf [^-\n]*-", text):
        text = "\n".join(_with_absolute_indices(text))
    vertices, uvs, normals = _table(text, "v", 6), _table(text, "vt", 2), _table(text, "vn", 3)
    materials = _materials(text, path, resolver)

    rows: dict[str, list[str]] = defaultdict(list)  # of faces, by material
    for block in text.split("\nusemtl "):
        name = " ".join(block.partition("\n")[0].split())
        if len(materials) > 1 and name not in (*materials, *_NO_MATERIAL):
            resolver.notice(f"{path} uses the material {name}, which is not in its MTL file")
        # A lone material is always the one that is meant.
        rows[name if name in materials else next(iter(materials))] += _rows(block, "f")

    surfaces = []
    for name, faces in rows.items():
        if not (triangles := [_triangles(each, vertices[:, :3]) for each in _polygons(faces)]):
            continue
        v, vt, vn = np.concatenate(triangles).transpose(2, 0, 1)
        if not v.all():
            raise InputError(f"{path} has a face with vertex 0, but OBJ counts from 1. Renumber.")
        # Texture coordinates and normals that are not in the file count as not given.
        vt, vn = vt * (vt < len(uvs)), vn * (vn < len(normals))
        shape = Surface.plain(vertices[v, :3], normals[vn] if vn.any() else None)
        uv = uvs[vt] if vt.any() else None
        colors = None if np.isnan(vertices[v, 5]).any() else _as_fractions(vertices[:, 3:])[v]
        surfaces.append(shape.painted(materials[name], uv, colors))
    return Mesh(surfaces)


def _rows(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n{keyword} (.*)", text)


def _table(text: str, keyword: str, width: int) -> Floats:
    """The rows of one keyword, numbered from 1. Row 0, and what a row leaves out, is NaN."""
    padding = " nan" * width
    return np.loadtxt(
        [row + padding for row in ("", *_rows(text, keyword))], usecols=range(width), ndmin=2
    )


def _polygons(rows: list[str]) -> Iterator[Indices]:
    """Each set of faces of one form, as (faces, corners, 3): v, vt and vn, with 0 for none."""
    forms = defaultdict(list)
    for row in rows:
        forms[len(row.split()), row.count("/")].append(row)
    for (corners, _), faces in forms.items():
        if corners >= 3:
            numbers = "\n".join(faces).replace("//", "/0/").replace("/", " ")
            indices = np.loadtxt(io.StringIO(numbers), np.intp).reshape(len(faces), corners, -1)
            yield np.pad(indices, ((0, 0), (0, 0), (0, 3 - indices.shape[2])))


def _triangles(polygons: Indices, vertices: Floats) -> Indices:
    """Cut convex polygons into fans, and the others, which a fan would fill in, by their ears."""
    if (size := polygons.shape[1]) == 3:
        return polygons
    points = vertices[polygons[..., 0]]
    edges = np.roll(points, -1, axis=1) - points
    normals = np.cross(points - points[:, :1], edges).sum(axis=1)
    turns = np.einsum("fci,fi->fc", np.cross(edges, np.roll(edges, -1, axis=1)), normals)
    concave = (turns < 0).any(axis=1)
    pieces = [polygons[~concave][:, [(0, n, n + 1) for n in range(1, size - 1)]]]
    for polygon, outline, normal in zip(
        *(a[concave] for a in (polygons, points, normals)), strict=True
    ):
        # It is seen along the axis nearest to its normal, so that it runs anticlockwise.
        axis = np.abs(normal).argmax()
        plane = (axis + np.array([1, 2] if normal[axis] > 0 else [2, 1])) % 3
        pieces.append(polygon[triangulate_float64(outline[:, plane], np.array([size], np.uint32))])
    return np.concatenate([piece.reshape(-1, 3, 3) for piece in pieces])


def _as_fractions(colors: Floats) -> Floats:
    """Colours are written from 0 to 1, or by some programs from 0 to 255."""
    return np.clip(colors / 255 if np.nanmax(colors) > 2 else colors, 0, 1)


def _tidy(data: bytes) -> str:
    """The text without indents, tabs, continued lines and comments. A newline leads each line."""
    text = "\n" + io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
    text = re.sub(r"\n +", "\n", text.replace("\t", " ").replace("\\\n", " "))
    return re.sub("#.*", _unless_in_a_name, text)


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


def _materials(text: str, path: Path, resolver: AssetResolver) -> dict[str, Material]:
    """The materials in the MTL files that an OBJ names, or one made of the picture beside it."""
    lines, files = _rows(text, "mtllib"), []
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
                material = Material(color=_as_fractions(color))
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
