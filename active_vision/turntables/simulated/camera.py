"""A pinhole camera that orbits the origin, in OpenCV's conventions.

The table's axis is the world's z. The camera stands on the -y side. Its own x points right, y
down and z forward, and pixel (0, 0) is the centre of the top left pixel.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from active_vision.geometry.camera import Matrix
from active_vision.imaging.pictures import Crop
from active_vision.turntables.simulated.scene import Optics

_REACH = 1.5  # the scene lies within 1 of the origin; nothing past this is drawn


def turn_about_z(degrees: float) -> Matrix:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, 0, 0], [sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class PinholeCamera:
    width: int
    height: int
    focal: float  # in pixels
    distance: float

    @classmethod
    def framing(cls, optics: Optics, size: int) -> Self:
        """The camera that holds the unit sphere, in a picture of twice the working `size`."""
        width = 2 * max(1, round(size * min(1, optics.aspect)))
        height = 2 * max(1, round(size / max(1, optics.aspect)))
        slope = np.tan(np.radians(optics.fov / 2))
        distance = 1 / np.sin(np.arctan(optics.fill * slope))
        return cls(width, height, float(min(width, height) / 2 / slope), float(distance))

    @property
    def frame(self) -> Crop:
        return Crop(0, 0, self.width, self.height)

    @property
    def intrinsics(self) -> Matrix:
        x, y = (self.width - 1) / 2, (self.height - 1) / 2
        return np.array([[self.focal, 0, x], [0, self.focal, y], [0, 0, 1]])

    @property
    def _clip(self) -> tuple[float, float]:
        return max(self.distance - _REACH, 0.1), self.distance + _REACH

    def extrinsics(self, elevation: float) -> Matrix:
        """From the world to the camera, 4 x 4."""
        cos, sin = np.cos(np.radians(elevation)), np.sin(np.radians(elevation))
        return np.array(
            [[1, 0, 0, 0], [0, -sin, -cos, 0], [0, cos, -sin, self.distance], [0, 0, 0, 1]]
        )

    def window(self, points: NDArray[np.float32], angle: float, elevation: float) -> Crop:
        """The box of pixels that `points` (3, n) can touch, once the table has turned."""
        matrix = self.intrinsics @ (self.extrinsics(elevation) @ turn_about_z(angle))[:3]
        seen = matrix[:, :3].astype(np.float32) @ points + matrix[:, 3:].astype(np.float32)
        pixels = seen[:2] / seen[2]
        left, top = (max(int(low) - 1, 0) for low in pixels.min(axis=1))
        right, bottom = (int(high) + 3 for high in pixels.max(axis=1))
        return Crop(left, top, min(right, self.width) - left, min(bottom, self.height) - top)

    def opengl(self, elevation: float, window: Crop, offset: float) -> tuple[list[float], ...]:
        """The view and projection matrices that draw only `window`, as PyBullet takes them.

        The renderer samples a pixel `offset` right of and above its bottom left corner.
        """
        near, far = self._clip
        x, y = self.intrinsics[:2, 2] - window[:2]
        projection = np.zeros((4, 4))
        projection[0, ::2] = 2 * self.focal / window.width, 1 - 2 * (x + offset) / window.width
        projection[1, 1:3] = (
            2 * self.focal / window.height,
            2 * (y + 1 - offset) / window.height - 1,
        )
        projection[2, 2:] = (far + near) / (near - far), 2 * far * near / (near - far)
        projection[3, 2] = -1
        view = np.diag([1, -1, -1, 1]) @ self.extrinsics(elevation)
        return view.ravel("F").tolist(), projection.ravel("F").tolist()

    def depth(self, buffer: NDArray[np.float32]) -> NDArray[np.float32]:
        """Distance along the camera's axis, from OpenGL's depth buffer."""
        near, far = self._clip
        return np.asarray(far * near / (far - (far - near) * buffer), np.float32)
