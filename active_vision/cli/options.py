"""Options that several commands share, each declared once."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from active_vision.errors import InputError

Source = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A built-in scene, a scene or rig .toml, a mesh, a folder or quoted glob of "
        "pictures, or a video.",
    ),
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="A new or empty folder for the results. [default: one under runs/]"),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Resume = Annotated[bool, Option("--resume", help="Carry on with an interrupted run.")]

Threshold = Annotated[
    float | None,
    Option(
        metavar="T",
        help="The largest residual accepted, as a fraction of full scale. [default: derived]",
    ),
]
Views = Annotated[int | None, Option(metavar="N", help="Spend exactly N captures.")]
PolicyName = Annotated[str, Option(metavar="NAME", help="refine, doubling, every or even.")]
Start = Annotated[float, Option(metavar="DEG", help="The first angle.")]
MaxGap = Annotated[float | None, Option(metavar="DEG", help="The widest spacing between captures.")]
Elevations = Annotated[
    str | None,
    Option(
        metavar="DEG,DEG,...",
        help="The camera's elevations: any in the simulator, or those in a views.csv.",
    ),
]
Jobs = Annotated[
    int | None, Option(metavar="N", min=1, help="Worker processes. [default: one for each core]")
]

Sphere = Annotated[
    str | None,
    Option(metavar="LOW,HIGH", help="Look from all over the sphere, between these elevations."),
]

# How a source is opened. A command lists those that it takes, and `opening` gathers them.
Size = Annotated[
    int | None,
    Option(metavar="PIXELS", help="The working image's longer side, at most. [default: 128]"),
]
Color = Annotated[bool, Option("--color", help="Work in colour, not in grey.")]
Step = Annotated[
    float | None,
    Option(metavar="DEG", help="Simulator, rig: the finest step. [default: 1; on the sphere, 4]"),
]
Up = Annotated[
    str | None, Option(metavar="AXIS", help="Mesh: the axis that points up, such as -y.")
]
Renderer = Annotated[
    str | None, Option(metavar="NAME", help="Simulator: tiny (CPU, the default) or egl (GPU).")
]
Gui = Annotated[bool, Option("--gui", help="Simulator: watch in PyBullet's window.")]
Arc = Annotated[
    float | None,
    Option(metavar="DEG", help="Photos, video: the degrees from the first view to the last."),
]
Period = Annotated[float | None, Option(metavar="SECONDS", help="Video: the time of one turn.")]
Crop = Annotated[
    str | None,
    Option(metavar="auto|X,Y,W,H", help="Photos, video, rig: look only at this box, in pixels."),
]
Featureless = Annotated[
    bool, Option("--featureless", help="Rig: the object looks the same from every angle.")
]


def opening(context: Context) -> dict[str, Any]:
    """The keywords of `open_source` that a command was given."""
    from active_vision.imaging import pictures
    from active_vision.turntables import SourceOptions

    known = vars(SourceOptions())
    given = {name: v for name, v in context.params.items() if name in known and v is not None}
    if (box := given.get("crop", "auto")) != "auto":
        try:
            given["crop"] = pictures.Crop(*map(int, box.split(",")))
        except (TypeError, ValueError):
            raise InputError(
                f"--crop is {box!r}; give auto, or X,Y,WIDTH,HEIGHT in whole pixels."
            ) from None
    return given


def numbers(text: str | None, option: str) -> tuple[float, ...] | None:
    """Read a list such as `0,90,180`."""
    if text is None:
        return None
    try:
        return tuple(map(float, text.removesuffix(",").split(",")))
    except ValueError:
        raise InputError(
            f"{option} is {text!r}; give numbers with decimal points, parted by commas."
        ) from None
