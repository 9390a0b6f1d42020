"""Draw the README's animation from a real run: python -m scripts.build_banner"""

from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from active_vision import explore, open_source
from active_vision.report import style

SCENE, THRESHOLD = "teapot", 0.075
TARGET = Path(__file__).parents[1] / "docs/banner.gif"


@style.styled
def draw_frames(run, pictures):
    figure = Figure(figsize=(7.6, 2.6), dpi=110)
    canvas = FigureCanvasAgg(figure)
    view = figure.add_axes((0, 0, 2.6 / 7.6, 1), frame_on=False, xticks=[], yticks=[])
    picture = view.imshow(pictures[0], interpolation="antialiased")
    plot = figure.add_axes((0.425, 0.17, 0.555, 0.7), xlim=(-3, 363), yscale="log")
    angles = np.array([capture.angle for capture in run.captures])
    salient = np.array([capture.salient for capture in run.captures])
    steps = np.diff(angles, prepend=-1)
    ticks = 2 ** np.arange(int(np.log2(steps.max())) + 1)
    plot.set(xlabel="Angle (degrees)", ylabel="Step (degrees)", ylim=(0.75, ticks[-1] * 1.4))
    plot.set_xticks(range(0, 361, 90))
    plot.set_yticks(ticks, map(str, ticks))
    plot.minorticks_off()
    (stairs,) = plot.plot([], [], ds="steps-pre", c=style.SKY, lw=1)
    (dull,) = plot.plot([], [], "o", c=style.BLUE, mfc="white", ms=4)
    (kept,) = plot.plot([], [], "o", c=style.VERMILION, ms=4.5)
    style.legend(figure, [kept, dull], ["New: keep, halve", "Known: double"], "upper right")
    frames = []
    for count in range(1, len(angles) + 1):
        seen = np.arange(len(angles)) < count
        picture.set_data(pictures[count - 1])
        for line, shown in ((stairs, seen), (dull, seen & ~salient), (kept, seen & salient)):
            line.set_data(angles[shown], steps[shown])
        canvas.draw()
        frames.append(PIL.Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    return frames


if __name__ == "__main__":
    with open_source(SCENE) as table:
        run = explore(table, THRESHOLD, "doubling")
    with open_source(SCENE, size=286) as table:
        pictures = [table.capture(capture.angle).picture for capture in run.captures]
    # A GIF stores what changes, so hold still the pixels that only the sensor's noise moves.
    still = np.ptp(pictures, axis=0).max(axis=-1, keepdims=True) < 18
    frames = draw_frames(run, np.where(still, np.mean(pictures, axis=0).astype(np.uint8), pictures))
    palette = frames[-1].quantize(200)
    first, *rest = (
        frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in frames
    )
    first.save(TARGET, append_images=rest, duration=[220] * len(rest) + [2000], loop=0)
