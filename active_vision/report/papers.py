"""The reports of `reproduce`, with each paper's figures under the paper's own numbers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from active_vision.report import style
from active_vision.report.facts import SALIENT, explain_policy
from active_vision.report.page import Block, Section, Table, Text, write_page
from active_vision.report.run_figures import save_steps
from active_vision.report.style import save_chart, save_figure, styled
from active_vision.report.sweep_figures import save_dimensions
from active_vision.storage import file_stem
from active_vision.studies.claims import free_to_adapt
from active_vision.studies.reproduce import Claim, Reproduction, column
from active_vision.studies.reproduce_eigenspace import PERCENTS, EigenspaceReproduction
from active_vision.studies.reproduce_exploration import OF_SECTION_3_2, ExplorationReproduction
from active_vision.studies.results import group

_MOST_OBJECTS = 8  # whose steps are drawn
_BATCH = {"color": style.INK, "linestyle": "--", "zorder": 3, "linewidth": 1}
_UPDATES = {
    "batch": {"label": "Batch SVD", **_BATCH},
    "incremental": {"label": "The paper's update", "color": style.BLUE, "marker": "o"},
    "deferred": {"label": "Deferred truncation", "color": style.VERMILION, "marker": "s"},
}
_DISCRIMINANTS = {
    "batchLDA": {"label": "Batch LDA", **_BATCH},
    "ILDAaPCA": {"label": "ILDAaPCA", "color": style.BLUE, "marker": "o", "zorder": 2.5},
    "ILDAonK": {"label": "ILDAonK", "color": style.VERMILION, "marker": "s"},
    "ILDAonL": {"label": "ILDAonL", "color": style.GREEN, "marker": "^"},
}
_AXES = {
    "images": "Training images",
    "classes": "Classes",
    "test_residual": "Mean residual",
    "recognition": "Recognised (%)",
    "seconds": "Seconds",
}
_FIGURES_2_TO_4 = (  # each one's file, column and caption
    (
        "figure-2-residual",
        "test_residual",
        "Figure 2. The residual of the test images, as a fraction of full scale.",
    ),
    (
        "figure-3-recognition",
        "recognition",
        "Figure 3. Test images whose nearest training image in the basis is of their class.",
    ),
    (
        "figure-4-time",
        "seconds",
        "Figure 4. One batch SVD, against adding every image in turn, on one core.",
    ),
)
_LEARNING = (  # each experiment, the column along its axis, and its caption
    (
        "new instances",
        "images",
        "Figures 2 and 4. From two images of each class, one more of each at a time.",
    ),
    (
        "new classes",
        "classes",
        "Figure 3. From two classes, one more at a time, tested on those learnt so far.",
    ),
)
_VARIANTS = Text(
    "Batch LDA is trained on all the images at once. The others learn one image at a time in a "
    "small basis: ILDAonK keeps only its principal directions, ILDAonL only the discriminant "
    "ones, and ILDAaPCA the principal ones and all that the classifier needs of the rest."
)


def _verdict(claims: list[Claim]) -> str:
    judged = [holds for _, _, holds in claims if holds is not None]
    return f"Of the {len(judged)} claims that were judged, {sum(judged)} hold."


def claims_table(claims: list[Claim], caption: str = "") -> Table:
    words = {True: "yes", False: "no", None: "not judged"}
    rows = [(paper, measured, words[holds]) for paper, measured, holds in claims]
    return Table(["The paper's claim", "Measured", "Holds"], rows, caption)


def write_eigenspace_report(result: EigenspaceReproduction, folder: Path) -> Path:
    """Figures 1 to 4 of the 1997 paper."""
    caption = (
        "Figure 1. A training image, rebuilt from a basis of 20% and 10% of the image count. The "
        "residual stands under each."
    )
    plots = [save_figure(_reconstructions(result), folder, "figure-1-reconstructions", caption)]
    for name, up, caption in _FIGURES_2_TO_4:
        draws = [
            partial(_plot, result, _UPDATES, "images", up, f"Basis of {p}%", percent=p)
            for p in PERCENTS
        ]
        plots.append(save_chart(draws, folder, name, caption, height=2.2, columns=len(draws)))
    source = "Chandrasekaran, Manjunath, Wang, Winkeler and Zhang (1997), section 3.1"
    return _write(result, folder, "The eigenspace update against the batch SVD", source, plots)


def write_exploration_report(result: ExplorationReproduction, folder: Path) -> Path:
    """Figures 8 to 10 of the 1997 paper, and the plots from one start that it only describes."""
    sweep, names = result.sweep, result.sweep.names
    failures = [Text(f"{name} failed: {why}", warning=True) for name, why in sweep.failures.items()]
    tables = [
        claims_table(result.claims[:OF_SECTION_3_2], "Examining every view (section 3.2)."),
        claims_table(result.claims[OF_SECTION_3_2:], "Adapting the step (section 3.3)."),
    ]
    terms = f"{SALIENT} {explain_policy('every')} {explain_policy('doubling')}"
    sections = [
        Section("Claims", [*failures, *tables, Text(terms)]),
        Section("Dimension", [save_dimensions(sweep, folder)]),
    ]
    free = group(free_to_adapt(sweep.records(policy="doubling")), "source")
    for number, (source, rows) in enumerate(list(free.items())[:_MOST_OBJECTS], 1):
        captures = group(sweep.captures(source=source, policy="doubling"), "run")
        starts = list(group(rows, "threshold").values())
        stem, plots = f"{number}-{file_stem(names[source])}", []
        for name, runs in (
            ("starts", starts[len(starts) // 2]),
            ("thresholds", [s[0] for s in starts]),
        ):
            plots.append(save_steps([captures[r["run"]] for r in runs], folder, f"{stem}-{name}"))
        sections.append(Section(names[source], plots))
    summary = (
        "The claims of Chandrasekaran, Manjunath, Wang, Winkeler and Zhang (1997), sections 3.2 "
        "and 3.3. A setting is one object at one threshold, and is explored from four starts. A "
        "correlation or an agreement counts from 0.5. An object's steps are shown from each start, "
        "as in figures 9 and 10, and then from one start at each threshold."
    )
    return write_page(
        folder, "Salient views and adaptive steps", f"{_verdict(result.claims)} {summary}", sections
    )


def write_ilda_report(result: Reproduction, folder: Path) -> Path:
    """Figures 2 to 4 of the incremental LDA paper. Its 2 and 4 are one experiment on two sets."""
    plots = []
    for added, across, caption in _LEARNING:
        task = result, _DISCRIMINANTS, across, "recognition", f"Adding {added}"
        draw = partial(_plot, *task, experiment=added)
        plots.append(save_chart([draw], folder, file_stem(added), caption, height=2.6))
    source = "Skočaj, Uray, Leonardis and Bischof, section 5"
    return _write(result, folder, "Incremental LDA against batch LDA", source, [_VARIANTS, *plots])


def _write(
    result: Reproduction, folder: Path, title: str, source: str, plots: Sequence[Block]
) -> Path:
    data = result.data
    summary = (
        f"The experiments of {source}, on {data.name}: {len(data.labels)} classes, each with "
        f"{data.train.shape[1]} training and {data.test.shape[1]} test images."
    )
    sections = [Section("Claims", [claims_table(result.claims)]), Section("Figures", plots)]
    return write_page(folder, title, f"{_verdict(result.claims)} {summary}", sections)


@styled
def _reconstructions(result: EigenspaceReproduction) -> Figure:
    original = result.data.train[len(result.data.labels) // 2, 0]
    shown = {"Original": original} | {
        f"{method.capitalize()}, {percent}%": result.rebuilt[method, percent]
        for method in ("incremental", "batch")
        for percent in (20, 10)
    }
    height, width = original.shape
    figure = Figure(figsize=(style.WIDTH, 0.6 + 1.33 * min(height / width, 2)))
    row = figure.subplots(1, 5, gridspec_kw={"left": 0.01, "right": 0.99, "wspace": 0.06})
    for axes, (title, image) in zip(row, shown.items(), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=1)
        residual = "" if image is original else f"{np.sqrt(np.mean((image - original) ** 2)):.4f}"
        axes.set(title=title, xlabel=residual, xticks=[], yticks=[], frame_on=False)
    return figure


def _plot(
    result: Reproduction,
    lines: dict[str, Any],
    across: str,
    up: str,
    title: str,
    ax: Axes,
    **where: Any,
) -> None:
    """A line for each method, through the rows that `where` chooses."""
    for method, line in lines.items():
        ax.plot(*(column(result.rows, n, method=method, **where) for n in (across, up)), **line)
    if up == "seconds":
        ax.update_datalim([(0, 0)], updatex=False)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set(title=title, xlabel=_AXES[across], ylabel=_AXES[up])
    ax.legend()
