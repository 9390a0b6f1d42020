"""From what a user types to an open turntable."""

import glob
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from active_vision.errors import InputError
from active_vision.imaging.pictures import Picture, decode
from active_vision.storage import PathLike, reading
from active_vision.turntables.builtin import builtin_scenes
from active_vision.turntables.options import Kind, SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.settings import read_toml

MESH_SUFFIXES = (".obj", ".stl", ".ply", ".glb", ".gltf", ".dae", ".urdf")
VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".mpg", ".3gp", ".wmv"),
    *(".gif", ".webp"),
)


def source_kind(source: PathLike) -> Kind:
    """A built-in scene's name wins over a folder of that name; write `./duck` for the folder."""
    path = Path(source)
    if source in builtin_scenes():
        return "scene"
    exists = source != "" and path.exists()  # Path would take "" for the current folder
    if path.is_dir() if exists else glob.has_magic(str(source)):
        return "photos"
    if not exists:
        with reading(path, "source"), suppress(FileNotFoundError):
            path.stat()  # which names any other cause, such as a folder that may not be read
        raise InputError(
            f"{source or 'An empty name'} is not a file, a folder or a built-in scene. "
            f"The built-in scenes are {', '.join(builtin_scenes())}."
        )
    suffix = path.suffix.lower()
    if suffix == ".toml":
        return "rig" if "table" in read_toml(path) else "scene"
    if suffix in MESH_SUFFIXES:
        return "mesh"
    if suffix in VIDEO_SUFFIXES:
        return "video"
    raise InputError(
        f"{source} is not a source of views. Give a scene or rig (.toml), a mesh "
        f"({' '.join(MESH_SUFFIXES)}), a video ({' '.join(VIDEO_SUFFIXES)}), "
        "a folder or quoted glob of pictures, or the folder of a run."
    )


def source_files(source: PathLike) -> list[Path]:
    """Every file of the user's that opening this source reads."""
    kind = source_kind(source)
    if kind == "photos":
        from active_vision.turntables import recorded

        return recorded.source_files(str(source))
    if kind in ("scene", "mesh") and source not in builtin_scenes():
        from active_vision.turntables import simulated

        return simulated.source_files(Path(source))
    return [] if kind == "scene" else [Path(source)]


@dataclass
class SavedPicture:
    """Reads a picture of a run's folder when it is called. It may be a copy of a user's photo."""

    path: Path
    floats: bool = False  # in units of their own, which no photo has

    def __call__(self) -> Picture:
        from active_vision.turntables.recorded.pictures import read_picture

        if not self.path.exists():
            raise InputError(f"There is no {self.path}. A run saves its kept views' pictures only.")
        with reading(self.path, "picture"):
            return decode(self.path.read_bytes()) if self.floats else read_picture(self.path)


def open_source(source: PathLike, **options: Any) -> Turntable:
    """Open a built-in scene, a scene or rig file, a mesh, photos, a video or a saved run.

    The keywords are the fields of `SourceOptions`. Use the result in a `with` block.
    """
    kind, settings = source_kind(source), SourceOptions(**options)
    if unused := settings.unused_by(kind):
        raise InputError(f"{source} is a {kind} source, which has no use for {', '.join(unused)}.")
    # Imported here, so that a rig needs no PyBullet and a simulation no serial port.
    if kind == "rig":
        from active_vision.turntables.rig import open_rig

        return open_rig(Path(source), settings)
    if kind == "photos":
        from active_vision.turntables.recorded import Photos

        return Photos(str(source), settings)
    if kind == "video":
        from active_vision.turntables.recorded.video import Video

        return Video(Path(source), settings)
    from active_vision.turntables.simulated import open_simulated

    path = builtin_scenes()[str(source)] if source in builtin_scenes() else Path(source)
    return open_simulated(path, settings)
