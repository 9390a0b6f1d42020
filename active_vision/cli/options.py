"""Options that several commands share, each declared once, as decorators."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from click import Context, Parameter, argument, command, option

from active_vision.errors import InputError

type Decorator = Callable[[Callable[..., Any]], Any]


def _read_numbers(context: Context, option: Parameter, text: str | None) -> Any:
    try:
        return None if text is None else tuple(map(float, text.removesuffix(",").split(",")))
    except ValueError:
        raise InputError(
            f"{option.opts[0]} is {text!r}; give numbers with decimal points, parted by commas."
        ) from None


# The kinds of option.
value = partial(option, show_default=True)
flag = partial(option, is_flag=True)
degrees = partial(value, type=float, metavar="DEG")
count = partial(value, type=int, metavar="N")
path = partial(value, type=Path)
numbers = partial(value, callback=_read_numbers)  # such as 0,90,180

source_command = partial(
    command,
    epilog="SOURCE is a built-in scene, a scene or rig .toml, a mesh, a folder or quoted glob of "
    "pictures, or a video.",
)
source = argument("source")
out = path(
    "--out", metavar="DIR", help="A new or empty folder for the results. [default: one under runs/]"
)
as_json = flag("--json", "as_json", help="Print the result as JSON.")
resume = flag("--resume", help="Carry on with an interrupted run.")
threshold = value(
    "--threshold",
    type=float,
    metavar="T",
    help="The largest residual accepted, as a fraction of full scale. [default: derived]",
)
views = count("--views", help="Spend exactly N captures.")
start = degrees("--start", default=0.0, help="The first angle.")
max_gap = degrees("--max-gap", help="The widest spacing between captures.")
elevations = numbers(
    "--elevations",
    metavar="DEG,DEG,...",
    help="The camera's elevations: any in the simulator, or those in a views.csv.",
)
sphere = numbers(
    "--sphere", metavar="LOW,HIGH", help="Look from all over the sphere, between these elevations."
)

# The keywords of `open_source`: each one's type, what stands for its value, and its help.
_OPENING = {
    "size": (int, "PIXELS", "The working image's longer side, at most. [default: 128]"),
    "color": (bool, None, "Work in colour, not in grey."),
    "step": (float, "DEG", "Simulator, rig: the finest step. [default: 1; on the sphere, 4]"),
    "up": (str, "AXIS", "Mesh: the axis that points up, such as -y."),
    "renderer": (str, "NAME", "Simulator: tiny (CPU, the default) or egl (GPU)."),
    "gui": (bool, None, "Simulator: watch in PyBullet's window."),
    "arc": (float, "DEG", "Photos, video: the degrees from the first view to the last."),
    "period": (float, "SECONDS", "Video: the time of one turn."),
    "crop": (str, "auto|X,Y,W,H", "Photos, video, rig: look only at this box, in pixels."),
    "featureless": (bool, None, "Rig: the object looks the same from every angle."),
}


def opening(only: Collection[str] = _OPENING, but: Collection[str] = ()) -> Decorator:
    """The options that open a source. The command gets those given as one dict, `opening`."""

    def decorate(command: Callable[..., Any]) -> Any:
        for name, (kind, metavar, text) in reversed(_OPENING.items()):
            if name in only and name not in but:
                how = partial(option, expose_value=False, callback=_gather, is_flag=kind is bool)
                command = how(f"--{name}", type=kind, metavar=metavar, help=text)(command)
        return command

    return decorate


def _gather(context: Context, option: Parameter, given: Any) -> None:
    keywords = context.params.setdefault("opening", {})
    if given is not None:
        keywords[option.name] = _read_crop(given) if option.name == "crop" else given


def _read_crop(text: str) -> Any:
    from active_vision.imaging.pictures import Crop

    try:
        return text if text == "auto" else Crop(*map(int, text.split(",")))
    except TypeError, ValueError:
        raise InputError(
            f"--crop is {text!r}; give auto, or X,Y,WIDTH,HEIGHT in whole pixels."
        ) from None
