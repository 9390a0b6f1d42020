"""Time the commands, and set the simulator beside the plain scripts that it replaces.

ACTIVE_VISION_DATA=DIR python -m scripts.benchmark_commands [peers] [commands] [memory]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

DATA = Path(os.environ["ACTIVE_VISION_DATA"]).resolve() / "data"
MESHES = sorted(DATA.glob("meshes-for-reporting/*/model.obj"))[:6]
COMMAND = [sys.executable, "-m", "active_vision"]
PLAIN = [sys.executable, Path(__file__).with_name("plain_pybullet.py")]
THRESHOLDS = "0.015,0.02,0.025,0.03,0.04,0.05,0.06,0.08"
LIBRARY_CALL = """
import sys, time
from active_vision import explore, open_source
import active_vision.turntables.simulated, pybullet  # imports are not timed, on either side
began = time.perf_counter()
with open_source(sys.argv[1]) as table:
    run = explore(table, float(sys.argv[2]), sys.argv[3])
print(time.perf_counter() - began, len(run.captures))
"""


def measure(*words, folder=None):
    """Seconds from cold, and samples of the megabytes held by the process and its children."""
    with tempfile.TemporaryDirectory() as scratch:
        began, held = time.perf_counter(), [0.0]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen(list(map(str, words)), cwd=folder or scratch, **quiet)
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                held.append(sum(member.memory_info().rss for member in family) / 1e6)
                process.wait(0.1)
            except psutil.NoSuchProcess, psutil.TimeoutExpired:
                continue
        seconds = time.perf_counter() - began
    if process.returncode:
        sys.exit(f"Failed: {words}")
    return seconds, held


def start_up(*words):
    def once():
        began = time.perf_counter()
        subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(15))


def explorations(arguments):
    """Total seconds and captures over the meshes, as each script reports them (best of two)."""

    def report(mesh):
        words = list(map(str, arguments(mesh)))
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # which the plain script gains by
        printed = subprocess.check_output(
            words, text=True, stderr=subprocess.DEVNULL, env=one_thread
        )
        return tuple(map(float, printed.split()[-2:]))

    results = [min(report(mesh), report(mesh)) for mesh in MESHES]
    return sum(seconds for seconds, _ in results), sum(captures for _, captures in results)


def peers():
    print("| Job | Ours (s) | Plain (s) | Ours / plain |\n| --- | --- | --- | --- |")

    def row(job, ours, plain):
        print(f"| {job} | {ours:.3g} | {plain:.3g} | {ours / plain:.2f} |", flush=True)

    row(
        "`--help`, against importing NumPy",
        start_up(*COMMAND, "--help"),
        start_up(sys.executable, "-c", "import numpy"),
    )
    rendering = measure(*PLAIN, "render", *MESHES)[0]
    sweep = [*COMMAND, "sweep", *MESHES, "--thresholds", THRESHOLDS]
    row("Sweep, four policies, against rendering", measure(*sweep)[0], rendering)
    row("Sweep, doubling alone", measure(*sweep, "--policies", "doubling")[0], rendering)
    for threshold in (0.05, 0.08):
        plain, spent = explorations(lambda mesh, t=threshold: [*PLAIN, "explore", mesh, t])
        for policy in ("refine", "doubling"):
            ours, captures = explorations(
                lambda mesh, t=threshold, p=policy: [sys.executable, "-c", LIBRARY_CALL, mesh, t, p]
            )
            job = f"Six `explore` calls at {threshold}, {policy}"
            row(f"{job} ({captures:.0f} captures against {spent:.0f})", ours, plain)


def commands():
    mesh, photos = MESHES[3], DATA / "photos"
    coil = [photos / f"coil-20/obj{number}__*" for number in range(1, 21)]
    morph = ["explore", mesh, "--policy", "morph", "--size"]
    recognize = ["recognize", "gallery.npz"]
    jobs = {
        "`demo`": ["demo"],
        "`explore`, 72 photos of 128 x 128": ["explore", coil[0]],
        "`explore`, 36 photos of 1280 x 960": ["explore", photos / "squirrel"],
        "`explore`, a mesh, `--size 32`": ["explore", mesh, "--size", 32],
        "`explore`, a mesh": ["explore", mesh],
        "`explore`, a mesh, `--size 400`": ["explore", mesh, "--size", 400],
        "`explore`, a mesh, `--verify`": ["explore", mesh, "--verify"],
        "`explore`, a mesh, `--sphere 0,75`": ["explore", mesh, "--sphere", "0,75"],
        "`explore`, a mesh, `morph`, `--size 40`": [*morph, 40, "--out", "small"],
        "`explore`, a mesh, `morph`": [*morph, 128, "--out", "usual"],
        "`explore`, a mesh, `morph`, `--size 400`": [*morph, 400, "--out", "large"],
        "`render` that run: 360 views of 80 x 80": ["render", "small", "--step", 1],
        "The same at 256 x 256": ["render", "usual", "--step", 1],
        "The same at 800 x 800": ["render", "large", "--step", 1],
        "`export`, a mesh": ["export", mesh],
        "`export`, 36 photos of 1280 x 960": ["export", photos / "squirrel"],
        "`sweep`, 2 photo folders": ["sweep", *coil[:2]],
        "`sweep`, 20 photo folders": ["sweep", *coil],
        "`sweep`, a mesh": ["sweep", mesh],
        "`sweep`, a mesh, `morph`": ["sweep", mesh, "--policies", "morph"],
        "`render`, 36 views": ["render", mesh, "--step", 10],
        "`render`, 360 views": ["render", mesh, "--step", 1],
        "`enroll`, 72 photos": ["enroll", "gallery.npz", "duck", coil[0]],
        "`enroll`, a mesh": ["enroll", "gallery.npz", "dino", mesh],
        "`recognize`, 1 picture": [*recognize, photos / "coil-20/obj1__3.png"],
        "`recognize`, 720 pictures of an enrolled object": [*recognize, *10 * [coil[0]]],
        "`recognize`, 720 pictures of strangers": [*recognize, *coil[9:19]],
        "`identify`, a mesh": ["identify", "gallery.npz", mesh],
        "`forget`": ["forget", "gallery.npz", "dino"],
        "`reproduce eigenspace`, ORL": ["reproduce", "eigenspace", photos / "orl"],
        "`reproduce exploration`, a mesh": ["reproduce", "exploration", mesh],
        "`reproduce ilda`, COIL-20": ["reproduce", "ilda", photos / "coil-20"],
    }
    print("| Command | Seconds | Peak memory (MB) |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for job, words in jobs.items():
            seconds, held = measure(*COMMAND, *words, folder=folder)
            print(f"| {job} | {seconds:.2f} | {max(held):.0f} |", flush=True)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        links = [Path(folder, f"object{number}") for number in range(200)]
        for number, link in enumerate(links):
            link.symlink_to(MESHES[number % 5].parent)
        sources = [link / "model.obj" for link in links]
        seconds, held = measure(*COMMAND, "sweep", *sources, "--step", 10)
    quarters = [max(held[len(held) * n // 4 : len(held) * (n + 1) // 4]) for n in range(4)]
    peaks = ", ".join(f"{peak:.0f}" for peak in quarters)
    print(f"200 meshes at 10 degrees: {seconds:.0f} s. Peak MB in each quarter: {peaks}.")


if __name__ == "__main__":
    for part in (peers, commands, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
