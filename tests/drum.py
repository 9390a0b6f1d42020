"""A turntable small enough for hundreds of runs: a painted drum, drawn with NumPy."""

import numpy as np

from active_vision import RunError, Turntable, View
from active_vision.imaging.pictures import encode_png


class Drum(Turntable):
    name = "drum"

    def __init__(self, seed=0, step=1.0, fails_at=None, repeatable=True):
        random = np.random.default_rng(seed)
        self.step, self.fails_at, self.repeatable = step, fails_at, repeatable
        self.spots = random.uniform(0, 1, (40, 3)) ** [1.7, 1, 1] * [360, 24, 1]
        self.visited = []

    def capture(self, angle, elevation=None):
        if len(self.visited) == self.fails_at:
            raise RunError("The camera was unplugged.")
        self.visited.append(angle % 360)
        turned = np.radians(self.spots[:, 0] + angle % 360)
        y, x = np.mgrid[:24, :24, :1][:2]
        distance = (x - 12 - 11 * np.sin(turned)) ** 2 + (y - self.spots[:, 1]) ** 2
        paint = np.exp(-distance / 4) * self.spots[:, 2] * np.maximum(np.cos(turned), 0)
        return View((40 + 200 * paint.sum(-1).clip(0, 1)).astype(np.uint8), angle % 360)


def photograph(folder, seed=0, step=10):
    """Save one turn of a drum as a folder of pictures."""
    folder.mkdir(parents=True)
    for number, angle in enumerate(range(0, 360, step)):
        (folder / f"view{number}.png").write_bytes(encode_png(Drum(seed).capture(angle).picture))
    return folder
