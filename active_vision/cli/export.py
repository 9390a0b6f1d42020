"""`export`."""

from pathlib import Path
from typing import Any

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, working_on


@opt.source_command()
@opt.source
@opt.views
@opt.threshold
@opt.degrees("--max-gap", help="The widest spacing between views. [default: 10]")
@opt.path("--empty", metavar="PICTURE", help="The table without the object, for better masks.")
@opt.path("--camera", metavar="FILE", help="Intrinsics from COLMAP, OpenCV or nerfstudio.")
@opt.elevations
@opt.sphere
@opt.out
@opt.as_json
@opt.opening(but=("color", "gui"))
def export(
    source: str, opening: dict[str, Any], out: Path | None, as_json: bool, **how: Any
) -> None:
    """Write posed, masked views that COLMAP, nerfstudio and splat trainers open."""
    from active_vision import export_views
    from active_vision.storage import prepare_folder

    if out is not None:
        prepare_folder(out)  # before a video is decoded or a motor is woken
    with working_on(source, opening, "Exporting") as (table, update):
        folder = output_folder(out, f"{table.name}-export")
        result = export_views(table, folder, on_progress=update, **how)
    if as_json:
        print_json(
            {
                "files": result.names,
                "points": len(result.model.points),
                "median_error": result.model.error,
                "notes": result.notes,
                "out": str(result.folder),
            }
        )
    else:
        print_table([table.name, ""], list(result.facts.items()))
        print(f"\nReport: {result.folder / 'report.html'}", *result.notes, sep="\n")
