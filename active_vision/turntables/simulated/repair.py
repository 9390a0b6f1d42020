"""Mesh repair for PyBullet, which draws only the fronts of faces that are big enough."""

import zlib

import numpy as np
from numpy.typing import NDArray

from active_vision.turntables.simulated.surface import Floats, Indices, Surface, area_vectors, unit

_BEND = np.cos(np.radians(28))  # a vertex with a face this far from their mean has a crease
_CREASE = np.cos(np.radians(38))  # faces this far apart lie on two sides of it
_MAX_SPECKS = 50_000  # faces under half a pixel, which cost time and show nothing
_PINHOLES = 0.05  # open edges, over the root of the area, that still leave a shell closed


def weld(points: Floats, cell: float) -> tuple[Floats, Indices]:
    """Vertices and faces, on merging the corners in each cell of a grid over the unit sphere."""
    x, y, z = (np.rint(points / cell).astype(np.int64) + (1 << 20)).T
    _, index, counts = np.unique(x << 42 | y << 21 | z, return_inverse=True, return_counts=True)
    return _sums(index, points) / counts[:, None], index.reshape(-1, 3)


def repair(
    surfaces: list[Surface], vertices: Floats, faces: Indices, pixel: float
) -> tuple[list[Surface], Floats]:
    """Give every face normals and a visible side. `faces` are those of all the surfaces, welded."""
    areas = area_vectors(vertices[faces])
    normals = _smooth_normals(faces, areas)
    fronts, backs = _sides_in_sight(vertices, faces, areas)
    # PyBullet skips any triangle under 1/200 of a pixel, so a dense scan would be full of holes.
    sizes = np.linalg.norm(areas, axis=1)
    specks = sizes[sizes < pixel**2]
    if len(specks) > _MAX_SPECKS or specks.sum() > sizes.sum() / 10:
        vertices, faces = weld(vertices[faces.ravel()], pixel)
    whole = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    fronts, backs = fronts & whole, backs & whole

    sides, start = [], 0
    for surface in surfaces:
        own = slice(start, start := start + len(surface.corners))
        if surface.normals is not None:  # a file's own are used where they agree with their face
            agree = np.einsum("fci,fi->fc", surface.normals, areas[own]) > 0
            normals[own][agree] = surface.normals[agree]
        surface = Surface(vertices[faces[own]], surface.uv, surface.texture, normals[own])
        sides += [surface.select(fronts[own]), surface.select(backs[own]).reversed()]
    return _by_texture([side for side in sides if len(side.corners)]), vertices


def _by_texture(surfaces: list[Surface]) -> list[Surface]:
    """Join the surfaces that share a picture, since PyBullet copies it for each."""
    textures = {id(surface.texture): surface.texture for surface in surfaces}
    keys = {name: (each.shape, zlib.crc32(each.tobytes())) for name, each in textures.items()}
    groups: dict[object, list[Surface]] = {}
    for surface in surfaces:
        groups.setdefault(keys[id(surface.texture)], []).append(surface)
    return [
        Surface(
            np.concatenate([each.corners for each in group]),
            np.concatenate([each.uv for each in group]),
            group[0].texture,
            np.concatenate([np.asarray(each.normals) for each in group]),
        )
        for group in groups.values()
    ]


def _sums(groups: Indices, vectors: Floats) -> Floats:
    return np.stack([np.bincount(groups, column) for column in vectors.T], axis=1)


def _sides_in_sight(
    vertices: Floats, faces: Indices, areas: Floats
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which faces can be seen from the front, and which from behind.

    A closed shell shows one side, its back if it is inside out. An open one shows both.
    """
    count, start, end = len(vertices), faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    edges, index = np.unique(
        np.minimum(start, end) * count + np.maximum(start, end), return_inverse=True
    )
    low, high = np.divmod(edges, count)
    shells = _components(low, high, count)
    # An edge is open unless a neighbour runs along it in the opposite direction.
    unpaired = np.bincount(index, np.sign(end - start)) != 0
    lengths = np.linalg.norm(vertices[low[unpaired]] - vertices[high[unpaired]], axis=1)
    rims = np.bincount(shells[low[unpaired]], lengths, count)

    shell = shells[faces[:, 0]]
    area = np.bincount(shell, np.linalg.norm(areas, axis=1) / 2, count)
    heights = vertices[faces[:, 0]] - vertices[shell]
    volume = np.bincount(shell, np.einsum("fi,fi->f", heights, areas), count)
    is_open = rims > _PINHOLES * np.sqrt(area)
    return (is_open | (volume >= 0))[shell], (is_open | (volume < 0))[shell]


def _components(low: Indices, high: Indices, count: int) -> Indices:
    """The first vertex of each vertex's component, by hooking and pointer jumping.

    Importing SciPy for this would double the time that a scan takes to open.
    """
    roots = np.arange(count)
    while (apart := roots[low] != roots[high]).any():
        low, high = np.sort([roots[low[apart]], roots[high[apart]]], axis=0)
        np.minimum.at(roots, high, low)
        while (roots != (above := roots[roots])).any():
            roots = above
    return roots


def _smooth_normals(faces: Indices, areas: Floats) -> Floats:
    """A normal for each corner: the mean over the faces at its vertex, but not across a crease."""
    vertex, own = faces.ravel(), np.repeat(unit(areas), 3, axis=0)
    normals = unit(_sums(vertex, own))[vertex]
    bent = np.einsum("ci,ci->c", normals, own) < _BEND
    left = np.flatnonzero(np.bincount(vertex, bent)[vertex])
    normals[left] = own[left]
    # At a creased vertex, each pass gathers the faces that lie like one of them.
    for _ in range(3):
        _, leader, group = np.unique(vertex[left], return_index=True, return_inverse=True)
        alike = np.einsum("ci,ci->c", own[left], own[left[leader]][group]) > _CREASE
        normals[left[alike]] = unit(_sums(group[alike], own[left[alike]]))[group[alike]]
        left = left[~alike]
    return normals.reshape(-1, 3, 3)
