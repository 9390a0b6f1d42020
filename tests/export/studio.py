"""Renders made to look like a user's photos, with the truth kept aside."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from active_vision import open_source
from tests.turntables.recorded.filming import blotches


class Shots(NamedTuple):
    pictures: list
    masks: list
    empty: np.ndarray
    rotations: np.ndarray  # from the object to the camera
    centres: np.ndarray
    focal: float

    def save(self, folder, suffix=".png", prefix="photo"):
        folder.mkdir(parents=True, exist_ok=True)
        for number, picture in enumerate(self.pictures):
            path = folder / f"{prefix}{number:03d}{suffix}"
            Image.fromarray(picture).save(path, quality=92, compress_level=1)
        return folder


def speckled_box(folder):
    """A mesh with detail on every side, and no two sides alike."""
    corners = [f"v {x} {y} {z}" for x in (-3, 3) for y in (-2, 2) for z in (-3, 3)]
    sides = [(1, 2, 4, 3), (5, 7, 8, 6), (1, 5, 6, 2), (3, 4, 8, 7), (1, 3, 7, 5), (2, 6, 8, 4)]
    spots = [f"vt {(n + u) / 6} {v}" for n in range(6) for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))]
    faces = [
        "f " + " ".join(f"{corner}/{4 * n + k + 1}" for k, corner in enumerate(side))
        for n, side in enumerate(sides)
    ]
    (folder / "box.obj").write_text("\n".join(corners + spots + faces))
    cv2.imwrite(folder / "texture.png", blotches(24, 144, (2016, 336), 7))
    return folder / "box.obj"


def render(mesh, angles, width=480, elevation=20, fov=30, up=None):
    """`mesh` is a path, or a built-in object's name."""
    mesh = mesh.as_posix() if isinstance(mesh, Path) else f"builtin:{mesh}.obj"
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder, "scene.toml")).write_text(
            f'[object]\nmesh = "{mesh}"\n[sensor]\nnoise = 0.0\n'
            f"[camera]\naspect = {4 / 3}\nfov = {fov:.1f}\nelevation = {elevation:.1f}\n"
        )
        with open_source(scene, size=width // 2, up=up) as table:
            views, empty = [table.capture(a) for a in angles], table.capture_empty().picture
    poses = np.array([view.camera.extrinsics for view in views])
    centres, focal = np.linalg.inv(poses)[:, :3, 3], views[0].camera.intrinsics[0, 0]
    pictures, masks = [view.picture for view in views], [view.mask for view in views]
    return Shots(pictures, masks, empty, poses[:, :3, :3], centres, focal)


def photographed(shots, pan=0, tilt=0, roll=0, distortion=0, backdrop=None, noise=2):
    """Swivel the camera by these degrees, and give it a lens, a backdrop and a sensor."""
    height, width = shots.empty.shape[:2]
    swivel = Rotation.from_euler("yxz", [pan, tilt, roll], degrees=True).as_matrix()
    centre = np.array([width - 1, height - 1]) / 2
    seen = (np.dstack(np.meshgrid(np.arange(width), np.arange(height))) - centre) / shots.focal
    rays = seen
    for _ in range(8):
        rays = seen / (1 + distortion * (rays**2).sum(axis=2, keepdims=True))
    rays = np.dstack([rays, np.ones((height, width))]) @ swivel
    where = np.float32(rays[..., :2] / rays[..., 2:] * shots.focal + centre)
    rng = np.random.default_rng(0)
    grain = noise * rng.standard_normal((height + 64, width + 64, 3), np.float32)

    def through_lens(picture):
        return cv2.remap(picture, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def expose(picture, mask):
        if backdrop is not None:
            picture = cv2.copyTo(picture, np.uint8(mask), cv2.resize(backdrop, (width, height)))
        x, y = rng.integers(64, size=2)
        picture = cv2.GaussianBlur(through_lens(picture), (0, 0), 0.6)
        return cv2.add(picture, grain[y : y + height, x : x + width], dtype=cv2.CV_8U)

    return shots._replace(
        pictures=list(map(expose, shots.pictures, shots.masks, strict=True)),
        masks=[through_lens(np.uint8(255) * mask) > 127 for mask in shots.masks],
        empty=expose(shots.empty, np.zeros((height, width), bool)),
        rotations=swivel @ shots.rotations,
    )


def overlap(masks, truths):
    """The mean intersection over union."""
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in zip(masks, truths, strict=True)])


def rotation_errors(found, true):
    """Degrees for each camera, once the two frames are aligned by one rotation."""
    frames = Rotation.from_matrix(np.transpose(found, (0, 2, 1)) @ true)
    return np.degrees((frames * frames.mean().inv()).magnitude())
