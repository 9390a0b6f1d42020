import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from active_vision import Eigenspace, Gallery, InputError
from active_vision.imaging.signature import signature
from active_vision.recognition.views import Framing
from tests.recognition.test_pose import wheel

FORMAT_1 = Path(__file__).with_name("format-1.npz")
ENROLL_THREE = """
import sys
import numpy as np
from active_vision import Gallery
path, worker = sys.argv[1:]
print(flush=True)
sys.stdin.read()
for n in range(3):
    with Gallery.editing(path) as gallery:
        pictures = np.random.default_rng(n).integers(0, 256, (4, 32, 32), np.uint8)
        gallery.enroll(f"{worker}{n}", pictures)
"""


def test_a_loaded_gallery_answers_and_learns_as_before(gallery, turn, shot, tmp_path):
    gallery.enroll("gëar $1", *turn("gear", 8))
    gallery.save(tmp_path / "no suffix")
    loaded = Gallery.load(tmp_path / "no suffix")
    for each in (gallery, loaded):
        each.enroll("toadstool", *turn("toadstool", 8))
    assert loaded.names == gallery.names
    for scene in ("duck", "gear", "toadstool", "twin-a"):
        found, before = (each.recognize(shot(scene, 20)) for each in (loaded, gallery))
        assert (found.name, found.angle) == (before.name, before.angle)
        # These come from float32 sums, whose last bit varies between the two.
        assert found.confidence == pytest.approx(before.confidence, abs=1e-6)
        assert found.candidates == pytest.approx(before.candidates, abs=1e-6)
    assert loaded.recognize(shot("toadstool", 20)).name == "toadstool"


def coloured(angle, spokes=1):
    return (wheel(angle, spokes)[..., None] * [1, 0.7, 0.3]).astype(np.uint8)


def test_signatures_are_those_that_format_1_stored():
    with np.load(FORMAT_1) as old:
        stored = np.square(old["signatures"][::6] / 255)  # each view's own
    fresh = np.array([signature(Framing().frame(coloured(angle))) for angle in (0, 90, 180, 270)])
    assert np.linalg.norm(fresh - stored, axis=1).max() < 0.1
    assert np.linalg.norm(fresh[0] - stored[1]) > 0.3


def test_format_1_names_poses_and_takes_new_objects(turn, shot, tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path)
    old = Gallery.load(path)
    with Gallery.editing(path) as gallery:
        gallery.enroll("robot", *turn("robot", 8))
        gallery.enroll("wheel", [coloured(45)], [45])
    for gallery in (old, Gallery.load(path)):
        match = gallery.recognize(coloured(90))
        assert (match.name, match.angle) == ("wheel", pytest.approx(90, abs=1))
        assert gallery.recognize(shot("duck", 0)).name is None
        alike = coloured(90, spokes=3)  # the same colours and outline
        assert gallery.recognize(alike).name is None
    assert gallery.recognize(shot("robot", 20)).name == "robot"


def test_another_descriptor_is_rebuilt_from_the_file(gallery, saved, shot, tmp_path):
    calls = []

    def colours(frame):
        calls.append(frame.shape)
        return np.sqrt(cv2.calcHist([frame], [0, 1, 2], None, [6] * 3, [0, 256] * 3))

    Gallery.load(saved, colours).save(tmp_path / "own.npz")
    assert set(calls) == {(64, 64, 3)} and len(calls) > 7 * 8
    calls.clear()
    own = Gallery.load(tmp_path / "own.npz", colours)
    assert len(calls) == 1  # enough to know the descriptor again
    for each in (own, Gallery.load(tmp_path / "own.npz")):
        assert [each.recognize(shot(name, 20)).name for name in each] == gallery.names
        assert each.recognize(shot("gear", 0)).name is None
    with pytest.raises(InputError, match="descriptor must give"):
        Gallery.load(saved, lambda frame: [np.nan])


def test_an_empty_gallery_is_saved_too(tmp_path):
    Gallery().save(tmp_path / "g.npz")
    assert Gallery.load(tmp_path / "g.npz").names == []


def test_holds_a_small_picture_and_a_mask_for_each_view(saved, shot):
    with np.load(saved, allow_pickle=False) as archive:
        assert (archive["kind"], archive["format"]) == ("gallery", 3)
        frames, masks = archive["frames"], archive["masks"]
    assert (frames.shape, masks.shape) == ((7 * 8, 64, 64, 3), (7 * 8, 64, 64))
    assert (frames[1] == cv2.resize(shot("duck", 45), (64, 64), interpolation=cv2.INTER_AREA)).all()
    true = shot("duck", 45, "mask")[::2, ::2]
    assert (masks[1] & true).sum() / (masks[1] | true).sum() > 0.85


def test_processes_that_enroll_at_once_lose_nothing(tmp_path):
    words = [sys.executable, "-c", ENROLL_THREE, tmp_path / "g.npz"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*words, "a"], **pipes) as a,
        subprocess.Popen([*words, "b"], **pipes) as b,
    ):
        a.stdout.readline(), b.stdout.readline()
        a.stdin.close(), b.stdin.close()
    assert sorted(Gallery.load(tmp_path / "g.npz")) == ["a0", "a1", "a2", "b0", "b1", "b2"]


def test_a_failed_edit_leaves_the_file(gallery, tmp_path):
    gallery.save(path := tmp_path / "g.npz")
    before = path.read_bytes()
    with pytest.raises(InputError), Gallery.editing(path) as edited:
        edited.forget("duck")
        edited.forget("duck")
    assert path.read_bytes() == before


def test_other_files_are_refused_and_kept(saved, tmp_path):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:5000])
    (tmp_path / "notes").write_text("My notes")
    Eigenspace().partial_fit(np.eye(3)).save(tmp_path / "space")
    with np.load(saved) as archive:
        np.savez(tmp_path / "later.npz", **dict(archive) | {"format": 4})
        np.savez(tmp_path / "short.npz", **dict(archive) | {"angles": np.zeros(3)})
    causes = {"cut": "damaged", "notes": "not a saved gallery", "space": "eigenspace"}
    for name, cause in (causes | {"later.npz": "Upgrade", "short.npz": "damaged"}).items():
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=cause), Gallery.editing(tmp_path / name):
            pass
        assert (tmp_path / name).read_bytes() == before
