"""How every figure looks, and how it is saved.

Decorate a function that draws with `@styled`, start it with `panels`, and end with `save_figure`.
"""

import warnings
from pathlib import Path
from typing import Any

import cv2
import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from active_vision.imaging.pictures import encode_png
from active_vision.report.page import Plot

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, INK, GREY = "#e69f00", "#56b4e9", "#22262b", "#8a919a"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, GREY)
MARKERS = "osD^vPX*"
WIDTH = 7.2  # inches: a journal page's two columns
DPI = 160

_RC: Any = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # fixed, which saves measuring every label
    "font.size": 8.5,
    "grid.color": "#e6e8eb",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "active-vision",
    "text.parse_math": False,  # a name with dollar signs stays a name
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
styled = matplotlib.rc_context(_RC)


def panels(
    rows: int = 1, columns: int = 1, *, height: float = 2.2, width: float = WIDTH, **shared: Any
) -> tuple[Figure, list[Any]]:
    """A figure and its axes, each `height` inches high, with room above for a legend.

    The margins are fixed, since Matplotlib's layout engines double the time to draw.
    """
    above, below, left, between = 0.55, 0.48, 0.68, 0.5
    total = above + below + rows * height + (rows - 1) * between
    figure = Figure(figsize=(width, total))
    grid = {
        "left": left / width,
        "right": 1 - 0.18 / width,
        "bottom": below / total,
        "top": 1 - above / total,
        "hspace": between / height,
        "wspace": 0.1 * columns / 2 if shared.get("sharey") else 0.12 * columns,
    }
    return figure, list(
        figure.subplots(rows, columns, squeeze=False, gridspec_kw=grid, **shared).flat
    )


def legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Above the panels, in one row where that fits."""
    crowded = sum(len(label) + 8 for label in labels) > 14 * figure.get_figwidth()
    figure.legend(
        handles,
        labels,
        loc="upper right",
        ncols=-(-len(labels) // (1 + crowded)),
        columnspacing=1.3,
        handletextpad=0.5,
        fontsize=7 if crowded else None,
        borderaxespad=0.1 if crowded else 0.5,
    )


@styled
def save_figure(figure: Figure, folder: Path, name: str, caption: str) -> Plot:
    """Write `name.png` and `name.svg` into `folder`, and give the block for a page."""
    figure.set_dpi(DPI)
    canvas: Any = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG and the page keep the name
        canvas.draw()
        # OpenCV's encoder takes a third of the time of the one behind `savefig`.
        png = encode_png(cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2RGB))
        figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
    (folder / f"{name}.png").write_bytes(png)
    return Plot(f"{name}.png, .svg", caption, png)
