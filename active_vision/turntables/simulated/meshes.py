"""Reading a mesh of any format, or saying why it cannot be read."""

import re
from pathlib import Path

import numpy as np

from active_vision.errors import InputError
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import Mesh, area_vectors, check_face_count
from active_vision.turntables.simulated.wavefront import read_obj

_KINDS = ("OBJ", "STL", "PLY", "DAE", "GLB", "GLTF", "URDF")


def read_mesh(path: Path, resolver: AssetResolver) -> Mesh:
    data, kind = resolver.read(path), path.suffix.upper()[1:]
    if kind not in _KINDS:
        raise InputError(f"{path} is not a mesh. Give a file of {', '.join(_KINDS)}.")
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the mesh. Run `git lfs pull`.")
    check_face_count(declared := _declared_faces(data, kind), path)
    try:
        with np.errstate(all="ignore"):
            mesh = _parse(data, kind, path, resolver)
        check_face_count(found := sum(len(each.corners) for each in mesh.surfaces), path)
        if kind == "PLY" and found < declared:
            raise ValueError(f"{found} of its {declared} faces are there")
    except InputError:
        raise
    except Exception as error:  # a parser that meets junk can raise anything
        raise InputError(
            f"{path} cannot be read as {kind} ({type(error).__name__}: {error!s:.120}). "
            "It is damaged, cut short or of another format: export it again."
        ) from error
    if not all((np.abs(surface.corners) < 1e30).all() for surface in mesh.surfaces):
        raise InputError(f"{path} has coordinates that are not finite numbers. Export it again.")
    if not any(area_vectors(surface.corners).any() for surface in mesh.surfaces):
        raise InputError(
            f"{path} has no faces to draw: it is empty, a point cloud, cut short or not "
            f"{kind} at all. Export it again as a mesh of triangles."
        )
    return mesh


def _parse(data: bytes, kind: str, path: Path, resolver: AssetResolver) -> Mesh:
    if kind == "OBJ":
        return read_obj(data, path, resolver)
    from active_vision.turntables.simulated import exchange, gltf, urdf  # trimesh is slow to import

    if kind == "URDF":
        return urdf.read_urdf(data, path, resolver, read_mesh)
    readers = {"STL": exchange.read_stl, "PLY": exchange.read_ply, "DAE": exchange.read_dae}
    return readers.get(kind, gltf.read_gltf)(data, path, resolver)


def _declared_faces(data: bytes, kind: str) -> int:
    """The faces that a file says it has, found without parsing them."""
    match kind:
        case "OBJ":
            return data.count(b"\nf ")
        case "STL":
            return data.count(b"endfacet") or (len(data) - 84) // 50 * (b"\0" in data[:84])
        case "PLY":
            return sum(map(int, re.findall(rb"element\s+face\s+(\d{1,18})", data[:10_000])))
        case "DAE":
            counts = re.findall(rb"<(?:triangles|polylist)\s[^>]*count=.(\d{1,18})", data)
            return sum(map(int, counts))
    return 0
