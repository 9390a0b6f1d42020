"""The report of a sweep."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean

from active_vision.exploration.threads import one_blas_thread
from active_vision.report.page import Block, Section, Table, Text, write_page
from active_vision.report.run import detail_blocks
from active_vision.report.run_figures import is_surface, save_steps
from active_vision.report.sphere_figure import save_sphere
from active_vision.report.sweep_figures import group, plot_dimensions, plot_policies
from active_vision.storage import file_stem
from active_vision.studies.object_study import ObjectStudy, Row
from active_vision.studies.sweep import Sweep


class SweepReport:
    """Draws each object's figures as its result arrives, while the workers go on."""

    def __init__(self, folder: Path, sources: Sequence[str]) -> None:
        self._folder, self._sources = folder, list(dict.fromkeys(sources))
        self._blocks: dict[str, list[Block]] = {}

    @one_blas_thread()
    def add(self, source: str, study: ObjectStudy) -> None:
        if not study.examples:
            return
        run = study.example_run()
        prefix = f"{self._sources.index(source) + 1}-{file_stem(study.name)}-"
        starts = [
            [
                {**example, "source": study.name, "capture": n, **c}
                for n, c in enumerate(example["captures"], 1)
            ]
            for example in study.examples
        ]
        setting = f"{run.policy} at a threshold of {run.threshold:g}"
        self._blocks[source] = [
            save_sphere(run, self._folder, f"{prefix}view-sphere")
            if is_surface(run)
            else save_steps(starts, self._folder, f"{prefix}steps"),
            *_run_tables(study.rows),
            Text(f"One run in full: {setting}, from {run.start:g}°."),
            *detail_blocks(run, self._folder, prefix),
        ]

    def write(self, sweep: Sweep) -> Path:
        overview: list[Block] = [
            Text(f"{source} failed: {error}", warning=True)
            for source, error in sweep.failures.items()
        ]
        overview += [
            plot_dimensions(sweep, self._folder),
            object_table(sweep),
            plot_policies(sweep, self._folder),
            policy_table(sweep),
        ]
        sections = [Section("Overview", overview)]
        sections += [
            Section(name, self._blocks[source])
            for source, name in sweep.names.items()
            if source in self._blocks
        ]
        objects = "one object" if len(sweep.names) == 1 else f"{len(sweep.names)} objects"
        summary = (
            f"{len(sweep.rows):,} runs on {objects}, all of them in sweep.csv. A residual is the "
            "root mean square of what the eigenspace cannot reconstruct, as a fraction of full "
            "scale. Each worst residual is measured over every angle, captured or not."
        )
        return write_page(self._folder, "Threshold sweep", summary, sections)


def object_table(sweep: Sweep) -> Table:
    """Each object at its middle threshold."""
    policies = list(group(sweep.rows, "policy"))
    cells = []
    for source, rows in group(sweep.rows, "source").items():
        thresholds = group(rows, "threshold")
        middle = sorted(thresholds)[(len(thresholds) - 1) // 2]
        runs = group(thresholds[middle], "policy")
        counts = [fmean(row["captures"] for row in runs[policy]) for policy in policies]
        dimension = fmean(row["dimension"] for row in runs[policies[0]])
        cells.append(
            [sweep.names[source], f"{middle:g}", *(f"{n:.0f}" for n in (dimension, *counts))]
        )
    headers = ["Object", "Threshold", f"Dimension, {policies[0]}"]
    headers += [f"Captures, {policies[0]}", *policies[1:]]
    return Table(headers, cells, "Each object at its middle threshold, as means over the starts.")


def policy_table(sweep: Sweep) -> Table:
    cells = []
    policies = group(sweep.rows, "policy")
    for policy, rows in policies.items():
        ratios = [row["worst_residual"] / row["threshold"] for row in rows]
        cells.append(
            [
                policy,
                f"{geometric_mean(row['captures'] for row in rows):.1f}",
                f"{geometric_mean(max(1, row['dimension']) for row in rows):.1f}",
                f"{fmean(ratio <= 1 for ratio in ratios):.0%}",
                f"{max(ratios):.2f}",
            ]
        )
    headers = ["Policy", "Captures", "Dimension", "Within threshold", "Worst / threshold"]
    caption = "All runs. Captures and dimension are geometric means."
    if {"even", "refine"} <= set(policies):
        caption += " Even spacing is given the count that refine found."
    return Table(headers, cells, caption)


def _run_tables(rows: Sequence[Row]) -> Iterator[Table]:
    """Chandrasekaran et al. 1997, tables 3 and 4, with two policies side by side."""
    policies = list(group(rows, "policy"))
    for first in range(0, len(policies), 2):
        pair = policies[first : first + 2]
        headers = ["Threshold", "Start"]
        for policy in pair:
            headers += [f"{policy}: captures", "dimension", "worst residual", "time (ms)"]
        cells = []
        for threshold, at_threshold in sorted(group(rows, "threshold").items(), reverse=True):
            for place, (start, runs) in enumerate(group(at_threshold, "start").items()):
                cells.append(["" if place else f"{threshold:g}", f"{start:g}°"])
                for run in (group(runs, "policy")[policy][0] for policy in pair):
                    cells[-1] += [str(run["captures"]), str(run["dimension"])]
                    cells[-1] += [f"{run['worst_residual']:.4f}", f"{run['seconds'] * 1000:.1f}"]
        caption = f"Each run of {' and '.join(pair)}. The time leaves out taking the pictures."
        yield Table(headers, cells, caption, folded=first > 0)
