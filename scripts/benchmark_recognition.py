"""Measure recognition at default settings.

ACTIVE_VISION_DATA=DIR python -m scripts.benchmark_recognition [--tuning] [naming] [stages] ...

The words and the networks were fitted to products 60 to 459 and look-alikes 2000 to 3295. The
design was chosen on COIL's odd-numbered objects, data/meshes and the TUNING photographs, which
--tuning measures. Without it, the figures are for other objects and other photographs. `dinov2`
runs only when it is named, and needs torch and transformers.
"""

import sys
import tempfile
import time
from collections import defaultdict
from functools import cache
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np

from active_vision import Gallery, IncrementalLDA, Turntable, View, open_source
from active_vision.imaging.features import thumbnail
from active_vision.recognition import enroll_source, identify
from active_vision.recognition.descriptor import visual_words
from active_vision.recognition.discriminant import COPIES, PLAIN
from active_vision.recognition.pose import fitting_angles
from active_vision.recognition.verification import curve_of
from active_vision.recognition.views import Framing, separation
from active_vision.turntables.recorded import read_picture
from scripts.policy_objects import DATA, MESHES, UNSEEN_MESHES
from scripts.recognition_objects import CONDITIONS, rendered
from scripts.tables import print_table

TUNED = "--tuning" in sys.argv
TUNING = ["china.jpg", "flower.jpg", "coffee.png", "ihc.png", "gravel.png"]
UNSEEN = ["astronaut.png", "chelsea.png", "motorcycle_left.png", "rocket.jpg", "grass.png"]
FOLDS = 5  # each object is a stranger in one of them
rng = np.random.default_rng(0)


class Pictures(Turntable):
    """An object's evenly spaced pictures, turned by `offset` of them, with fresh sensor noise."""

    def __init__(self, pictures, offset=0, grain=0):
        self.pictures, self.offset, self.grain = pictures, offset, grain
        self.step = 360 / len(pictures)

    def capture(self, angle, elevation=None):
        stop = round(angle / self.step)
        picture = self.pictures[(stop + self.offset) % len(self.pictures)]
        if self.grain:
            noisy = picture + self.grain * rng.standard_normal(picture.shape, np.float32)
            picture = noisy.round().clip(0, 255).astype(np.uint8)
        return View(picture, stop * self.step % 360)


@cache
def photos():
    """The sample photographs that come with scikit-image and scikit-learn."""
    folders = [Path(find_spec(package).origin).parent for package in ("skimage", "sklearn")]
    paths = {path.name: path for folder in folders for path in folder.glob("data*/**/*.*g")}
    return [cv2.imread(paths[name], cv2.IMREAD_COLOR_RGB) for name in (TUNING if TUNED else UNSEEN)]


@cache
def coil(name, number):
    """72 pictures, with the outline of what is brighter than the backdrop."""
    scale, level = (5, 48) if name == "COIL-100" else (1, 20)
    paths = (DATA / "photos" / name.lower() / f"obj{number}__{v * scale}.png" for v in range(72))
    pictures, masks = [np.atleast_3d(read_picture(path)) for path in paths], []
    for picture in pictures:
        lit = (picture.max(axis=2) > level).view(np.uint8)
        for operation, side in ((cv2.MORPH_OPEN, 3), (cv2.MORPH_CLOSE, 5)):
            lit = cv2.morphologyEx(lit, operation, np.ones((side, side)))
        outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        masks.append(cv2.fillPoly(0 * lit, [max(outlines, key=cv2.contourArea)], 1) > 0)
    return np.array(pictures) * np.ones(3, np.uint8), np.array(masks)


def scene(name):
    with open_source(name, size=64) as table:
        return [table.capture(angle).picture for angle in range(360)]


def objects(name="COIL-100"):
    """Turns by their group and number. The group "" fills the gallery, and is not reported."""
    turns = {(name * (n % 2 == TUNED), n): coil(name, n) for n in range(1, 21)}
    if name == "COIL-100":
        meshes = MESHES if TUNED else UNSEEN_MESHES
        turns |= {("Scanned meshes", n): rendered(path) for n, path in enumerate(meshes)}
        seeds = range(0 if TUNED else 1000, 2000)[: 100 - len(turns)]
        turns |= {("Products", seed): rendered(seed) for seed in seeds}
    return turns


def even(turn, views):
    return np.arange(views) * len(turn[0]) // views


