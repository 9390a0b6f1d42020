"""From rings of views to their cameras and a cloud of points."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from active_vision.errors import InputError
from active_vision.export.footage import Ring
from active_vision.export.lens import Lens, centred, was_cropped
from active_vision.geometry import Camera, Pose, bundle, calibration
from active_vision.geometry.bundle import DISTANCE, DISTORTION, FOCAL, HEIGHT, Array, Tracks
from active_vision.geometry.calibration import Setup
from active_vision.geometry.reconstruction import Reconstruction, reconstruct
from active_vision.geometry.rings import join_rings
from active_vision.imaging.masks import spread
from active_vision.turntables import View

_FEWEST_SEEDS = 200
_CAMERA_SHAPES = np.array([1, 5 / 4, 4 / 3, 3 / 2, 16 / 9])


class Posed(NamedTuple):
    model: Reconstruction
    poses: list[Pose]  # as measured, with angles that rise as the source's do
    lenses: list[Lens]  # of each view
    facts: dict[str, str]
    notes: list[str]


def pose_views(
    rings: list[Ring], shape: tuple[int, int], lens: Lens | None, on_view: Callable[[], None]
) -> Posed:
    """Use the views' own cameras if they have them, and calibrate if they do not."""
    views = [view for ring in rings for view in ring.views]
    known = [view.camera for view in views if view.camera]
    with ThreadPoolExecutor(1) as loader:
        loader.submit(import_module, "scipy.optimize")  # this takes a tenth of a whole export
        found = [ring.follow(shape, len(rings) > 1 and not known, on_view) for ring in rings]
    pixel, count, first = max(each[3] for each in found), 0, 0
    for ring, (seen, *_) in zip(rings, found, strict=True):
        seen["track"] = count + np.unique(seen["track"], return_inverse=True)[1]
        seen["view"] += first
        count, first = seen["track"].max(initial=count - 1) + 1, first + len(ring.views)
    seen = np.concatenate([each[0] for each in found])
    places, side = seen["place"], max(shape)
    middle = (lens.intrinsics if lens else centred(1, shape))[:2, 2]
    whole = lens if lens and np.isfinite(lens.ideal).all() else None  # and not its centre alone
    if whole:
        places, middle = whole.undistort_places(places), whole.ideal[:2, 2]
    tracks = Tracks.of(seen["track"], seen["view"], (places - middle) / side, seen["firmness"])
    if len(known) == len(views):
        tracks = tracks._replace(place=tracks.place * side + middle)
        return _with_cameras(views, known, tracks, shape, pixel)

    turn = Setup(
        np.concatenate([np.unwrap(np.radians([v.angle for v in ring.views])) for ring in rings]),
        np.repeat(np.arange(len(rings)), [len(ring.views) for ring in rings]),
        pixel / side,
        whole and whole.ideal[0, 0] / side,
        timed=views[0].time is not None,
    )
    with threadpool_limits(1, "blas"):  # SciPy has just brought a BLAS of its own
        rows = np.vstack([calibration.first_fit(tracks, turn, ring) for ring in range(len(rings))])
        if len(rings) > 1:
            owners = np.concatenate([seen["track"][described] for seen, described, *_ in found])
            descriptors = np.concatenate([each[2] for each in found])
            tracks, rows = join_rings(tracks, rows, turn.rings, owners, descriptors)
        rows, notes = calibration.calibrate(tracks, rows, turn)
    centres = middle + side * bundle.principal_points(rows)
    if calibration.off_centre(rows) or (not lens and views[0].path and was_cropped(views[0].path)):
        moved = (whole.intrinsics - whole.ideal)[:2, 2] if whole else 0
        raise _cropped(centres[0] + moved, shape)
    if not lens and np.abs(side / min(shape) / _CAMERA_SHAPES - 1).min() > 0.01:
        notes.append(
            f"Cameras seldom take pictures of {shape[0]} x {shape[1]}. If the top and the bottom "
            "were cropped unevenly, the elevation is wrong. Then give cx and cy to --camera."
        )

    rows[:, HEIGHT] -= np.median(bundle.cloud(rows, tracks)[:, 2])
    numbers = np.c_[side * np.exp(rows[:, FOCAL]), centres, rows[:, DISTORTION]]
    lenses = [
        whole or Lens(np.array([[f, 0, x], [0, f, y], [0, 0, 1]]), np.array([k1, 0, 0, 0]), shape)
        for f, x, y, k1 in numbers
    ]
    cameras = [
        Camera(lens.ideal, np.vstack([pose, [0, 0, 0, 1]]))
        for lens, pose in zip(lenses, bundle.poses(rows), strict=True)
    ]
    corrections = calibration.corrections(rows, turn)
    elevations = np.arctan2(rows[:, HEIGHT], rows[:, DISTANCE])
    measured = np.degrees([turn.angles + corrections, elevations])
    clockwise = calibration.directions(rows, turn)[0] < 0
    facts = {
        "Direction": "clockwise" if clockwise else "counter-clockwise",
        "Largest correction of an angle": f"{np.degrees(np.abs(corrections).max()):.1f}°",
        "Principal point": "given" if lens else "assumed half way up",
        "Distortion (k1)": f"{lenses[0].distortion[0]:.3g}",
    }
    model = reconstruct(cameras, tracks, bundle.rays(rows, tracks), pixel)
    return Posed(model, [Pose.checked(pose) for pose in measured.T], lenses, facts, notes)


