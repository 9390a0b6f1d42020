"""The camera that took a picture."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Matrix = NDArray[np.float64]


class Camera(NamedTuple):
    """A pinhole camera, in OpenCV's conventions.

    Its x points right, y down and z forward, and (0, 0) is the centre of the top left pixel.
    """

    intrinsics: Matrix  # 3 x 3, in pixels of the whole picture
    extrinsics: Matrix  # 4 x 4 and rigid, from the object's coordinates to the camera's

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(matrix).tolist() for name, matrix in self._asdict().items()}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(*(np.array(record[name], float) for name in cls._fields))
