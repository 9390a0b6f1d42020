"""Standing a mesh on the table: upright, on the axis, and scaled to the camera's view."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.geometry.camera import Matrix
from active_vision.turntables.simulated.camera import turn_about_z
from active_vision.turntables.simulated.repair import repair, weld
from active_vision.turntables.simulated.scene import Subject
from active_vision.turntables.simulated.surface import Floats, Surface, area_vectors

# Rows: the mesh's axes that become the world's x, y and z. With y up, +z faces the camera.
UPRIGHT = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}

_TABLE_DEPTH = 0.16  # of assets/turntable.urdf, in platter radii
_SAME_POINT = 1e-6  # as a share of the mesh's extent


@dataclass(frozen=True)
class PlacedMesh:
    """An object in the world's frame at angle 0. With its table it fills the unit sphere."""

    surfaces: list[Surface]
    vertices: NDArray[np.float32]  # (3, n)
    placement: Matrix  # from the mesh's own coordinates, 4 x 4
    scale: float  # world units for one of the mesh's
    floor: float  # the height of the platter's top
    platter: float  # its radius

    @property
    def area(self) -> float:
        doubled = (
            np.linalg.norm(area_vectors(each.corners), axis=1).sum() for each in self.surfaces
        )
        return float(sum(doubled)) / 2


def stand(surfaces: list[Surface], subject: Subject, platter: bool, pixel: float) -> PlacedMesh:
    """Set a mesh upright on the table's axis. `pixel` is the size of one in the world."""
    points = np.concatenate([surface.corners for surface in surfaces]).reshape(-1, 3)
    low, high = np.array([(column.min(), column.max()) for column in points.T]).T
    middle, extent = (low + high) / 2, (high - low).max()
    rotation = turn_about_z(subject.turn)[:3, :3] @ UPRIGHT[subject.up or "z"]
    vertices, faces = weld((points - middle) / extent, _SAME_POINT)
    x, y, z = rotation @ vertices.T

    (axis_x, axis_y), reach = _enclosing_circle(x, y)
    radii, floor = np.hypot(x - axis_x, y - axis_y), z.min()
    radius = 1.12 * max(radii[z <= floor + np.ptp(z) / 3].max(), 0.7 * reach, 0.2)
    if platter:
        radii, z = np.r_[radii, radius, radius], np.r_[z, floor, floor - _TABLE_DEPTH * radius]
    (_, height), _ = _enclosing_circle(np.r_[radii, -radii], np.r_[z, z])
    sphere = np.hypot(radii, z - height).max()

    centre, scale = np.array([axis_x, axis_y, height]), 1 / (extent * sphere)
    placement = np.eye(4)
    placement[:3] = scale * np.c_[rotation, -rotation @ middle - extent * centre]
    vertices = (vertices @ rotation.T - centre) / sphere
    surfaces, vertices = repair(
        [each.moved(placement) for each in surfaces], vertices, faces, pixel
    )
    outline = np.ascontiguousarray(vertices.T, np.float32)
    return PlacedMesh(
        surfaces, outline, placement, scale, (floor - height) / sphere, radius / sphere
    )


def _enclosing_circle(x: Floats, y: Floats) -> tuple[tuple[float, ...], float]:
    # OpenCV's tolerances are made for pixels.
    hull = cv2.convexHull(np.stack([x, y], axis=1).astype(np.float32) * 1000)
    (centre_x, centre_y), radius = cv2.minEnclosingCircle(hull)
    return (centre_x / 1000, centre_y / 1000), radius / 1000