def enrolled(turns, views):
    gallery = Gallery()
    for key, turn in turns.items():
        chosen = even(turn, views)
        gallery.enroll(str(key), turn[0][chosen], chosen * 360 / len(turn[0]))
    return gallery


def queries(key, turn, views, condition):
    """Angles that were not enrolled, with their pictures: all of them for a real, clean object."""
    unseen = np.setdiff1d(range(len(turn[0])), even(turn, views))
    most = {"": 0, "Products": 4}.get(key[0], None if condition == "Clean" else 24)
    for n in rng.permutation(unseen)[:most]:
        picture = CONDITIONS[condition](turn[0][n], turn[1][n], photos(), rng)
        yield n * 360 / len(turn[0]), picture


def percent(hits):
    return f"{100 * np.mean(hits):.1f}%" if len(hits) else ""


def print_by_condition(title, first, results, cell=percent):
    rows = dict.fromkeys(row for row, _ in results)
    table = [[row, *(cell(results[row, name]) for name in CONDITIONS)] for row in rows]
    print_table(title, [first, *CONDITIONS], table)


def naming():
    named, refused, answers = defaultdict(list), defaultdict(list), []
    for name, views in (("COIL-100", 8), ("COIL-100", 4), ("COIL-20", 8)):
        turns = objects(name)
        for fold in range(FOLDS):
            strangers, known = (list(turns)[n % FOLDS :: FOLDS] for n in (fold, fold + 1))
            gallery = enrolled({key: turns[key] for key in turns if key not in strangers}, views)
            conditions = list(CONDITIONS) if views == 8 else ["Clean"]
            for key, condition in product(strangers + known, conditions):
                truth = str(key) if key in known else None
                row = f"{key[0]}, among {len(gallery)}, {views} views", condition
                for _, picture in queries(key, turns[key], views, condition):
                    match = gallery.recognize(picture)
                    (named if truth else refused)[row].append(match.name == truth)
                    answers.append((match.confidence, match.name == truth))
    print_by_condition("Named, with unknown counted as wrong", "Objects", named)
    print_by_condition("Strangers refused", "Objects", refused)
    (stated, right), rows = np.transpose(answers), []
    for low, high in pairwise([0, 0.7, 0.9, 0.99, 0.999, 1]):
        if (within := (stated > low) & (stated <= high)).any():
            means = (f"{100 * x[within].mean():.2f}%" for x in (stated, right))
            rows.append([f"{low} to {high}", within.sum(), *means])
    print_table(
        "Confidence, over those answers", ["Stated", "Answers", "Mean stated", "Right"], rows
    )


def stages():
    turns = dict(list(objects().items())[:80])
    gallery, hits = enrolled(turns, 8), defaultdict(list)
    lda, lessons = gallery._discriminant.lda, gallery._discriminant.lessons
    rows, labels = (
        np.vstack(list(lessons.values()), dtype="f4"),
        lda.classes_.repeat(PLAIN + COPIES),
    )
    own = np.arange(len(rows)) % (PLAIN + COPIES) < PLAIN
    plain, whole = (
        IncrementalLDA(k=rows.shape[1]).partial_fit(rows[n], labels[n]) for n in (own, ...)
    )
    namers = {
        "Words, nearest view": lambda x: labels[own][np.square(rows[own] - x).sum(axis=1).argmin()],
        "LDA of the views": plain.predict,
        "LDA with made-up copies": whole.predict,
        f"Truncated, to {lda.rank} of {whole.rank} dimensions": lda.predict,
    }
    for key in (key for key in turns if key[0] != "Products"):
        for condition in CONDITIONS:
            for _, picture in queries(key, turns[key], 8, condition):
                words = visual_words(Framing().frame(picture))
                for stage, name in namers.items():
                    hits[stage, condition].append(name(words) == str(key))
                hits["Checked, and may refuse", condition].append(
                    gallery.recognize(picture).name == str(key)
                )
    print_by_condition("What each stage adds: COIL-100 and scanned meshes, among 80", "Stage", hits)


