"""Measure export: `python -m scripts.benchmark_export PART... [--tuning]`.

The parts are real, renders, varied, crops, videos, masks, speed, colmap and memory. `--tuning`
takes the objects that the constants were chosen on. ACTIVE_VISION_DATA names the folder that holds
data/.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pycolmap
from sklearn.datasets import load_sample_image

from active_vision import InputError, export_views, open_source
from active_vision.imaging.masks import object_masks
from scripts.policy_objects import DATA, MESHES, UNSEEN_MESHES
from scripts.toys.generator import random_toy
from scripts.toys.products import random_product, round_product
from tests.export.colmap import independent_errors, match, triangulated
from tests.export.studio import overlap, photographed, render, rotation_errors
from tests.turntables.recorded.filming import film

OBJECTS = MESHES if "--tuning" in sys.argv else UNSEEN_MESHES
ROUND = range(9) if "--tuning" in sys.argv else range(100, 112)  # seeds of round products
TOYS = range(540, 565) if "--tuning" in sys.argv else range(910, 920)  # and of other toys
CLUTTER = [load_sample_image(name).copy() for name in ("china.jpg", "flower.jpg")]
TURN = np.arange(0.0, 360, 10)


def real(work):
    """SIFT tracks that played no part in the fit, and COLMAP's triangulation from our poses."""
    for name in ("squirrel", "spin-shoe", "coil-20-unprocessed"):
        result = export_views(DATA / "photos" / name, work / name)
        database = match(work / name, work / f"{name}.db", neighbours=4)
        errors = independent_errors(work / name, database, span=30)
        model, seen = triangulated(work / name, database), result.model.sightings
        long = seen.lengths[seen.point] > len(result.names) / 12
        scale = 720 / model.cameras[1].width
        print(
            f"{name}: {len(result.names)} views; for 720 px of width, our tracks "
            f"{np.median(result.model.misses[long]) * scale:.2f} px, {len(errors)} sightings by "
            f"SIFT {np.median(errors) * scale:.2f} px; pycolmap: {model.num_points3D()} points, "
            f"{model.compute_mean_reprojection_error():.2f} px"
        )


def posed(source, out, shots, index, views=None):
    try:
        result = export_views(source, out, views=views)
    except InputError as error:
        return f"refused: {error}"
    found = np.array([camera.extrinsics[:3, :3] for camera in result.model.cameras])
    worst = rotation_errors(found, shots.rotations[list(map(index, result.names))]).max()
    focal = result.model.cameras[0].intrinsics[0, 0] / shots.focal - 1
    correction = result.facts["Largest correction of an angle"]
    return f"rotation {worst:.2f} degrees, focal {focal:+.1%}, corrected by {correction}"


def renders(work):
    """Either way round, off centre and rolled; the second set by hand, before clutter."""
    for number, mesh in enumerate(OBJECTS):
        for hard in (0, 1):
            rng = np.random.default_rng([number, hard])
            angles = (-1) ** (number + hard) * (TURN + hard * rng.normal(0, 1.5, 36))
            shots = render(mesh, angles, 640, rng.uniform(5, 40), rng.uniform(25, 45))
            swivel = rng.uniform(-1, 1, 3) * [5, 1.5, 10]
            shots = photographed(shots, *swivel, -0.1 * hard, CLUTTER[number % 2] if hard else None)
            photos = shots.save(work / f"{number}-{hard}", ".jpg")
            line = posed(photos, work / f"out-{number}-{hard}", shots, lambda name: int(name[5:8]))
            print(mesh.parent.name, ("even", "by hand")[hard], line)


def varied(work):
    """Meshes stood three ways, and toys with flat paint, each in a studio drawn at random."""
    cases = [(mesh.parent.name, mesh, up) for mesh in OBJECTS for up in (None, "x", "y")]
    for make, seed in product((random_toy, random_product), TOYS):
        mesh = make(seed).save(work / f"{make.__name__}-{seed}.obj", width=512, shade=False)
        cases.append((mesh.stem, mesh, None))
    for number, (name, mesh, up) in enumerate(cases):
        rng = np.random.default_rng([4, number])
        count, width = rng.choice([24, 36, 36, 36, 72]), int(rng.choice([480, 640, 640, 800]))
        elevation, fov = max(0, rng.uniform(-10, 60)), rng.uniform(18, 55)
        by_hand, cluttered = rng.random(2) < 1 / 3
        angles = np.arange(count) * 360 / count + by_hand * rng.normal(0, 1.2, count)
        shots = render(mesh, rng.choice([-1, 1]) * angles, width, elevation, fov, up)
        swivel, noise = rng.uniform(-1, 1, 3) * [fov / 8, 1.5, 10], int(rng.choice([0, 2, 2, 5]))
        shots = photographed(shots, *swivel, 0, CLUTTER[number % 2] if cluttered else None, noise)
        photos, out = shots.save(work / f"{number}", ".jpg"), work / f"out-{number}"
        line = posed(photos, out, shots, lambda name: int(name[5:8]), int(count))
        print(name, up, f"{count} photos at {elevation:.0f} degrees:", line[:100])


