"""OBJ files. Importing trimesh takes longer than exploring a scan, so plain scans bypass it."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.pictures import Picture
from active_vision.turntables.simulated.companions import Companions
from active_vision.turntables.simulated.surface import CLAY, Surface, swatch

_TEXTURE_OPTIONS = re.compile(r"(?:-\w+(?: +(?:[-+.\d]+|on|off))+ +)*")
_MOVED_TEXTURE = re.compile(r"-s(?!( +1(\.0*)?){2} )|-o(?!( +0(\.0*)?){2} )")


@dataclass
class Material:
    color: NDArray[np.float64] | None = None  # RGB, 0 to 1
    texture: str | None = None


def as_text(data: bytes) -> str:
    return "\n" + io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def tidy_obj(text: str) -> str:
    """Rewrite what trimesh would misread: indents, tabs, comments and relative indices."""
    text = re.sub(r"\n +", "\n", text.replace("\t", " ").replace("\\\n", " "))
    text = re.sub("#.*", _unless_in_a_name, text)
    if not re.search(r"\nf [^-\n]*-", text):
        return text
    lines, counts = text.split("\n"), {"v": 0, "vt": 0, "vn": 0}
    for number, line in enumerate(lines):
        keyword, _, rest = line.partition(" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == "f":
            corners = (zip(each.split("/"), counts.values(), strict=False) for each in rest.split())
            lines[number] = "f " + " ".join(
                "/".join(str(n + 1 + int(index)) if "-" in index else index for index, n in corner)
                for corner in corners
            )
    return "\n".join(lines)


def _unless_in_a_name(comment: re.Match[str]) -> str:
    """3ds Max calls its materials "Material #25"."""
    line = comment.string.rfind("\n", 0, comment.start()) + 1
    named = comment.string.startswith(("usemtl", "mtllib"), line) and comment[0][1:2] != " "
    return comment[0] if named else ""


def with_uv_throughout(text: str) -> str:
    """If only some faces of a material have texture coordinates, trimesh drops them all."""
    if not re.search(r"\nf +\d+/\d", text):
        return text
    return re.sub(r"\nf +\d+(?: |//).*", lambda face: re.sub(r"( \d+)/?", r"\1/1", face[0]), text)


def read_materials(
    text: str, path: Path, companions: Companions
) -> tuple[dict[str, Material], Path | None]:
    """The materials in the MTL files that an OBJ names, and the first file's path."""
    files = []
    for line in dict.fromkeys(_rows(text, "mtllib")):
        # A line names one file, which may have spaces in its name, or several.
        names = [line] if companions.find(line, path) else re.split(r"(?i)(?<=\.mtl) +", line)
        files += [file for name in names if (file := companions.find(name, path))]
    if not files and "\nmtllib " in text:  # the pair may have been renamed together
        files = list(filter(None, [companions.find(f"{path.stem}.mtl", path)]))
    materials: dict[str, Material] = {}
    for file in files:
        materials |= _parse_mtl(file, companions)
    if not materials:
        return materials, None
    used = [" ".join(name.split()) for name in _rows(text, "usemtl")]
    # Blender writes these two for faces that have no material.
    known = {*materials, "(null)", "None", ""}
    if len(materials) > 1 and (lost := [name for name in used if name not in known]):
        companions.notice(f"{path} uses the material {lost[0]}, which is not in {files[0].name}")
    return materials, files[0]


def _parse_mtl(file: Path, companions: Companions) -> dict[str, Material]:
    """Only what is drawn. One odd line makes trimesh drop every material, without a word."""
    materials, material = {}, Material()
    for line in as_text(companions.read(file)).replace("\t", " ").splitlines():
        keyword, _, rest = line.split(" # ")[0].strip().partition(" ")
        match keyword.lower(), rest.strip():
            case "newmtl", name:
                material = materials[" ".join(name.split())] = Material()
            case "kd", values:
                try:
                    color = np.resize(np.array(values.split("#")[0].split(), float), 3)
                    material.color = color / 255 if color.max() > 2 else color.clip(0, 1)
                except ValueError:
                    companions.notice(f"{file} has the colour {values!r}, which is not RGB")
            case "map_kd", written if written:
                material.texture = _TEXTURE_OPTIONS.sub("", written, count=1)
                if _MOVED_TEXTURE.search(written.removesuffix(material.texture)):
                    companions.notice(f"{file} has a texture's -s or -o, which is not supported")
    return materials


def as_mtl(materials: dict[str, Material]) -> str:
    lines = []
    for name, material in materials.items():
        lines.append(f"newmtl {name}")
        if material.color is not None:
            lines.append("Kd {:f} {:f} {:f}".format(*material.color))
        if material.texture:
            lines.append(f"map_Kd {material.texture}")
    return "\n".join(lines)


def texture_without_mtl(text: str, path: Path, companions: Companions) -> Picture:
    if "\nvt " in text and (picture := companions.lone_picture(path)):
        return companions.texture(io.BytesIO(companions.read(picture)), picture)
    for name in _rows(text, "mtllib")[:1]:
        companions.missing(name, path)
    return swatch(CLAY)


def read_scan(text: str, path: Path, companions: Companions) -> Surface | None:
    """Read an OBJ that is all triangles under one texture. For any other, return None."""
    faces = _rows(text, "f")
    if not faces or "\nvt " not in text:
        return None
    try:
        kinds = ("v", "vt", "vn")[: faces[0].count("/") // 3 + 1]
        indices = _table("\n".join(faces).replace("/", " ").split("\n"), np.intp)
        indices = indices.reshape(len(faces), 3, len(kinds)) - 1
        corners, uv, *normals = (
            _table(_rows(text, kind), float).take(indices[..., column], axis=0)
            for column, kind in enumerate(kinds)
        )
    except (ValueError, IndexError):
        return None
    if corners.shape[2] != 3 or uv.shape[2] < 2 or any(each.shape[2] != 3 for each in normals):
        return None

    materials, mtl = read_materials(text, path, companions)
    if not mtl:
        return Surface(corners, uv[..., :2], texture_without_mtl(text, path, companions), *normals)
    first, *others = materials.values()
    if others or not first.texture or not (picture := companions.find(first.texture, mtl)):
        return None
    texture = companions.texture(io.BytesIO(companions.read(picture)), picture)
    return Surface(corners, uv[..., :2], texture, *normals)


def _rows(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n{keyword} (.*)", text)


def _table(rows: list[str], dtype: Any) -> NDArray[Any]:
    if not rows:
        raise ValueError("no rows")
    return np.loadtxt(rows, dtype, ndmin=2)
