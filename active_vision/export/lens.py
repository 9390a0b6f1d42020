"""A lens's distortion, and the files in which users keep their intrinsics."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags

from active_vision.errors import InputError
from active_vision.geometry.bundle import Array
from active_vision.geometry.camera import Matrix
from active_vision.imaging.pictures import Picture
from active_vision.storage import PathLike
from active_vision.turntables.recorded.pictures import opened

_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")  # in OpenCV's order
_COLMAP = {
    "SIMPLE_PINHOLE": ("fl_x", "cx", "cy"),
    "PINHOLE": ("fl_x", "fl_y", "cx", "cy"),
    "SIMPLE_RADIAL": ("fl_x", "cx", "cy", "k1"),
    "RADIAL": ("fl_x", "cx", "cy", "k1", "k2"),
    "OPENCV": ("fl_x", "fl_y", "cx", "cy", *_COEFFICIENTS[:4]),
    "FULL_OPENCV": ("fl_x", "fl_y", "cx", "cy", *_COEFFICIENTS),
}
_LARGEST_FILE = 50_000_000  # bytes


def centred(focal: float, shape: tuple[int, int]) -> Matrix:
    """The intrinsics of an ideal camera, for pictures of `shape` (width, height)."""
    return np.array([[focal, 0, (shape[0] - 1) / 2], [0, focal, (shape[1] - 1) / 2], [0, 0, 1]])


class Lens(NamedTuple):
    """How the pictures as taken differ from those of an ideal camera, in OpenCV's terms."""

    intrinsics: Matrix  # with NaN for a focal length that is not known
    distortion: Array
    shape: tuple[int, int]  # width and height

    @property
    def ideal_shape(self) -> tuple[int, int]:
        """Splat trainers take the principal point to be the centre, so it is moved there.

        If it has far to go, the picture grows by a margin, so that none of it is cut off.
        """
        shift = np.abs(self.intrinsics - centred(1, self.shape))[:2, 2]
        width, height = self.shape + 2 * np.ceil(shift) * (shift > 0.02 * max(self.shape))
        return int(width), int(height)

    @property
    def ideal(self) -> Matrix:
        return centred(self.intrinsics.diagonal()[:2].mean(), self.ideal_shape)

    def undistort(self, picture: Picture) -> Picture:
        if not self.distortion.any() and np.allclose(self.intrinsics, self.ideal, 0, 0.01):
            return picture
        numbers = *self.intrinsics.flat, *self.ideal.flat, *self.distortion
        return cv2.remap(picture, *_sources(numbers, self.ideal_shape), cv2.INTER_LINEAR)

    def undistort_places(self, places: Array) -> Array:
        if not len(places):
            return places
        moved = cv2.undistortPoints(places[:, None], self.intrinsics, self.distortion, P=self.ideal)
        return np.asarray(moved).reshape(-1, 2)

    def resized(self, shape: tuple[int, int]) -> Lens:
        """For the same frame at another resolution."""
        old = self.shape if all(self.shape) else shape
        x, y = np.divide(shape, old)
        if abs(x / y - 1) > 0.01:
            raise InputError(
                f"The camera's file is for pictures of {old[0]} x {old[1]}, and these are "
                f"{shape[0]} x {shape[1]} when upright. Calibrate on pictures of the same shape."
            )
        intrinsics = self.intrinsics * [[x], [y], [1]]
        centre = intrinsics[:2, 2] + np.array([x - 1, y - 1]) / 2
        intrinsics[:2, 2] = np.where(np.isnan(centre), centred(1, shape)[:2, 2], centre)
        if np.abs(intrinsics[:2, 2] / shape - 0.5).max() > (0.4 if all(self.shape) else 0.1):
            raise InputError(
                "The camera's file puts the principal point far from the picture's centre. Give "
                "its lengths in pixels, with the width and height that they belong to."
            )
        return Lens(intrinsics, self.distortion, shape)