def crops(work):
    """The principal point is moved by 3% of the width sideways, by 6% each way, or by 5% up."""
    for number, mesh in enumerate(OBJECTS):
        shots = photographed(render(mesh, TURN, 640), roll=3)
        for left, top in (38, 0), (76, 76), (0, 64):
            cut = shots._replace(pictures=[picture[top:, left:] for picture in shots.pictures])
            photos = cut.save(work / f"{number}-{left}", ".jpg")
            line = posed(photos, work / f"out-{number}-{left}", shots, lambda name: int(name[5:8]))
            print(mesh.parent.name, left, top, line[:100])


def videos(work):
    """130 frames of H.264, 120 to a turn, at a speed that wanders by 17%."""
    for number, mesh in enumerate(OBJECTS):
        clock = np.radians(np.arange(130) * 3)
        angles = np.degrees(clock + 0.17 * np.sin(clock + number))
        shots = photographed(render(mesh, angles, 640), 2, 0, 3)
        clip = film(work / f"{number}.mp4", shots.pictures)
        print(mesh.parent.name, posed(clip, work / f"{number}", shots, lambda n: int(n[6:11])))


def masks(work):
    rounds = [round_product(n).save(work / f"round-{n}.obj", shade=False) for n in ROUND]
    for meshes in OBJECTS, rounds:
        table = []
        for number, mesh in enumerate(meshes):
            shots = render(mesh, TURN, 640)
            scenes = [photographed(shots, backdrop=b) for b in (None, CLUTTER[number % 2])]
            table.append([overlap(object_masks(s.pictures), s.masks) for s in scenes])
            table[-1] += [overlap(object_masks(s.pictures, s.empty), s.masks) for s in scenes]
            print(mesh.parent.name, mesh.stem, np.round(table[-1], 3))
        print("plain, cluttered, and both with the empty table:", np.mean(table, axis=0).round(3))


def command(*words):
    """Seconds, seconds of CPU and megabytes at the peak, for one run of the command line."""
    began, words = time.perf_counter(), [sys.executable, "-m", "active_vision", *map(str, words)]
    _, status, usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def speed(work):
    """Our whole command and our call, beside pycolmap's calls with one shared camera."""
    photos, database = DATA / "photos/squirrel", work / "database"
    ours = np.median([command("export", photos, "--out", work / f"{n}")[:2] for n in range(3)], 0)

    def timed(call, *arguments):
        began = np.array([time.perf_counter(), time.process_time()])
        call(*arguments)
        return [time.perf_counter(), time.process_time()] - began

    def reconstruct():
        pycolmap.extract_features(database, photos, camera_mode=pycolmap.CameraMode.SINGLE)
        pycolmap.match_exhaustive(database)
        pycolmap.incremental_mapping(database, photos, work / "model")

    call = np.median([timed(export_views, photos, work / f"call-{n}") for n in range(3)], 0)
    theirs = timed(reconstruct)
    for name, figures in ("command", ours), ("export_views", call), ("pycolmap", theirs):
        print(name, "{:.2f} s by the clock, {:.2f} in CPU time;".format(*figures), theirs / figures)


def colmap(work):
    """How many views pycolmap poses. Clutter is too slow to match exhaustively."""
    shots = photographed(render(OBJECTS[3], TURN, 1280), 2, 0, 3, backdrop=CLUTTER[0])
    for photos, pairs in (
        (DATA / "photos/squirrel", None),
        (shots.save(work / "clutter", ".jpg"), 3),
    ):
        result = export_views(photos, out := work / f"out-{photos.name}")
        ours = dict(zip(result.names, result.model.cameras, strict=True))
        for masked in (True, False):
            place = work / f"{photos.name}-{masked}"
            database = match(out, place.with_suffix(".db"), masked, pairs)
            models = pycolmap.incremental_mapping(database, out / "images", place).values()
            best = max(models, key=lambda model: model.num_reg_images(), default=None)
            theirs = [best.images[number] for number in best.reg_image_ids()] if best else []
            print(f"{photos.name}, masks {masked}: we pose {len(ours)}, pycolmap {len(theirs)}")
            if theirs:
                found = np.array([image.cam_from_world().rotation.matrix() for image in theirs])
                own = np.array([ours[image.name].extrinsics[:3, :3] for image in theirs])
                print(f"  {rotation_errors(found, own).max():.1f} degrees from ours at worst")


def memory(work):
    """Renders enlarged to 24 megapixels."""
    (photos := work / "photos").mkdir()
    with open_source(OBJECTS[2], size=400) as table:
        for angle in range(360):
            view = table.capture(angle)
            cutout = np.where(view.mask[..., None], view.picture[..., ::-1], np.uint8(255))
            large = cv2.copyMakeBorder(
                cv2.resize(cutout, (4000, 4000)), 0, 0, 1000, 1000, cv2.BORDER_REPLICATE
            )
            cv2.imwrite(photos / f"{angle:03d}.jpg", large)
    for count in (36, 360):
        figures = command("export", photos, "--views", count, "--out", work / "out")
        print(count, "views: {:.0f} s, {:.0f} s of CPU, {:.0f} MB".format(*figures))
        shutil.rmtree(work / "out")


if __name__ == "__main__":
    for part in (real, renders, varied, crops, videos, masks, speed, colmap, memory):
        if part.__name__ in sys.argv:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