def pose():
    errors = defaultdict(list)
    for name in ("COIL-100", "COIL-20"):
        turns = {key: turn for key, turn in objects(name).items() if key[0] == name}
        gallery = enrolled(turns, 36)
        for key, turn in turns.items():
            curve = curve_of(gallery._objects[str(key)])
            for condition in CONDITIONS:
                for angle, picture in queries(key, turn, 36, condition):
                    if (match := gallery.recognize(picture)).name == str(key):
                        errors[name, condition].append(separation(match.angle, angle))
                    seen = thumbnail(gallery.look(picture).frames[Framing()][0])
                    blind = fitting_angles(*curve.distances(seen, np.ones(seen.shape[1:], bool)))
                    errors[f"{name}, on all pixels", condition].append(separation(blind[0], angle))
    title = "Median and mean pose error from 36 views, with no credit for symmetry"
    print_by_condition(
        title, "Objects", errors, lambda e: f"{np.median(e):.2f}°, {np.mean(e):.1f}°"
    )


def explored():
    rows = []
    for name in ("COIL-100", "COIL-20"):
        turns = {str(key): turn[0] for key, turn in objects(name).items() if key[0] == name}
        for policy in (None, "refine"):
            gallery, errors = Gallery(), []
            for label, pictures in turns.items():
                enroll_source(gallery, label, Pictures(pictures), policy=policy, views=12)
            for label, pictures in turns.items():
                for angle in np.setdiff1d(range(0, 360, 5), np.int_(gallery.angles(label))):
                    if (match := gallery.recognize(pictures[angle // 5])).name == label:
                        errors.append(separation(match.angle, angle))
            cells = f"{len(errors) / len(turns) / 60:.1%}", f"{np.median(errors):.2f}°"
            rows.append([name, policy or "the default", *cells, f"{np.mean(errors):.1f}°"])
    print_table(
        "`enroll --views 12`", ["Objects", "Policy", "Named", "Median error", "Mean error"], rows
    )


def twins():
    pair, rows = {name: scene(name) for name in ("twin-a", "twin-b")}, []
    for label, offsets in (("the same way round", (0, 0)), ("125° apart", (0, 125))):
        gallery = Gallery()
        for (name, pictures), offset in zip(pair.items(), offsets, strict=True):
            enroll_source(gallery, name, Pictures(pictures, offset))
        for moves in ("planned", "random"):
            right, views = [], []
            for trial, name in enumerate(list(pair) * 100):
                source = Pictures(pair[name], rng.integers(360), grain=5)
                seed = trial if moves == "random" else None
                result = identify(gallery, source, max_views=36, random_seed=seed)
                right.append(result.match.name == name)
                views.append(len(result.steps))
            rows.append([label, moves, percent(right), f"{np.mean(views):.2f}", max(views)])
    headers = ["Enrolled", "Moves", "Right", "Mean views", "Most views"]
    print_table("Look-alikes: 200 random starts, noise of 5 grey levels", headers, rows)


def timed(call, *arguments):
    began = time.process_time()
    result = call(*arguments)
    return 1000 * (time.process_time() - began), result


def speed():
    rows, turns = [], objects()
    known = [picture for n in range(1, 21) for picture in coil("COIL-100", n)[0][1::8]]
    strangers = [picture[..., ::-1].copy() for picture in known]  # red and blue change places
    for views in (8, 36):
        enrolling, gallery = timed(enrolled, turns, views)
        with tempfile.TemporaryDirectory() as folder:
            gallery.save(path := Path(folder, "gallery.npz"))
            (loading, loaded), megabytes = timed(Gallery.load, path), path.stat().st_size / 1e6
        each = [
            np.mean([timed(loaded.recognize, p)[0] for p in ps])
            for ps in (known, known, strangers, strangers)
        ]
        once = enrolling / len(turns), loading, timed(loaded.forget, loaded.names[0])[0], megabytes
        rows.append([views, *(f"{each[n]:.1f}" for n in (1, 0, 3)), *(f"{x:.0f}" for x in once)])
    headers = [
        "Views",
        "A picture",
        "At first use",
        "A stranger",
        "Enroll",
        "Load",
        "Forget",
        "File, MB",
    ]
    print_table("Milliseconds of one core, among 100 objects", headers, rows)


def dinov2():
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    model, pixels = AutoModel.from_pretrained("facebook/dinov2-small"), torch.rand(1, 3, 224, 224)
    with torch.inference_mode():
        each = np.median([timed(model, pixels)[0] for _ in range(20)])
    print(f"\nDINOv2-small takes {each:.0f} ms of one core for a picture of 224 x 224.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (naming, stages, pose, explored, twins, speed)}
    for wanted in [word for word in sys.argv[1:] if word != "--tuning"] or parts:
        (parts | {"dinov2": dinov2})[wanted]()
