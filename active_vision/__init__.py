"""Explore an object on a turntable, and keep only the views that show something new."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from active_vision.errors import ActiveVisionError, InputError, RunError
    from active_vision.exploration import (
        Capture,
        Explorer,
        Move,
        Policy,
        Run,
        Scan,
        explore,
        load_run,
    )
    from active_vision.export import export_views
    from active_vision.geometry import Camera, Pose, ViewSpace
    from active_vision.recognition import Gallery
    from active_vision.studies.plan import Plan
    from active_vision.studies.results import Sweep, load_sweep
    from active_vision.studies.sweep import sweep
    from active_vision.subspace import Eigenspace, IncrementalLDA
    from active_vision.turntables import Turntable, View, open_source

__all__ = [
    "ActiveVisionError",
    "Camera",
    "Capture",
    "Eigenspace",
    "Explorer",
    "Gallery",
    "IncrementalLDA",
    "InputError",
    "Move",
    "Plan",
    "Policy",
    "Pose",
    "Run",
    "RunError",
    "Scan",
    "Sweep",
    "Turntable",
    "View",
    "ViewSpace",
    "explore",
    "export_views",
    "load_run",
    "load_sweep",
    "open_source",
    "sweep",
]

# Names load on first use, so that `--help` and the engine alone do not pay for OpenCV.
_HOMES = {
    "errors": ("ActiveVisionError", "InputError", "RunError"),
    "exploration": ("Capture", "Explorer", "Move", "Policy", "Run", "Scan", "explore", "load_run"),
    "export": ("export_views",),
    "geometry": ("Camera", "Pose", "ViewSpace"),
    "recognition": ("Gallery",),
    "studies.plan": ("Plan",),
    "studies.results": ("Sweep", "load_sweep"),
    "studies.sweep": ("sweep",),
    "subspace": ("Eigenspace", "IncrementalLDA"),
    "turntables": ("Turntable", "View", "open_source"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
