"""How every figure looks, and how it is saved.

Give `save_chart` functions that each draw on an `ax`. For a figure of another shape, decorate a
function with `@styled`, and end with `save_figure`.
"""

import io
import logging
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from active_vision.imaging.pictures import encode_png
from active_vision.report.page import Plot

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, INK, GREY = "#e69f00", "#56b4e9", "#22262b", "#8a919a"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, GREY)
MARKERS = "osD^vPX*"
WIDTH = 7.2  # inches: a journal page's two columns
DPI = 160
_KEY = 7  # letters: the width of a legend's symbol and the space round it
_NAME = 40  # letters on one line of a legend
_ROW = 0.18  # inches: the height of the legend that `_panels` leaves room for

type Draw = Callable[[Axes], object]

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
    "legend.columnspacing": 1.3,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "active-vision",
    "text.hinting": "no_hinting",  # which is quicker, and as sharp at this resolution
    "text.parse_math": False,  # a name with dollar signs stays a name
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "ytick.left": False,  # the grid marks them
    "ytick.major.size": 0,
}
styled = matplotlib.rc_context(_RC)


def _hold_font() -> None:
    """Have Matplotlib open its font, which it then keeps, with a buffer that holds all of it.

    FreeType hops about the file for each letter. With the usual buffer each hop is a new read,
    and those take a quarter of a figure's time. Matplotlib has no setting for this.
    """
    font, usual = font_manager.findfont("DejaVu Sans"), io.open

    def roomy(file: Any, *how: Any, **more: Any) -> Any:
        return usual(file, "rb", 2**20) if file == str(font) else usual(file, *how, **more)

    io.open = roomy
    try:
        font_manager.get_font(font)
    finally:
        io.open = usual


_hold_font()


def _panels(rows: int, columns: int, height: float) -> tuple[Figure, list[Any]]:
    """A figure and its axes, each `height` inches high, with room above for a legend.

    The margins are fixed, since Matplotlib's layout engines double the time to draw.
    """
    above, below, left, between = 0.62, 0.48, 0.78, 0.45
    total = above + below + rows * height + (rows - 1) * between
    figure = Figure(figsize=(WIDTH, total))
    figure.subplots_adjust(
        left=left / WIDTH,
        right=1 - 0.18 / WIDTH,
        bottom=below / total,
        top=1 - above / total,
        hspace=between / height,
        wspace=0.05 * columns,
    )
    grid = figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)
    return figure, list(grid.flat)


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str], loc: Any) -> None:
    """Above the panels, in as many rows as it needs. The figure grows to make room for them."""
    width, height = figure.get_size_inches()
    room = width / _letter_width()
    lengths = [_KEY + max(map(len, label.split("\n"))) for label in labels]
    columns = len(labels) if sum(lengths) <= room else max(1, int(room / max(lengths)))
    rows = math.ceil(len(labels) / columns)
    keys = figure.legend(
        handles, ["name"] * len(labels), ncols=math.ceil(len(labels) / rows), loc=loc
    )
    _relabel(keys, labels)
    more = keys.get_window_extent().height / figure.dpi - _ROW
    top, bottom = figure.subplotpars.top, figure.subplotpars.bottom
    figure.set_figheight(height + more)
    figure.subplots_adjust(
        top=top * height / (height + more), bottom=bottom * height / (height + more)
    )


def shortened(name: str, most: int) -> str:
    """A name without its middle, since names that are alike mostly differ at an end.

    A letter that no installed font has is written as its code.
    """
    letters = name.encode(errors="replace").decode()  # a file's name need not be UTF-8
    name = "".join(ascii(c)[1:-1] if _font_for(c) is None else c for c in letters)
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def set_title(ax: Axes, name: str, setting: str = "") -> None:
    """A user's name for something, and what is shown of it. On narrow axes they take two lines."""
    room = max(12, int(ax.bbox.width / ax.figure.dpi / _letter_width()))
    parts = [shortened(part, most) for part, most in ((name, room), (setting, room + 8)) if part]
    title = (": " if len("".join(parts)) < room else "\n").join(parts)
    _make_legible(ax.set_title(title, loc="left", fontsize="medium"))


