"""Posed views, and the points that they saw."""

from dataclasses import dataclass

import numpy as np

from active_vision.geometry.bundle import Array, Tracks, triangulate
from active_vision.geometry.camera import Camera

_FIRM = 0.03  # a corner, where a patch on an edge has less
_LOOSEST = 1.5  # tracked pixels by which a point of the cloud may miss its sightings


@dataclass(frozen=True, repr=False)
class Reconstruction:
    cameras: list[Camera]  # of the pictures once their distortion is undone
    points: Array  # (n, 3)
    sightings: Tracks  # of the first points; their places are in the cameras' pixels
    misses: Array  # for each sighting, the pixels from it to its point's projection

    @property
    def error(self) -> float | None:
        """The median miss, or None if no point was followed."""
        return float(np.median(self.misses)) if len(self.misses) else None

    @property
    def view_errors(self) -> list[float | None]:
        each = (self.misses[self.sightings.view == view] for view in range(len(self.cameras)))
        return [float(np.median(misses)) if len(misses) else None for misses in each]


def reconstruct(cameras: list[Camera], tracks: Tracks, rays: Array, pixel: float) -> Reconstruction:
    """Triangulate, and keep the corners that fit. A tracked pixel is `pixel` of the cameras'."""
    if not rays.size:
        return Reconstruction(cameras, np.empty((0, 3)), tracks, np.empty(0))
    intrinsics, extrinsics = map(np.array, zip(*cameras, strict=True))
    firmness = tracks.total(np.linalg.svd(tracks.firmness, compute_uv=False)[:, 1]) / tracks.lengths
    focals, centres = intrinsics[tracks.view, 0, 0], intrinsics[tracks.view, :2, 2]
    even = np.broadcast_to(np.eye(2), tracks.firmness.shape)
    tracks = tracks._replace(place=(rays * focals).T + centres, firmness=even)
    points, misses, _ = triangulate(extrinsics[:, :3], tracks, rays)
    misses *= focals
    kept = firmness >= np.clip(np.quantile(firmness, 0.75), _FIRM / 10, _FIRM)
    kept &= tracks.rms(misses) < _LOOSEST * pixel
    return Reconstruction(
        cameras, points[kept], tracks.only(kept), np.hypot(*misses)[kept[tracks.point]]
    )
