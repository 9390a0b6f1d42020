"""The options that say how a source is opened, for every command that opens one."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from active_vision.cli.options import Size
from active_vision.errors import InputError

Command = Callable[..., None]
Keywords = dict[str, Any]


def _valued(kind: type, metavar: str, text: str, default: Any = None) -> tuple[Any, Any]:
    return Annotated[kind | None, Option(metavar=metavar, help=text)], default


def _flag(name: str, text: str) -> tuple[Any, Any]:
    return Annotated[bool, Option(name, help=text)], False


# One for each field of SourceOptions, which is not imported here since it would load NumPy.
_OPTIONS = {
    "size": (Size, 128),
    "color": _flag("--color", "Work in colour, not in grey."),
    "step": _valued(float, "DEG", "Simulator, rig: the finest step. [default: 1]"),
    "up": _valued(str, "AXIS", "Mesh: the axis that points up, such as z or -y."),
    "renderer": _valued(str, "NAME", "Simulator: tiny (CPU) or egl (GPU).", "tiny"),
    "gui": _flag("--gui", "Simulator: watch in PyBullet's window."),
    "arc": _valued(float, "DEG", "Photos, video: the degrees from the first view to the last."),
    "period": _valued(float, "SECONDS", "Video: the time that one turn takes."),
    "crop": _valued(str, "auto|X,Y,W,H", "Photos, video, rig: look only at this box, in pixels."),
    "featureless": _flag("--featureless", "Rig: the object looks the same from every angle."),
}


def source_options(*only: str, but: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command these options. It gets them as `opening`, the keywords of `open_source`."""
    names = [name for name in only or _OPTIONS if name not in but]

    def decorate(command: Command) -> Command:
        def run(**given: Any) -> None:
            opening = {name: given.pop(name) for name in names}
            if opening.get("crop") not in (None, "auto"):
                opening["crop"] = _box(opening["crop"])
            command(opening=opening, **given)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "opening"]
        for name in names:
            annotation, default = _OPTIONS[name]
            kind = inspect.Parameter.KEYWORD_ONLY
            own.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
        # Typer reads a command's options from its signature.
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        vars(run)["__signature__"] = inspect.Signature(own)
        return run

    return decorate


def _box(text: str) -> Any:
    from active_vision.imaging.pictures import Crop

    try:
        return Crop(*map(int, text.split(",")))
    except (TypeError, ValueError):
        raise InputError(
            f"--crop is {text!r}; give auto, or X,Y,WIDTH,HEIGHT in whole pixels."
        ) from None
