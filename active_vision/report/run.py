"""The report of one run."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from active_vision.exploration import Run
from active_vision.exploration.playback import snapped
from active_vision.exploration.threads import one_blas_thread
from active_vision.report import run_figures, sheets, sphere_figure
from active_vision.report.facts import explain_policy, run_facts, run_notes, verdict
from active_vision.report.page import Block, Facts, Section, Table, Text, picture_uri, write_page
from active_vision.report.replay import Reconstructor, replay_block
from active_vision.report.run_figures import is_surface
from active_vision.storage import PathLike

# In degrees. A frame that is near a kept view gives way to it, which also spares a morph.
_TURN_STEP, _SNAP = 6, 5


@one_blas_thread()
def detail_blocks(run: Run, folder: Path, prefix: str = "") -> list[Block]:
    """The residuals, the replay, the kept views and the basis."""
    reconstructor = Reconstructor() if run.dimension else Reconstructor(math.inf)
    blocks: list[Block] = [
        run_figures.save_residuals(run, folder, f"{prefix}residuals"),
        replay_block(run, reconstructor),
        sheets.kept_views(run, folder, f"{prefix}salient-views"),
    ]
    if run.features is None:  # a sweep's example has no eigenspace of pixels but the replay's
        space = run.eigenspace
        if not run.dimension:
            space = reconstructor.advance(run.captures, len(run.captures))
        if space.rank:
            blocks.append(
                sheets.basis_images(space, run.captures[0].image.shape, folder, f"{prefix}basis")
            )
    return blocks


def write_run_report(run: Run, out: PathLike) -> Path:
    """Write `report.html` and its figures into the folder `out`."""
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    run = sheets.with_thumbnails(run, folder)
    result: list[Block] = [Facts(run_facts(run))]
    if not (run.shortfall or run.verification):
        result.append(
            Text("The estimate rests on the captures alone. To measure it, use --verify.")
        )
    with ThreadPoolExecutor(1) as thread:  # OpenCV morphs while Matplotlib draws
        turn = thread.submit(_turn, run)
        blocks = [*_path_plots(run, folder), *detail_blocks(run, folder), _capture_table(run)]
    units = run.features or ("the pictures" if run.float_pictures else None)
    summary = (
        f"{explain_policy(run.policy)} A residual is the root mean square of what the "
        "eigenspace cannot reconstruct, "
        + (f"in the units of {units}." if units else "as a fraction of full scale.")
    )
    sections = [Section("Result", result), Section("The run", blocks)]
    opening = {"verdict": [verdict(run), *run_notes(run)], "turn": turn.result()}
    return write_page(folder, run.source["name"], summary, sections, **opening)


def _turn(run: Run) -> dict[str, Any] | None:
    """The first ring, for the reader to drag round."""
    if run.estimate or len(run.captures) < 2:
        return None
    turn, ring = run.turn(_TURN_STEP), run.elevations[0]
    fixed = [c.angle for c in run.kept if run.journal.entries[c.entry].asked.elevation == ring]
    fixed += [turn.angles[0]] if run.whole_turn else [turn.angles[0], turn.angles[-1]]
    frames = [
        {"angle": angle, "captured": captured, "picture": picture_uri(picture, quality=75)}
        for angle, picture, captured in map(turn.make, snapped(turn.angles, fixed, _SNAP))
    ]
    return {"frames": frames, "whole": run.whole_turn, "ring": ring, "rings": len(run.elevations)}


def _path_plots(run: Run, folder: Path) -> list[Block]:
    """The steps round each ring, or the path over the sphere."""
    blocks: list[Block] = []
    if not is_surface(run):
        blocks.append(run_figures.save_steps([run], folder, "steps"))
    if is_surface(run) or len(run.elevations) > 1:
        blocks.append(sphere_figure.save_sphere(run, folder, "view-sphere"))
    return blocks


def _capture_table(run: Run) -> Table:
    rows = [
        [
            str(number),
            f"{capture.angle:.5g}",
            f"{capture.elevation:g}",
            f"{capture.residual:.4f}",
            "yes" if capture.salient else "",
            ", ".join(f"{key} {value}" for key, value in capture.origin.items()),
        ]
        for number, capture in enumerate(run.captures, 1)
    ]
    headers = ["Capture", "Angle", "Elevation", "Residual", "Salient", "From"]
    return Table(headers, rows, "Every capture, in the order taken", folded=True)
