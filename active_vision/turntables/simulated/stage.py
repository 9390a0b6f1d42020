"""The PyBullet world: the turntable's URDF, with the object riding on its platter."""

import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import RunError
from active_vision.geometry import Pose, shorter_turn
from active_vision.imaging.pictures import Crop, Picture
from active_vision.turntables.builtin import ASSETS
from active_vision.turntables.simulated.bodies import load_files, load_lists
from active_vision.turntables.simulated.bullet import Client, silence
from active_vision.turntables.simulated.camera import PinholeCamera
from active_vision.turntables.simulated.placement import PlacedMesh
from active_vision.turntables.simulated.scene import Light, rgb

_SPINDLE = 0  # the URDF's continuous joint, and the platter's link
_SHOWN_SPEED = 180  # degrees a second, in the window
_FRAME_BUFFER = 768  # the EGL plug-in fakes a larger picture by stretching a smaller one


class Layer(NamedTuple):
    """What one drawing covers."""

    picture: Picture
    mask: NDArray[np.uint8]
    depth: NDArray[np.float32]  # OpenGL's buffer


class Stage:
    """`renderer` is "tiny", "egl", or "window" for a stage that is only there to be watched."""

    def __init__(
        self, placed: PlacedMesh, camera: PinholeCamera, light: Light, renderer: str = "tiny"
    ) -> None:
        self._camera = camera
        self._shown = Pose(0.0, np.nan)
        self.client = client = Client(window=renderer == "window")
        self._opengl, api = renderer != "tiny", client.api
        self._settings = _lighting(light) | {
            "renderer": api.ER_BULLET_HARDWARE_OPENGL if self._opengl else api.ER_TINY_RENDERER,
            "flags": api.ER_NO_SEGMENTATION_MASK,  # the depth buffer tells the same
        }
        if renderer == "window":
            client.configureDebugVisualizer(api.COV_ENABLE_GUI, False)
            client.configureDebugVisualizer(
                lightPosition=np.multiply(self._settings["lightDirection"], 6).tolist(),
                rgbBackground=(0.15, 0.18, 0.25),
            )
        with silence(), tempfile.TemporaryDirectory() as folder:
            if renderer == "egl":
                plugin = find_spec("eglRenderer")
                # Without it, PyBullet would hand back the tiny renderer's picture in silence.
                if not plugin or client.loadPlugin(plugin.origin, "_eglRendererPlugin") < 0:
                    raise RunError("PyBullet's EGL plug-in did not load.")
            self.table = client.loadURDF(
                str(ASSETS / "turntable.urdf"),
                (0, 0, placed.floor),
                useFixedBase=True,
                globalScaling=placed.platter,
            )
            load = load_files if self._opengl else load_lists
            self._riders = [
                body
                for number, surface in enumerate(placed.surfaces)
                for body in load(client, surface, placed.floor, Path(folder, f"{number}.bmp"))
            ]

    def turn(self, angle: float) -> None:
        """Turn the joint, and let the object follow the platter."""
        client = self.client
        client.resetJointState(self.table, _SPINDLE, np.radians(angle))
        platter = client.getLinkState(self.table, _SPINDLE, computeForwardKinematics=True)[4:6]
        for body in self._riders:
            client.resetBasePositionAndOrientation(body, *platter)

    def draw(self, pose: Pose, window: Crop, table: bool, rider: bool) -> Layer:
        """Draw a window of the picture, with the table, the object or both."""
        self.turn(pose.angle)
        links = [(self.table, link, table) for link in (-1, _SPINDLE)]
        for body, link, shown in links + [(body, -1, rider) for body in self._riders]:
            self.client.changeVisualShape(body, link, rgbaColor=(1, 1, 1, shown))
        pixels, depth = self._shoot(pose.elevation, window)
        mask = (depth < np.float32(0.999)).view(np.uint8)
        return Layer(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), mask, depth)

    def _shoot(self, elevation: float, window: Crop) -> tuple[Any, ...]:
        x, y, width, height = window
        if self._opengl and max(width, height) > _FRAME_BUFFER:
            axis = int(width > height)
            half = (height, width)[axis] // 2
            tiles = (
                (Crop(x, y, width, half), Crop(x, y + half, width, height - half)),
                (Crop(x, y, half, height), Crop(x + half, y, width - half, height)),
            )[axis]
            shots = (self._shoot(elevation, tile) for tile in tiles)
            return tuple(np.concatenate(pair, axis) for pair in zip(*shots, strict=True))
        matrices = self._camera.opengl(elevation, window, 0.5 if self._opengl else 0.0)
        pixels, depth = self.client.getCameraImage(width, height, *matrices, **self._settings)[2:4]
        if isinstance(pixels, tuple):  # PyBullet was built without NumPy
            pixels, depth = np.frombuffer(bytearray(pixels), "u1"), np.fromiter(depth, "f4")
        return pixels.reshape(height, width, 4), depth.reshape(height, width)

    def show(self, pose: Pose) -> None:
        """Bring the window to a pose, slowly enough to follow."""
        angle, elevation = self._shown
        if pose.elevation != elevation:
            self.client.resetDebugVisualizerCamera(1.8, 0, -pose.elevation, (0, 0, 0))
        turn = shorter_turn(pose.angle - angle)
        start = time.monotonic()
        while True:  # by the clock, so that a slow display skips frames
            time.sleep(1 / 60)
            left = max(abs(turn) - _SHOWN_SPEED * (time.monotonic() - start), 0)
            self.turn(pose.angle - np.copysign(left, turn))
            if not left:
                break
        self._shown = pose

    def close(self) -> None:
        self.client.close()


def _lighting(light: Light) -> dict[str, Any]:
    azimuth, elevation = np.radians([light.azimuth, light.elevation])
    level = np.cos(elevation)
    return {
        "lightDirection": [level * np.sin(azimuth), -level * np.cos(azimuth), np.sin(elevation)],
        "lightColor": [channel / 255 for channel in rgb(light.color)],
        "lightAmbientCoeff": light.ambient,
        "lightDiffuseCoeff": light.diffuse,
        "lightSpecularCoeff": light.specular,
        "shadow": 0,
    }
