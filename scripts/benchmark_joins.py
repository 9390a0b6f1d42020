"""How often whole turns of COIL objects are refused, and how often other recordings are.

Run: python -m scripts.benchmark_joins PHOTOS [odd]
PHOTOS holds coil-20 and coil-100. The limits in `imaging/joins.py` and `imaging/period.py` were
set with `odd`, which takes the odd-numbered objects. The even-numbered ones are for reporting.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from active_vision import InputError, open_source
from active_vision.turntables.recorded import list_pictures, read_picture

VIEWS = 72  # of each object, 5 degrees apart
STARTS = (0, 14, 28, 42, 56)

# The views that make each recording, counted from its start.
PHOTOS = {
    **{f"Whole turn at {5 * step} degrees": range(0, VIEWS, step) for step in (1, 2, 6)},
    **{f"Half turn at {5 * step} degrees": range(0, 37, step) for step in (1, 2, 3)},
    "60 degrees missing, at 5 degrees": [*range(30), *range(42, VIEWS)],
}
CLIPS = {
    "One turn": range(VIEWS),
    "1.3 turns": range(94),
    "1.3 turns with a stall": [*range(30), *[30] * 15, *range(30, 94)],
    "Half a turn": range(37),
    "90 degrees, looped": [*range(18)] * 4,
}


def photograph(paths, folder):
    for number, path in enumerate(paths):
        shutil.copyfile(path, folder / f"{number}.png")
    return folder


def film(paths, folder):
    with av.open(folder / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"}, width=128, height=128)
        for picture in map(read_picture, paths):
            layout = "gray" if picture.ndim == 2 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format=layout)))
        container.mux(stream.encode())
    return folder / "clip.mp4"


def outcome(make, paths, views):
    """Right means that no view is lost, and that no angle is a step or more from the truth."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            table = open_source(make([paths[view % VIEWS] for view in views], Path(folder)))
        except InputError:
            return "refused"
        with table:
            seen = [table.capture(angle) for angle in table.stops()]
    truth = np.array([5 * views[int(v.path.stem) if v.path else v.frame] for v in seen])
    errors = (truth - truth[0] - [view.angle for view in seen] + 180) % 360 - 180
    whole = len(seen) == len({view % VIEWS for view in views})
    return "right" if whole and np.abs(errors).max() < 5 else "wrong"


def main(photos, first):
    cv2.setNumThreads(1)  # the pictures are too small to share out
    objects = [
        list_pictures(photos / collection / f"obj{number}__*")
        for collection in ("coil-20", "coil-100")
        for number in range(first, 21, 2)
    ]
    for title, make, recordings in (("Photos", photograph, PHOTOS), ("Clips", film, CLIPS)):
        print(f"\n| {title} | Right | Refused | Wrong |\n| --- | --- | --- | --- |")
        for label, views in recordings.items():
            found = [
                outcome(make, paths, [start + view for view in views])
                for paths in objects
                for start in (STARTS if make is photograph else STARTS[::3])
            ]
            counts = " | ".join(str(found.count(kind)) for kind in ("right", "refused", "wrong"))
            print(f"| {label} | {counts} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), 1 if sys.argv[2:] == ["odd"] else 2)
