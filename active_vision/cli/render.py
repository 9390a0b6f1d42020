"""`render`."""

from pathlib import Path
from typing import Any

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, progress, working_on
from active_vision.errors import InputError


@opt.source_command()
@opt.source
@opt.degrees("--step", help="Degrees between views.")
@opt.elevations
@opt.flag("--masks", help="Simulator: the object's masks.")
@opt.flag("--depth", help="Simulator: depth maps.")
@opt.flag("--poses", help="Simulator: the camera's intrinsics and poses.")
@opt.out
@opt.as_json
@opt.opening(but=("color", "step", "crop"))
def render(
    source: str, opening: dict[str, Any], out: Path | None, as_json: bool, **how: Any
) -> None:
    """Save a turn of views as PNG files, with their angles in views.csv.

    From a run's folder, --step gives a smooth turn, with views morphed between its captures.
    """
    from active_vision import load_run
    from active_vision.studies.render import render_run, render_views
    from active_vision.turntables.builtin import builtin_scenes

    is_run = source not in builtin_scenes() and Path(source, "run.json").is_file()
    if is_run and how["step"] is not None:
        given = [name for name in ("masks", "depth", "poses") if how.pop(name)]
        if given := given + [name for name in opening if opening[name] and name != "size"]:
            raise InputError(f"A run's smooth turn has no use for --{given[0]}. Leave it out.")
        name = (run := load_run(source)).source["name"]
        with progress(f"Morphing {name}") as update:
            folder = output_folder(out, f"{name}-turn")
            paths = render_run(run, folder, size=opening.get("size"), on_view=update, **how)
    else:
        with working_on(source, opening, "Rendering") as (table, update):
            folder = output_folder(out, f"{table.name}-views")
            paths = render_views(table, folder, on_view=update, **how)
    if as_json:
        print_json({"files": [path.name for path in paths], "out": str(folder)})
    else:
        print(f"{len(paths)} views: {folder}")