def _cropped(centre: Array, shape: tuple[int, int]) -> InputError:
    guess = dict(zip(("cx", "cy", "w", "h"), (*map(round, centre + 0.5), *shape), strict=True))
    return InputError(
        "The pictures were cropped, and cannot show how far up or down the lens's centre lies. "
        "Each 3% that it is off would tilt the cameras by about a degree. Export the uncropped "
        "pictures. Or, if as much was cut from the top as from the bottom, give --camera a file "
        f"with {json.dumps(guess)}. If not, add half of the bottom cut to cy, and take away half "
        "of the top one."
    )


def _with_cameras(
    views: list[View], cameras: list[Camera], tracks: Tracks, shape: tuple[int, int], pixel: float
) -> Posed:
    lenses = [Lens(camera.intrinsics, np.zeros(4), shape) for camera in cameras]
    inverse = np.linalg.inv([camera.intrinsics for camera in cameras])[tracks.view]
    rays = np.einsum("nij,nj->in", inverse[:, :2, :2], tracks.place) + inverse[:, :2, 2].T
    ideal = [c._replace(intrinsics=lens.ideal) for c, lens in zip(cameras, lenses, strict=True)]
    model, notes = reconstruct(ideal, tracks, rays, pixel), []
    if len(model.points) < _FEWEST_SEEDS:  # a splat trainer cannot start from nothing
        model = replace(model, points=np.vstack([model.points, _hull(views, cameras, shape)]))
        notes = ["Few points could be followed, so the seed cloud fills the object's outlines."]
    return Posed(model, [view.pose for view in views], lenses, {"Cameras": "the source's"}, notes)


def _hull(views: list[View], cameras: list[Camera], shape: tuple[int, int]) -> Array:
    """Random points in the first camera's view that lie within the object's masks."""
    to_object = np.linalg.inv([camera.extrinsics for camera in cameras])
    reach = np.linalg.norm(to_object[:, :3, 3] - to_object[0, :3, 3], axis=1).max() or 1
    x, y, depth = np.random.default_rng(0).random((3, 100_000)) * np.c_[[*shape, 2 * reach]]
    seen = np.linalg.solve(cameras[0].intrinsics, [x * depth, y * depth, depth])
    points = (to_object[0, :3, :3] @ seen).T + to_object[0, :3, 3]
    for index in spread(len(views), 36):
        if (mask := views[index].mask) is not None:
            matrix = cameras[index].intrinsics @ cameras[index].extrinsics[:3]
            x, y = bundle.project(matrix, points).clip(-1, shape).round().astype(int).T
            points = points[np.pad(mask > 0, (0, 1))[y, x]]
    return np.asarray(points[: 10 * _FEWEST_SEEDS])
