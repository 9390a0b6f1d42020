"""Draw the robot arm's animation from a real run: python -m scripts.build_arm_gif"""

from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from active_vision import ViewSpace
from active_vision.geometry import shorter_turn
from active_vision.report import style
from scripts.robot_arm import World, explore_with

TARGET = Path(__file__).parents[1] / "docs/arm.gif"
VIEWS = 30


def overview(world, size=520):
    view = world.bullet.computeViewMatrix([1.25, -1.35, 1.05], [0.42, 0, 0.45], [0, 0, 1])
    lens = world.bullet.computeProjectionMatrixFOV(35, 1, 0.1, 5)
    rgba = world.bullet.getCameraImage(size, size, view, lens, lightDirection=[2, -3, 4])[2]
    return np.reshape(rgba, (size, size, 4))[..., :3].astype(np.uint8)


@style.styled
def draw_frames(world, run):
    figure = Figure(figsize=(7.6, 2.6), dpi=110)
    canvas = FigureCanvasAgg(figure)
    scene = figure.add_axes((0, 0, 2.6 / 7.6, 1), frame_on=False, xticks=[], yticks=[])
    wrist = figure.add_axes((0.32, 0.26, 0.18, 0.53), xticks=[], yticks=[], xlabel="Wrist camera")
    plot = figure.add_axes((0.575, 0.17, 0.405, 0.68), xlim=(-186, 186), ylim=(5, 75))
    plot.set(xlabel="Angle (degrees)", ylabel="Elevation (degrees)", xticks=range(-180, 181, 90))
    (skips,) = plot.plot([], [], "x", c="0.6", ms=2.5, mew=0.7)
    (captures,) = plot.plot([], [], "o", c=style.BLUE, ms=4)
    (latest,) = plot.plot([], [], "o", c=style.VERMILION, ms=6)
    figure.legend([captures, skips], ["Captured", "Out of reach"], loc="upper right", ncols=2)
    frames, asked = [], {skips: [], captures: []}
    for pose, view, _ in run.journal.entries:
        point = shorter_turn(pose.angle), pose.elevation
        asked[captures if view else skips].append(point)
        if view:
            world.move(pose)
            for line, points in (asked | {latest: [point]}).items():
                line.set_data(np.reshape(points, (-1, 2)).T)
            for axes, picture in ((scene, overview(world)), (wrist, view.picture)):
                axes.imshow(picture, interpolation="antialiased")
            canvas.draw()
            frames.append(PIL.Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
            for axes in (scene, wrist):
                axes.images[0].remove()
    return frames


if __name__ == "__main__":
    world = World()
    frames = draw_frames(world, explore_with(world, ViewSpace.sphere(10, 70, 5), views=VIEWS))
    palette = frames[-1].quantize(128, PIL.Image.Quantize.FASTOCTREE)
    first, *rest = (
        frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in frames
    )
    first.save(TARGET, append_images=rest, duration=[400] * len(rest) + [2000], loop=0)
