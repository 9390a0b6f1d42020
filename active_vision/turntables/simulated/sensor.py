"""Sensor noise that depends on the seed and the pose alone."""

from statistics import NormalDist

import cv2
import numpy as np

from active_vision.geometry import Pose
from active_vision.imaging.pictures import BT601, Picture
from active_vision.turntables.simulated.scene import Sensor

_ZERO = 128


class SensorNoise:
    """White Gaussian noise. Random bytes index its 256 quantiles, which is far the cheapest way."""

    def __init__(self, sensor: Sensor) -> None:
        quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / 256) for rank in range(256)])
        levels = np.rint(255 * sensor.noise * quantiles)
        self._levels = (levels + _ZERO).astype(np.uint8)
        self._deviation = float(levels.std()) / 255
        self._seed = sensor.seed

    def in_working_image(self, color: bool) -> float:
        """The root mean square left after averaging four pixels, and three channels for grey."""
        return self._deviation / 2 * (1.0 if color else float(np.linalg.norm(BT601)))

    def add(self, picture: Picture, pose: Pose) -> Picture:
        if not self._deviation:
            return picture
        stream = np.random.SFC64([self._seed, *(round(part * 1e6) % 2**32 for part in pose)])
        ranks = stream.random_raw(picture.size // 8 + 1).view(np.uint8)[: picture.size]
        noise = cv2.LUT(ranks.reshape(picture.shape), self._levels)
        return cv2.addWeighted(picture, 1, noise, 1, -_ZERO)
