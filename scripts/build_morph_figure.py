"""Draw docs/morph.png: four true views, each above the morph that stands in for it."""

from pathlib import Path

import numpy as np
from PIL import Image

from active_vision import explore, open_source

# A scene, the number of even captures, and the angle to show.
CASES = ("teapot", 24, 37), ("robot", 10, 18), ("penguin", 12, 15), ("train", 6, 90)

columns = []
for scene, views, angle in CASES:
    with open_source(scene) as table:
        run = explore(table, 0.05, "even", views=views)
        morph = next(frame.picture for frame in run.turn() if frame.angle == angle)
        columns.append(np.vstack([table.capture(angle).picture, morph]))
Image.fromarray(np.hstack(columns)).save(
    Path(__file__).parents[1] / "docs/morph.png", optimize=True
)
