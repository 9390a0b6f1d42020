"""A turntable in PyBullet, for a scene file, a mesh or a URDF.

A number that names no source was set by hand, and tried on the meshes of the tests.
"""

from dataclasses import replace
from pathlib import Path

from active_vision.errors import InputError
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.simulated.camera import PinholeCamera
from active_vision.turntables.simulated.meshes import read_mesh
from active_vision.turntables.simulated.placement import UPRIGHT, stand
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.scene import locate_mesh, read_scene, rgb
from active_vision.turntables.simulated.surface import swatch
from active_vision.turntables.simulated.table import SimulatedTurntable, Truth

__all__ = ["SimulatedTurntable", "Truth", "open_simulated", "source_files"]

RENDERERS = ("tiny", "egl")

_SPECK = 1e-3  # a surface area, where the whole picture's is 4
_GENERIC_NAMES = ("mesh", "model", "scene", "textured")  # such a file goes by its folder's name


def open_simulated(path: Path, options: SourceOptions) -> SimulatedTurntable:
    """Open a scene file, or put a mesh or URDF in the default scene."""
    if options.renderer not in RENDERERS:
        raise InputError(f"renderer is {options.renderer!r}; give {' or '.join(RENDERERS)}.")
    if options.up is not None and _axis(options.up) not in UPRIGHT:
        raise InputError(f"up is {options.up!r}; give one of {', '.join(UPRIGHT)}.")
    scene, resolver = read_scene(path), AssetResolver(texture_side=max(2048, 4 * options.size))
    mesh = read_mesh(locate_mesh(scene, path), resolver)
    resolver.warn()
    subject = replace(scene.object, up=_axis(options.up or scene.object.up or mesh.up))
    surfaces = mesh.surfaces
    if subject.color:
        surfaces = [replace(surface, texture=swatch(rgb(subject.color))) for surface in surfaces]
    camera = PinholeCamera.framing(scene.camera, options.size)
    placed = stand(surfaces, subject, scene.background.platter, camera.distance / camera.focal)
    if placed.area < _SPECK:
        raise InputError(
            f"{path} would not show in the picture: it is too thin, or some faces lie far from "
            "the rest. Delete any stray faces."
        )
    name = path.absolute().parent.name if path.stem.lower() in _GENERIC_NAMES else path.stem
    return SimulatedTurntable(
        name or path.stem, replace(scene, object=subject), placed, camera, options
    )


def source_files(path: Path) -> list[Path]:
    """Every file that opening `path` reads, itself first, but for those that come with packages."""
    scene, resolver = read_scene(path), AssetResolver(texture_side=1)
    resolver.read(path)
    if not scene.object.packaged:
        read_mesh(locate_mesh(scene, path), resolver)
    return list(resolver.files)


def _axis(name: str) -> str:
    return name.lower().removeprefix("+")
