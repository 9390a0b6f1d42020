"""Small, quick pictures of a painted drum before a still backdrop, for any angle."""

from functools import lru_cache

import cv2
import numpy as np

HEIGHT, WIDTH, RADIUS = 48, 64, 22
_ROWS = slice(8, 40)
_COLUMNS = slice(WIDTH // 2 - RADIUS, WIDTH // 2 + RADIUS)


def drum(paint=lambda angle: True, folds=1, seed=0, contrast=70):
    """`paint(angle)` says where the surface is patterned; it repeats `folds` times."""
    random = np.random.default_rng(seed)
    backdrop = cv2.resize(random.uniform(70, 150, (3, 4)), (WIDTH, HEIGHT))
    blotches = np.tile(random.uniform(-1, 1, (5, 48 // folds)), (1, 3 * folds))
    pattern = cv2.resize(blotches, (3 * 720, 32), interpolation=cv2.INTER_CUBIC)[:, 720:1440]
    surface = 125 + contrast * pattern * np.array([paint(half / 2) for half in range(720)])
    longitudes = np.degrees(np.arcsin(0.85 * np.linspace(-1, 1, 2 * RADIUS)))

    def picture(angle):
        left, share = np.divmod(2 * (longitudes - angle), 1)
        left = left.astype(int) % 720
        scene = backdrop.copy()
        scene[_ROWS, _COLUMNS] = (1 - share) * surface[:, left] + share * surface[:, left - 719]
        return np.dstack([scene.clip(0, 255).round().astype(np.uint8)] * 3)

    return picture


def globe(contrast=70, camera_tilts=True, seed=0):
    """A spotted ball, for any angle and elevation, before a wall that is brighter at the top."""
    random = np.random.default_rng(seed)
    wall = np.linspace(170, 50, 512)[:, None] + cv2.resize(
        random.uniform(-9, 9, (24, 5)), (64, 512)
    )
    spots = cv2.GaussianBlur(random.normal(size=(128, 128)), (0, 0), 2.5)
    spots = np.float32(125 + contrast * np.tanh(spots / spots.std()))
    right, up = np.meshgrid(np.arange(-31.5, 32) / 26, np.arange(31.5, -32, -1) / 26)
    near = np.sqrt(np.maximum(1 - right**2 - up**2, 0))

    @lru_cache(maxsize=16)
    def picture(angle, elevation):
        turn, tilt = np.radians([angle, elevation])
        z = up * np.cos(tilt) + near * np.sin(tilt)
        y = up * np.sin(tilt) - near * np.cos(tilt)
        x, y = right * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - right * np.sin(turn)
        maps = (np.float32(64 + 40 * a + 20 * b) for a, b in ((x, y), (z, -y)))
        behind = cv2.getRectSubPix(
            np.float32(wall), (64, 64), (31.5, 200 + 2 * elevation * camera_tilts)
        )
        scene = np.where(near > 0, cv2.remap(spots, *maps, cv2.INTER_LINEAR), behind)
        return np.dstack([scene.round().astype(np.uint8)] * 3)

    return picture


GLOBE = globe()
LOPSIDED = drum()
PLAIN = drum(lambda angle: False)
PLAIN_AT_FIRST = drum(lambda angle: 130 < angle < 230)
PLAIN_IN_THE_MIDDLE = drum(lambda angle: not 50 < angle < 310)
ONE_MARK = drum(lambda angle: 160 < angle < 170)
FOURFOLD = drum(folds=4)
FAINT = drum(contrast=14)


def angle_error(scene, picture, angle):
    """How many degrees from `angle` the scene looks most like `picture`."""
    errors = np.arange(-12, 12.1, 0.25)

    def likeness(error):
        return np.corrcoef(scene(angle + error).ravel(), picture.ravel())[0, 1]

    return abs(max(sorted(errors, key=abs), key=likeness))
