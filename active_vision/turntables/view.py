"""A picture on its way from a source to whatever uses it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from active_vision.geometry import Camera, Pose
from active_vision.imaging.pictures import Mask, Picture


class View:
    """A picture, with the pose really reached.

    Args:
        picture: An array, or a function that reads it each time that it is needed. Most callers
            need only the working image, and so a recording spares itself the decoding.
        angle: In degrees, in [0, 360).
        elevation: In degrees.
        path: The file that the picture comes from.
        frame: In a video, counted from 0.
        time: In a video, in seconds.
        mask: True on the object, if the source knows where that is. It too may be a function.
        camera: The camera that took the picture, if the source knows it.
    """

    def __init__(
        self,
        picture: Picture | Callable[[], Picture],
        angle: float,
        elevation: float = 0.0,
        path: Path | None = None,
        frame: int | None = None,
        time: float | None = None,
        *,
        mask: Mask | Callable[[], Mask | None] | None = None,
        camera: Camera | None = None,
    ) -> None:
        self._picture, self._mask, self.camera = picture, mask, camera
        self.angle, self.elevation = angle, elevation
        self.path, self.frame, self.time = path, frame, time

    @property
    def picture(self) -> Picture:
        return self._picture() if callable(self._picture) else self._picture

    @property
    def mask(self) -> Mask | None:
        return self._mask() if callable(self._mask) else self._mask

    @property
    def in_memory(self) -> bool:
        return not callable(self._picture)

    @cached_property
    def pose(self) -> Pose:
        return Pose(self.angle, self.elevation)

    @cached_property
    def origin(self) -> dict[str, Any]:
        """Where in a recording it lies: its file, or its frame and time."""
        places = {"file": self.path and self.path.name, "frame": self.frame, "time": self.time}
        return {key: value for key, value in places.items() if value is not None}

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the arguments changed."""
        arguments: dict[str, Any] = {"picture": self._picture, "mask": self._mask}
        names = "angle", "elevation", "path", "frame", "time", "camera"
        return type(self)(**arguments | {name: getattr(self, name) for name in names} | changes)

    def __getstate__(self) -> dict[str, Any]:
        """A file can be read again by another process, but an open video or a spool cannot."""
        if self.path or hasattr(self._picture, "path"):
            return vars(self)
        return vars(self) | {"_picture": self.picture, "_mask": self.mask}

    def __repr__(self) -> str:
        return f"<View at {self.angle:g} degrees, elevation {self.elevation:g}>"
