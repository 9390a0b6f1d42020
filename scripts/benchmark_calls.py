"""Time the public Python calls on a small input, a usual one, and one ten times larger.

python -m scripts.benchmark_calls
"""

import tempfile
import time
import tracemalloc
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from active_vision import Eigenspace, Gallery, IncrementalLDA, explore, load_run, open_source
from active_vision.recognition import identify
from scripts.tables import print_table

SIZES = (40, 128, 404)  # each has ten times the pixels of the last
SCENES = ("penguin", "rocket", "toadstool")


def measure(call):
    """The best of three times, then the peak of what Python and NumPy allocate."""
    times = []
    for _ in range(3):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{float(f'{min(times) * 1000:.2g}'):g} ms, {peak / 1e6:.0f} MB"


def calls(size, folder):
    pictures, images = {}, []
    for scene in SCENES:
        with open_source(scene, size=size) as table:
            views = [table.capture(angle) for angle in range(0, 360, 10)]
            pictures[scene] = [view.picture for view in views]
            images += [table.working_image(view).ravel() for view in views]
    x, y, angles = np.array(images), np.repeat(SCENES, 36), range(0, 360, 10)

    yield "`open_source`", lambda: open_source("penguin", size=size).close()
    with open_source("penguin", size=size) as table:
        folders = (folder / f"run-{size}-{number}" for number in count())
        yield "`capture`", partial(table.capture, 33)
        yield "`explore`, 24 views", partial(explore, table, views=24)
        yield "The same, saved", lambda: explore(table, views=24, out=next(folders))
        yield "`load_run`", partial(load_run, folder / f"run-{size}-0")
        yield "`explore`, 24 views, `morph`", partial(explore, table, policy="morph", views=24)
        run = explore(table, views=24)
        yield "`view_at`, in a new gap", lambda: replace(run).view_at(7.5)
        yield "`view_at`, in that gap again", partial(run.view_at, 7.5)
        yield "`turn`, 72 pictures", lambda: sum(1 for _ in run.turn(5))

        space, path = Eigenspace(max_rank=20).partial_fit(x), folder / "model.npz"
        yield "`Eigenspace`: fit 108", lambda: Eigenspace(max_rank=20).partial_fit(x).components_
        yield "`residual` of 108", partial(space.residual, x)
        yield "`transform` and back", lambda: space.inverse_transform(space.transform(x))
        yield "Copy and `merge`", lambda: deepcopy(space).merge(space).components_
        yield "`save` and `load`", lambda: (space.save(path), Eigenspace.load(path))

        lda = IncrementalLDA().partial_fit(x, y)
        yield "`IncrementalLDA`: fit 108", lambda: IncrementalLDA().partial_fit(x, y).centers_
        yield "`predict` 108", partial(lda.predict, x)

        gallery = Gallery()
        for scene in SCENES:
            gallery.enroll(scene, pictures[scene], angles)
        yield "`Gallery`: enroll 36", lambda: Gallery().enroll("new", pictures["rocket"], angles)
        yield "`recognize`", partial(gallery.recognize, pictures["rocket"][3])
        yield "`identify`", partial(identify, gallery, table, 45)


if __name__ == "__main__":
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            for name, call in calls(size, Path(scratch)):
                rows.setdefault(name, [name]).append(measure(call))
    headers = ["Call", *(f"{size} x {size}" for size in SIZES)]
    print_table("Time and peak memory, by the working image's size", headers, rows.values())