def name_lines(ax: Axes, lines: Mapping[str, Any]) -> None:
    """A legend of users' names. A long one takes two lines, and no two read the same."""
    labels = [shortened(name, 2 * _NAME) for name in lines]
    if len(set(labels)) < len(labels):
        labels = [
            f"{number}. {shortened(name, 2 * _NAME - 3)}" for number, name in enumerate(lines, 1)
        ]
    keys = ax.legend(lines.values(), ["name"] * len(lines), fontsize="small")
    cuts = [len(label) // 2 if len(label) > _NAME else 0 for label in labels]
    _relabel(
        keys, [f"{a[:cut]}\n{a[cut:]}" if cut else a for a, cut in zip(labels, cuts, strict=True)]
    )


def _relabel(keys: Legend, labels: Sequence[str]) -> None:
    """Matplotlib would have left out a label that begins with an underscore."""
    for text, label in zip(keys.get_texts(), labels, strict=True):
        text.set_text(label)
        _make_legible(text)


def _make_legible(text: Text) -> None:
    """Keep a user's words from being read as mathematics, and find fonts for their letters."""
    fonts = sorted(filter(None, {_font_for(letter) for letter in text.get_text()}))
    text.set(parse_math=False, fontfamily=[*text.get_fontfamily(), *fonts])


@cache
def _font_for(letter: str) -> str | None:
    """An installed font that has this letter: "" for Matplotlib's own, or None if none has."""
    if letter.isascii():
        return ""
    own = font_manager.findfont("DejaVu Sans")
    # Matplotlib's own list of fonts misses those installed since it first ran.
    for file in [own, *sorted(font_manager.findSystemFonts(), key=lambda f: "Regular" not in f)]:
        with suppress(OSError, RuntimeError, NotImplementedError):  # a font that it cannot use
            if (font := font_manager.get_font(file)).get_char_index(ord(letter)):
                font_manager.fontManager.addfont(file)
                return "" if file == own else font.family_name
    _ask_for_fonts()
    return None


@cache  # so that it is said once
def _ask_for_fonts() -> None:
    logging.getLogger(__name__).warning(
        "No installed font has some letters of a name, so the figures give their codes. "
        "Install a font for that script, such as one of the Noto family."
    )


def _letter_width() -> float:
    """In inches, on average."""
    return 0.58 * float(matplotlib.rcParams["font.size"]) / 72


@styled
def chart(draws: Sequence[Draw], height: float, columns: int = 1) -> Figure:
    """A panel for each function, with common scales and one legend."""
    columns = min(columns, len(draws))
    figure, grid = _panels(math.ceil(len(draws) / columns), columns, height)
    keys: dict[str, Any] = {}
    for place, (draw, ax) in enumerate(zip(draws, grid, strict=False)):
        draw(ax)
        if own := ax.get_legend():
            keys |= zip([text.get_text() for text in own.texts], own.legend_handles, strict=True)
            own.remove()
        if place % columns:
            ax.set_ylabel("")
        ax.tick_params(labelbottom=True)
        ax.xaxis.set_visible(place + columns >= len(draws))
        # A fixed place saves measuring every tick's label again for each format.
        ax.xaxis.set_label_coords(0.5, -0.28 * figure.dpi / ax.bbox.height)
    for ax in grid[len(draws) :]:
        ax.remove()
    if keys:  # on the left, which a phone shows first
        legend(figure, list(keys.values()), list(keys), "upper left")
    return figure


def save_chart(
    draws: Sequence[Draw], folder: Path, name: str, caption: str, height: float, columns: int = 1
) -> Plot:
    return save_figure(chart(draws, height, columns), folder, name, caption)


@styled
def save_figure(figure: Figure, folder: Path, name: str, caption: str) -> Plot:
    """Write `name.png`, `name.svg` and `name.pdf` into `folder`, and give the block for a page."""
    figure.set_dpi(DPI)
    canvas: Any = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG and the page keep the name
        canvas.draw()
        # Our encoder takes a fraction of the time of the one behind `savefig`.
        png = encode_png(cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2RGB))
        del canvas.renderer  # a figure refers to itself, and would hold these pixels for long
        figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    (folder / f"{name}.png").write_bytes(png)
    return Plot(f"{name}.png, .svg, .pdf", caption, png)
