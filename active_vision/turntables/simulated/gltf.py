"""glTF 2.0. trimesh decodes buffers, materials and nodes, and here a primitive gets its meaning.

trimesh ignores samplers, sparse accessors, most normalised ones, and all texture coordinates but
the first set. It does hand over any attribute whose name starts with "_", so we ask that way.
"""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.visual.material import PBRMaterial

from active_vision.errors import InputError
from active_vision.turntables.simulated.exchange import load, place
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import (
    Material,
    Mesh,
    Surface,
    check_face_count,
    tint,
)

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_WRAPS = {33071: "clamp", 33648: "mirror"}
_TRANSFORM, _INSTANCING = "KHR_texture_transform", "EXT_mesh_gpu_instancing"
_DRAWN = (_TRANSFORM, "KHR_mesh_quantization", "EXT_texture_webp", "KHR_materials_", "KHR_lights_")
_GAMMA = 2.2  # glTF states colours in linear light, but a picture holds them with gamma


def read_gltf(data: bytes, path: Path, resolver: AssetResolver) -> Mesh:
    files = resolver.files_of(path)
    if data.startswith(b"glTF"):
        (length,) = struct.unpack_from("<I", data, 12)
        data, files[""] = data[20 : 20 + length], data[28 + length :]
    header = json.loads(data)
    needed = {*header.get("extensionsRequired", ())}
    needed |= {_INSTANCING}.intersection(header.get("extensionsUsed", ()))
    if lacking := ", ".join(sorted(name for name in needed if not name.startswith(_DRAWN))):
        raise InputError(f"{path} needs {lacking}. Export it without compression or instancing.")
    for buffer in header.get("buffers", ()):
        uri = buffer.setdefault("uri", "")
        if uri and not uri.startswith("data:") and not resolver.find(uri, path):
            raise InputError(f"{path} keeps its shape in {uri}. Put that file beside it.")

    parts, accessors = [], header.get("accessors", [])
    for mesh in header.get("meshes", ()):
        solid = [part for part in mesh["primitives"] if part.get("mode", _TRIANGLES) >= _TRIANGLES]
        parts += [part | {"weights": mesh.get("weights", ())} for part in solid]
        mesh["primitives"] = [_asking_for_arrays(part, accessors) for part in solid]
    counts = [accessors[p.get("indices", p["attributes"]["POSITION"])]["count"] for p in parts]
    check_face_count(max(sum(counts), *(each["count"] for each in accessors), 0) // 3, path)
    scene = load(json.dumps(header).encode(), "gltf", files)
    part_of = dict(zip(map(id, scene.geometry.values()), parts, strict=True))

    materials: dict[int | None, tuple[int, Material]] = {}

    def surface(mesh: Any) -> Surface:
        part = part_of[id(mesh)]
        if (index := part.get("material")) not in materials:
            pbr = getattr(mesh.visual, "material", PBRMaterial())
            materials[index] = _material(
                pbr, index, header, resolver.decode(pbr.baseColorTexture, path)
            )
        return _surface(mesh.vertex_attributes, part, header, *materials[index])

    return Mesh(place(scene, path, surface), "y")


def _asking_for_arrays(part: Any, accessors: list[Any]) -> Any:
    """A primitive that has each accessor of `part` as an attribute, named by its number."""
    sets = [part["attributes"], *part.get("targets", ()), {"": part.get("indices", 0)}]
    attributes = {f"_{index}": index for each in sets for index in each.values()}
    for name, index in list(attributes.items()):
        for role, fields in accessors[index].get("sparse", {}).items():
            if role in ("indices", "values"):
                shape = {key: accessors[index][key] for key in ("componentType", "type")}
                shape |= {"type": "SCALAR"} if role == "indices" else {}
                attributes[name + role] = len(accessors)
                accessors.append(shape | fields | {"count": accessors[index]["sparse"]["count"]})
    attributes["POSITION"] = len(accessors)  # a copy, since trimesh would normalise it in place
    accessors.append(accessors[part["attributes"]["POSITION"]] | {"normalized": False})
    material = {"material": part["material"]} if "material" in part else {}
    return {"attributes": attributes, "mode": _STRIP, **material}  # any count makes a strip


def _surface(arrays: Any, part: Any, header: Any, uv_set: int, material: Material) -> Surface:
    def read(index: int) -> Any:
        values, accessor = np.array(arrays[f"_{index}"]), header["accessors"][index]
        if "sparse" in accessor:
            values[arrays[f"_{index}indices"].ravel()] = arrays[f"_{index}values"]
        return values / np.iinfo(values.dtype).max if accessor.get("normalized") else values

    def corners(name: str) -> Any:
        if name not in part["attributes"]:
            return None
        morphs = zip(part["weights"], part.get("targets", ()), strict=False)
        shift = sum(weight * read(target[name]) for weight, target in morphs if name in target)
        return (read(part["attributes"][name]) + np.float64(shift))[faces]

    count = header["accessors"][part["attributes"]["POSITION"]]["count"]
    order = read(part["indices"]).ravel() if "indices" in part else np.arange(count)
    at = np.arange(len(order) - 2)  # "Topology Types", in the specification's 3.7.2.1
    others = {_STRIP: [at, at + 1 + at % 2, at + 2 - at % 2], _FAN: [0 * at, at + 1, at + 2]}
    faces = order[np.transpose(others.get(part.get("mode"), [at[::3] + n for n in range(3)]))]

    surface, colors = Surface.plain(corners("POSITION"), corners("NORMAL")), corners("COLOR_0")
    shades: Any = np.ones(3) if colors is None else colors[..., :3].clip(0, 1) ** (1 / _GAMMA)
    if material.texture is not None and (uv := corners(f"TEXCOORD_{uv_set}")) is not None:
        return surface.textured(uv, material).tinted(shades, multiply=True)
    bare = "material" not in part and colors is None
    return surface if bare else surface.tinted(shades * material.color)


def _material(pbr: Any, index: int | None, header: Any, texture: Any) -> tuple[int, Material]:
    """The set of texture coordinates that a material's base colour uses, and the material."""
    color = np.ones(3) if pbr.baseColorFactor is None else pbr.baseColorFactor[:3] / 255
    color, material = color ** (1 / _GAMMA), {} if index is None else header["materials"][index]
    if texture is None:
        return 0, Material(None, color)
    older = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    info = older.get("diffuseTexture") or material["pbrMetallicRoughness"]["baseColorTexture"]
    info = info | info.get("extensions", {}).get(_TRANSFORM, {})
    cos, sin = np.cos(info.get("rotation", 0)), np.sin(info.get("rotation", 0))
    linear = np.multiply([[cos, sin], [-sin, cos]], info.get("scale", 1))
    transform = np.c_[linear, info.get("offset", (0, 0))]
    transform[1] = (0, 0, 1) - transform[1]  # glTF's v runs down the picture
    source = header["textures"][info["index"]]
    sampler = header["samplers"][source["sampler"]] if "sampler" in source else {}
    wrap = tuple(_WRAPS.get(sampler.get(axis, 0), "repeat") for axis in ("wrapS", "wrapT"))
    return info.get("texCoord", 0), Material(tint(texture, color), color, transform, wrap)