@lru_cache(1)
def _sources(numbers: tuple[float, ...], shape: tuple[int, int]) -> tuple[Array, Array]:
    """Where each pixel of an ideal picture lies in the one taken: its x, and its y."""
    (real, ideal), distortion = np.reshape(numbers[:18], (2, 3, 3)), np.array(numbers[18:])
    return cv2.initUndistortRectifyMap(real, distortion, None, ideal, shape, cv2.CV_32FC1)


def was_cropped(path: Path) -> bool:
    """Whether a photo's EXIF has another shape than it, or its XMP holds a crop off centre."""
    with opened(path) as image:
        exif, xmp = image.getexif().get_ifd(ExifTags.IFD.Exif), str(image.info.get("xmp"))
        taken: Any = [exif.get(ExifTags.Base[f"ExifImage{side}"]) for side in ("Width", "Height")]
    if all(isinstance(side, int) and side > 0 for side in taken):
        ratios = np.divide(sorted(image.size), sorted(taken))
        if abs(ratios[0] / ratios[1] - 1) > 0.02:
            return True
    crop = {side: float(at) for side, at in re.findall(r'crs:Crop(\w+)="(\d\.\d+|\d)"', xmp)}
    return 'crs:AlreadyApplied="True"' in xmp and any(
        abs(crop.get(near, 0) + crop.get(far, 1) - 1) > 0.04
        for near, far in (("Left", "Right"), ("Top", "Bottom"))
    )


def read_lens(path: PathLike) -> Lens:
    """Read COLMAP's, nerfstudio's, OpenCV's or our own file. A shape that it lacks is (0, 0)."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(_LARGEST_FILE).decode("utf-8-sig").strip()
        lens = _from_fields(_fields(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError, cv2.error, SystemError, RecursionError) as error:
        raise InputError(
            f"{path} does not describe one pinhole camera. Give COLMAP's cameras.txt, OpenCV's "
            "calibration file, or JSON with fl_x, or cx and cy, and any of fl_y, w, h, k1, "
            "k2, p1 and p2. Fisheye lenses are not supported."
        ) from error
    return lens


def _fields(text: str) -> dict[str, Any]:
    if text.startswith(("%YAML", "<?xml")) or "opencv-matrix" in text:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {name: storage.getNode(name) for name in storage.root().keys()}  # noqa: SIM118
        return {name: n.mat() if n.isMap() else n.real() for name, n in nodes.items()}
    if text.startswith("{"):
        return dict(json.loads(text))
    lines = (line.split("#")[0].split() for line in text.splitlines())
    ((model, width, height, *numbers),) = {tuple(words[1:]) for words in lines if words}
    return dict(zip(_COLMAP[model], numbers, strict=True)) | {"w": width, "h": height}


def _from_fields(fields: dict[str, Any]) -> Lens:
    def first(*names: str, default: Any = None) -> Any:
        return next((fields[name] for name in names if name in fields), default)

    shape = (
        int(first("w", "width", "image_width", default=0)),
        int(first("h", "height", "image_height", default=0)),
    )
    distortion = first(
        "distortion_coefficients",
        "dist_coeffs",
        default=[first(name, default=0) for name in _COEFFICIENTS],
    )
    if (matrix := first("camera_matrix", "intrinsics")) is None:
        # These formats put the centre of the first pixel at (0.5, 0.5). NaN is for unknown.
        x, y = (float(first(name, default=np.nan)) - 0.5 for name in ("cx", "cy"))
        focal = first("fl_x", default=np.nan)
        matrix = [[focal, 0, x], [0, first("fl_y", default=focal), y], [0, 0, 1]]
    lens = Lens(np.array(matrix, float).reshape(3, 3), np.array(distortion, float).ravel(), shape)
    only_centre = fields.keys() - {"w", "h"} == {"cx", "cy"}
    needed = lens.intrinsics[:, 2] if only_centre else lens.intrinsics[:, :2]
    if (
        first("camera_model", default="OPENCV") not in _COLMAP
        or first("fisheye_model")
        or len(lens.distortion) not in (4, 5, 8, 12, 14)
        or not np.isfinite([*needed.flat, *lens.distortion]).all()
        or lens.intrinsics.diagonal().min() <= 0
        or min(shape) < 0
    ):
        raise ValueError(fields)
    return lens
