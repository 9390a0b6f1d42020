"""`explore`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress, resumable
from active_vision.errors import InputError

if TYPE_CHECKING:
    from active_vision.exploration import Capture, Explorer
    from active_vision.turntables import View


@opt.source_command(context_settings={"allow_extra_args": True})
@opt.source
@opt.threshold
@opt.views
@opt.value(
    "--policy",
    default="refine",
    metavar="NAME",
    help="refine, morph, doubling, every, even, random, FILE.py:Class or module:Class.",
)
@opt.start
@opt.max_gap
@opt.flag("--compact", help="Spend extra captures on the smallest basis.")
@opt.elevations
@opt.sphere
@opt.flag("--verify", help="Afterwards, measure the residual at every angle.")
@opt.flag("--live", help="Follow the run in a browser.")
@opt.resume
@opt.out
@opt.as_json
@opt.opening()
def explore(
    source: str, opening: dict[str, Any], live: bool, out: Path | None, as_json: bool, **how: Any
) -> None:
    """Explore one object: save its salient views, its eigenspace and a report."""
    if extra := click.get_current_context().args:
        raise InputError(
            f"explore takes one source, but got {source}, {extra[0]}, ... "
            "Put a glob in quotes, or give the folder. For several objects, use sweep."
        )
    from active_vision import exploration, open_source
    from active_vision.exploration.journal import BEGINNINGS
    from active_vision.exploration.policies import make_policy
    from active_vision.exploration.run import read_record
    from active_vision.exploration.threshold import check_threshold
    from active_vision.report.facts import run_facts, run_notes, verdict
    from active_vision.storage import prepare_folder

    threshold, resume = how["threshold"], how["resume"]
    # Before a video is decoded or a motor is woken.
    how["policy"] = make_policy(how["policy"])
    if threshold is not None:
        check_threshold(threshold, own_units=False)
    if out is not None and not resume:
        prepare_folder(out, *BEGINNINGS)
    # The live page outlasts the table, so that no motor waits for it and it can show the report.
    with ExitStack() as watching, ExitStack() as stack:
        table = stack.enter_context(open_source(source, **opening))
        folder = output_folder(out, table.name, latest=resume)
        advice, page = stack.enter_context(resumable(folder)), None
        if live:
            from active_vision.report.live import live_view

            page = watching.enter_context(live_view(table.name, advice))
        label = f"Exploring {table.name}"
        update = stack.enter_context(progress(label, how["views"], bar=not table.by_hand))

        captures: Sequence[Capture] = ()  # with those of a resumed run

        def on_start(explorer: Explorer) -> None:
            nonlocal captures
            captures = explorer.scan.captures
            if page:
                page.watch(explorer)

        def on_capture(capture: Capture, view: View) -> None:
            update(len(captures), label=f"{capture.angle:5.1f}°  residual {capture.residual:.3f}")
            if page:
                page(capture, view)

        def on_verify(done: int, total: int) -> None:
            update(done, total, "Verifying")
            if page:
                page.doing = f"Verifying, at pose {done:,} of {total:,}"

        run = exploration.explore(
            table, out=folder, on_start=on_start, on_capture=on_capture, on_verify=on_verify, **how
        )
        stack.close()
        from active_vision.report.run import write_run_report

        report = write_run_report(run, folder)
        if page:
            page.finish(run, report)
    if as_json:
        print_json(read_record(folder) | {"out": str(folder)})
    else:
        print_table([table.name, run.policy], list(run_facts(run).items()))
        print(f"\nReport: {report}")
    print(verdict(run), *run_notes(run), sep="\n", file=sys.stderr if as_json else sys.stdout)
