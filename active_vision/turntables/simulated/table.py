"""The simulated turntable. Only the object is drawn for each view; the rest cannot change."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError, RunError
from active_vision.geometry import Camera, Pose
from active_vision.geometry.camera import Matrix
from active_vision.imaging.pictures import Crop, Picture
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.simulated.camera import PinholeCamera, turn_about_z
from active_vision.turntables.simulated.placement import PlacedMesh
from active_vision.turntables.simulated.remote import RemoteStage
from active_vision.turntables.simulated.scene import Scene, rgb
from active_vision.turntables.simulated.sensor import SensorNoise
from active_vision.turntables.simulated.stage import Layer, Stage
from active_vision.turntables.view import View

_KEPT_BACKDROPS = 48, 150_000_000  # enough for the rings of a whole sphere, or this many bytes
_UNAVAILABLE = {
    "egl": "The egl renderer did not start. It needs Linux and an EGL driver: the GPU's, or Mesa's "
    "(Debian: libegl1 libegl-mesa0 libgl1-mesa-dri). Install one, or use the tiny renderer.",
    "window": "PyBullet's window did not open. It needs a display with OpenGL: check DISPLAY, or "
    "leave out gui.",
}


class Truth(NamedTuple):
    """A view with its ground truth. Lengths and coordinates are those of the mesh's own file."""

    view: View
    mask: NDArray[np.bool_]  # the object, without the table
    depth: NDArray[np.float32]  # of the object along the camera's axis; 0 elsewhere
    extrinsics: Matrix  # from the mesh to the camera, 4 x 4 and rigid


class SimulatedTurntable(Turntable):
    tilts = True

    def __init__(
        self,
        name: str,
        scene: Scene,
        placed: PlacedMesh,
        camera: PinholeCamera,
        options: SourceOptions,
    ) -> None:
        self.name, self.size, self.color = name, options.size, options.color
        self.step, self.elevation = options.step or 1.0, scene.camera.elevation
        self.scene, self.camera, self.renderer = scene, camera, options.renderer
        self._placed, self.sphere_step = placed, options.step
        self.sensor = SensorNoise(scene.sensor)
        self.noise = self.sensor.in_working_image(self.color)
        self._backdrops: dict[float, Picture] = {}
        self._stages = ExitStack()
        self._stage: Stage | RemoteStage | None = self._open(self.renderer)
        try:
            self._window = self._open("window") if options.gui else None
        except BaseException:
            self._stages.close()
            raise

    def _open(self, renderer: str) -> Stage | RemoteStage:
        kind = Stage if renderer == "tiny" else RemoteStage
        try:
            stage = kind(self._placed, self.camera, self.scene.light, renderer)
        except RunError as error:
            raise InputError(_UNAVAILABLE[renderer]) from error
        self._stages.callback(stage.close)
        return stage

    @property
    def stage(self) -> Stage | RemoteStage:
        if self._stage is None:
            raise RunError(f"The table of {self.name} is closed. Open the source again.")
        return self._stage

    def capture(self, angle: float, elevation: float | None = None) -> View:
        return self._look(self._pose(angle, elevation))[0]

    def capture_truth(self, angle: float, elevation: float | None = None) -> Truth:
        """The view that `capture` gives, with the object's mask, depth and pose."""
        pose = self._pose(angle, elevation)
        view, window, layer = self._look(pose)
        depth = np.zeros(view.picture.shape[:2], np.float32)
        window.apply(depth)[:] = layer.mask * self.camera.depth(layer.depth) / self._placed.scale
        assert view.camera
        return Truth(view, depth > 0, depth, view.camera.extrinsics)

    def capture_empty(self, angle: float = 0.0, elevation: float | None = None) -> View:
        """The table with nothing on it."""
        pose = self._pose(angle, elevation)
        return View(self.sensor.add(self._backdrop(pose.elevation).copy(), pose), *pose)

    def _pose(self, angle: float, elevation: float | None) -> Pose:
        return Pose.checked((angle, self.elevation if elevation is None else elevation))

    def _look(self, pose: Pose) -> tuple[View, Crop, Layer]:
        if self._window:
            try:
                self._window.show(pose)
            except RunError:  # it was closed, and the pictures never depended on it
                self._window = None
        picture = self._backdrop(pose.elevation).copy()
        window = self.camera.window(self._placed.vertices, *pose)
        layer = self.stage.draw(pose, window, table=False, rider=True)
        cv2.copyTo(layer.picture, layer.mask, window.apply(picture))
        mask = np.zeros(picture.shape[:2], bool)
        window.apply(mask)[:] = layer.mask
        turned = turn_about_z(pose.angle) @ self._placed.placement
        extrinsics = self.camera.extrinsics(pose.elevation) @ turned
        extrinsics[:3] /= self._placed.scale
        camera = Camera(self.camera.intrinsics, extrinsics)
        return View(self.sensor.add(picture, pose), *pose, mask=mask, camera=camera), window, layer

    def _backdrop(self, elevation: float) -> Picture:
        """The background and the table, which is round and so looks the same at every angle."""
        if elevation not in self._backdrops:
            camera, background = self.camera, self.scene.background
            count, size = _KEPT_BACKDROPS
            if len(self._backdrops) >= min(count, size / (3 * camera.width * camera.height)):
                self._backdrops.clear()
            x, y = np.linspace(-1, 1, camera.width), np.linspace(-1, 1, camera.height)[:, None]
            glow = 1 - background.vignette * (x**2 + y**2) / 2
            picture = np.rint(glow[..., None] * rgb(background.color)).astype(np.uint8)
            above = camera.distance * np.sin(np.radians(elevation)) > self._placed.floor
            if background.platter and above:  # from below, the table would hide the object
                layer = self.stage.draw(Pose(0, elevation), camera.frame, table=True, rider=False)
                cv2.copyTo(layer.picture, layer.mask, picture)
            self._backdrops[elevation] = picture
        return self._backdrops[elevation]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"renderer": self.renderer, "scene": asdict(self.scene)}

    def close(self) -> None:
        self._stage = self._window = None
        self._stages.close()
