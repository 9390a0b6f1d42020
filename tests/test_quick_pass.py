"""Each kind of source, once, through the command line, where our calls may not be deprecated.

.ci/wheel runs this file by itself against the installed wheel, so it imports no other test.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import av
import numpy as np
import pytest
import trimesh
from PIL import Image

COMMAND = [sys.executable, "-m", "active_vision"]
# Python runs this at start-up, in the workers too. Libraries have warning classes of their own.
STRICT = """
import warnings
for kind in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=kind, module="active_vision")
warnings.filterwarnings("error", "(?s).*deprecat", module="active_vision")
"""
needs_pybullet = pytest.mark.skipif(not find_spec("pybullet"), reason="needs PyBullet")


@pytest.fixture(autouse=True)
def strict(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(STRICT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def run(*words, status=0):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=200)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert "deprecat" not in done.stderr.lower()
    return done


def captures(folder):
    assert (folder / "report.html").stat().st_size > 10_000
    return json.loads((folder / "run.json").read_text())["captures"]


def drum(angle, seed=0):
    """A painted cylinder, 64 x 48."""
    longitudes = np.arcsin(np.linspace(-0.98, 0.98, 48))[None, :, None] + np.radians(angle)
    heights, picture = np.linspace(0, 3, 48)[:, None, None], np.zeros((48, 64, 3), np.uint8)
    phases = np.random.default_rng(seed).uniform(0, 7, (4, 3))
    waves = [np.sin(n * longitudes + (4 - n) * heights + at) for n, at in enumerate(phases, 1)]
    picture[:, 8:56] = 128 + 30 * sum(waves)
    return picture


def photograph(folder, seed=0):
    folder.mkdir()
    for number in range(36):
        Image.fromarray(drum(10 * number, seed)).save(folder / f"{number}.jpg", quality=95)
    return folder


def test_a_deprecated_call_of_ours_would_fail():
    call = "import warnings; __name__ = 'active_vision.any'; warnings.warn('old', FutureWarning)"
    assert subprocess.run([sys.executable, "-c", call], capture_output=True).returncode == 1


def test_photos_and_their_report(tmp_path):
    run("explore", photograph(tmp_path / "drum"), "--verify", "--out", "run")
    assert 4 < len(captures(tmp_path / "run")) <= 36


def test_a_video(tmp_path):
    with av.open("turn.mp4", "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.codec_context.width, stream.codec_context.height = 64, 48
        for angle in range(0, 480, 4):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(drum(angle), format="rgb24")))
        container.mux(stream.encode())
    run("explore", "turn.mp4", "--policy", "every", "--out", "run")
    assert len(captures(tmp_path / "run")) == pytest.approx(90, abs=1)


def test_a_sweep(tmp_path):
    sources = [photograph(tmp_path / name, seed) for seed, name in enumerate(["one", "two"])]
    run("sweep", *sources, "--thresholds", 0.05, "--details", 1, "--jobs", 2, "--out", "sweep")
    assert "two" in (tmp_path / "sweep/sweep.csv").read_text()


def test_a_sweep_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        plan = ["--thresholds", 0.05, "--details", 0, "--scheduler", cluster.scheduler_address]
        run("sweep", photograph(tmp_path / "drum"), *plan, "--out", "sweep")
    assert "drum" in (tmp_path / "sweep/sweep.csv").read_text()


def test_a_gallery(tmp_path):
    run("enroll", "gallery.npz", "drum", photograph(tmp_path / "drum"))
    Image.fromarray(drum(125)).save("seen.png")
    [match] = json.loads(run("recognize", "gallery.npz", "seen.png", "--json").stdout)
    assert (match["name"], match["angle"]) == ("drum", pytest.approx(125, abs=3))


@needs_pybullet
def test_a_built_in_scene(tmp_path):
    run("render", "robot", "--step", 180, "--out", "views")
    assert len(list(tmp_path.glob("views/*.png"))) == 2


@needs_pybullet
def test_a_mesh_of_each_format(tmp_path):
    for kind in ("stl", "ply", "glb", "dae"):
        trimesh.creation.box().export(f"part.{kind}")
    (tmp_path / "part.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nvt 0 0\nf 1/1 2/1 3/1 4/1"
    )
    Image.new("RGB", (4, 4), (255, 0, 0)).save("part.png")
    links = "".join(
        f'<link name="{kind}"><visual><origin xyz="{2 * place} 0 0"/>'
        f'<geometry><mesh filename="part.{kind}"/></geometry></visual></link>'
        for place, kind in enumerate(["stl", "ply", "glb", "dae", "obj"])
    )
    (tmp_path / "all.urdf").write_text(f"<robot>{links}</robot>")
    run("render", "all.urdf", "--step", 180, "--masks", "--depth", "--poses", "--out", "views")
    mask = np.asarray(Image.open(min(tmp_path.glob("views/masks/*.png")))).any(axis=0)
    assert np.count_nonzero(np.diff(mask, prepend=False, append=False)) == 2 * 5


@needs_pybullet
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_the_simulated_rig(tmp_path):
    words = [*COMMAND, "rig", "simulate", "--out", "rig.toml", "--size", "32"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as simulator:
        try:
            assert any("In another terminal" in line for line in simulator.stdout)
            run("explore", "rig.toml", "--policy", "even", "--views", 4, "--out", "run")
        finally:
            simulator.terminate()
    assert [round(each["angle"]) for each in captures(tmp_path / "run")] == [0, 90, 180, 270]


@pytest.mark.skipif(bool(find_spec("pybullet")), reason="is for an install without PyBullet")
def test_a_scene_without_pybullet_says_how_to_get_it():
    assert "isolation pybullet" in run("explore", "duck", status=2).stderr


@pytest.mark.skipif(not find_spec("sklearn"), reason="needs scikit-learn")
def test_the_estimators():
    code = """
import numpy as np
from active_vision.subspace.sklearn import EigenspaceTransformer, IncrementalLDAClassifier
samples, labels = np.random.default_rng(0).normal(size=(20, 5)), np.arange(20) % 2
samples = EigenspaceTransformer().fit_transform(samples + 9 * labels[:, None])
assert IncrementalLDAClassifier().fit(samples, labels).score(samples, labels) == 1
"""
    subprocess.run([sys.executable, "-c", code], check=True)
