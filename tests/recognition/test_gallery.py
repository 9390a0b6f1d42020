import cv2
import numpy as np
import pytest

from active_vision import Gallery, InputError, open_source
from active_vision.imaging.pictures import Crop


def test_names_unseen_angles(gallery, shot):
    for name in gallery:
        for angle in (20, 155, 290):
            match = gallery.recognize(shot(name, angle))
            assert match.name == name
            assert match.confidence > 0.9
            assert 0 <= match.angle < 360


@pytest.mark.parametrize("gain", [0.5, 0.75, 1.25])
def test_names_under_other_light_and_shifted(gallery, shot, gain):
    for name in gallery:
        lit = cv2.convertScaleAbs(shot(name, 20), alpha=gain)
        filled = cv2.warpAffine(lit, np.float32([[1, 0, 4], [0, 1, -4]]), (128, 128))
        assert gallery.recognize(filled).name == name
        assert gallery.recognize(np.roll(lit, (4, -3), (0, 1))).name == name


def test_names_under_glare_another_tone_curve_or_white_balance(gallery, shot):
    for name in gallery:
        picture = shot(name, 20) / 255
        for lit in (picture + 0.08, picture - 0.05, picture**0.8, picture * [1.03, 1, 0.97]):
            assert gallery.recognize((255 * lit.clip(0, 1)).astype(np.uint8)).name == name


def test_a_thumbnail_is_named(gallery, shot):
    thumbnails = [
        cv2.resize(shot(name, 20), (32, 32), interpolation=cv2.INTER_AREA) for name in gallery
    ]
    assert [gallery.recognize(thumbnail).name for thumbnail in thumbnails] == gallery.names


def test_unknown_is_in_doubt_while_sides_are_not_enrolled(turn, shot):
    (pictures, angles), gallery = turn("robot", 8), Gallery()
    gallery.enroll("robot", pictures[:2], angles[:2])
    doubted = gallery.recognize(shot("duck", 20))
    assert (doubted.name, doubted.confidence) == (None, pytest.approx(1 / (1 + 2 * 5 / 8), 0.01))
    gallery.enroll("robot", pictures[2:], angles[2:])
    assert gallery.recognize(shot("duck", 20)).confidence > 0.99


def test_size_depth_and_compression_do_not_matter(gallery, shot):
    picture = shot("robot", 20)
    jpeg = cv2.imdecode(cv2.imencode(".jpg", picture[..., ::-1])[1], cv2.IMREAD_COLOR_RGB)
    for form in (cv2.resize(picture, (500, 500)), picture.astype(np.uint16) * 257, jpeg):
        assert gallery.recognize(form).name == "robot"


def test_refuses_strangers_and_the_empty_table(gallery, shot):
    with open_source("duck") as table:
        empty = table.capture_empty(0).picture
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    blanks = [np.full((1, 1), level, np.uint8) for level in (0, 255)]
    for picture in (shot("toadstool", 0), shot("gear", 0), empty, noise, *blanks):
        match = gallery.recognize(picture)
        assert (match.name, match.angle) == (None, None)
        assert match.confidence > 0.9


def test_works_from_no_object_and_one_view(shot):
    gallery = Gallery()
    assert gallery.recognize(shot("duck", 0)).name is None
    gallery.enroll("duck", [shot("duck", 45)], [45])
    match = gallery.recognize(shot("duck", 45))
    assert (match.name, match.angle) == ("duck", pytest.approx(45, abs=0.5))
    assert gallery.recognize(shot("robot", 0)).name is None


def test_a_grey_gallery_takes_colour_pictures(turn, shot):
    gallery = Gallery()
    for name in ("duck", "robot"):
        gallery.enroll(name, [cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in turn(name, 8)[0]])
    assert [gallery.recognize(shot(name, 20)).name for name in ("duck", "robot", "vase")] == [
        "duck",
        "robot",
        None,
    ]


def test_look_alikes_share_the_confidence_until_they_differ(turn, shot):
    gallery = Gallery()
    for name in ("twin-a", "twin-b"):
        gallery.enroll(name, *turn(name, 36))
    alike = gallery.recognize(shot("twin-b", 3))
    assert alike.candidates == pytest.approx({"twin-a": 0.5, "twin-b": 0.5}, abs=0.1)
    assert alike.angle == pytest.approx(3, abs=1)
    assert gallery.recognize(shot("twin-b", 143)).candidates["twin-b"] > 0.99


def test_enrolling_again_adds_views(turn, shot):
    (pictures, angles), gallery = turn("robot", 36), Gallery()
    gallery.enroll("robot", pictures[:18], angles[:18])
    assert gallery.recognize(shot("robot", 263)).angle != pytest.approx(263, abs=20)
    gallery.enroll(" robot", pictures[18:], angles[18:])
    assert (gallery.names, gallery.angles("robot")) == (["robot"], angles)
    assert gallery.recognize(shot("robot", 263)).angle == pytest.approx(263, abs=1)


def test_enrolling_the_same_views_twice_changes_no_answer(gallery, turn, shot):
    before = gallery.recognize(shot("duck", 20))
    gallery.enroll("duck", *turn("duck", 8))
    after = gallery.recognize(shot("duck", 20))
    assert (after.name, after.angle) == (before.name, pytest.approx(before.angle, abs=0.1))


def test_forgetting_leaves_no_trace(gallery, turn, shot, tmp_path):
    gallery.forget("robot")
    assert "robot" not in gallery
    assert gallery.recognize(shot("robot", 0)).name is None
    assert [gallery.recognize(shot(name, 20)).name for name in gallery] == gallery.names
    gallery.save(tmp_path / "after.npz")
    assert b"robot" not in (tmp_path / "after.npz").read_bytes()
    gallery.enroll("robot", *turn("robot", 8))
    assert [gallery.recognize(shot(name, 20)).name for name in gallery] == gallery.names
    with pytest.raises(InputError, match=r"'robbot' is not enrolled\. The gallery has robot"):
        gallery.forget("robbot")


def in_clutter(picture):
    """A small object before a still, busy scene. With None, the scene alone."""
    blocks = np.random.default_rng(1).integers(40, 220, (16, 20, 3), np.uint8)
    scene = cv2.resize(blocks, (320, 256), interpolation=cv2.INTER_NEAREST)
    if picture is not None:
        solid = picture.max(axis=2) > 90
        scene[64:192, 96:224][solid] = picture[solid]
    return scene


@pytest.mark.parametrize("crop", [None, Crop(96, 64, 128, 128)])
def test_clutter_does_not_hide_a_stranger_or_the_empty_table(turn, shot, crop, tmp_path):
    gallery = Gallery()
    gallery.enroll("duck", map(in_clutter, turn("duck", 8)[0]), crop=crop)
    gallery.enroll("robot", *turn("robot", 8))
    gallery.save(tmp_path / "g.npz")
    gallery = Gallery.load(tmp_path / "g.npz")
    pictures = *map(in_clutter, (shot("duck", 20), shot("penguin", 20), None)), shot("robot", 20)
    assert [gallery.recognize(p).name for p in pictures] == ["duck", None, None, "robot"]


PICTURE = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


@pytest.mark.parametrize(
    ("name", "pictures", "angles", "cause"),
    [
        (" ", [PICTURE], [0], "Give some text"),
        (7, [PICTURE], [0], "Give some text"),
        ("Unknown", [PICTURE], [0], "how strangers are reported"),
        ("a\nb", [PICTURE], [0], "control character"),
        ("x", [], [], "no pictures"),
        ("x", PICTURE, [0], "single picture"),
        ("x", [PICTURE / 255], [0], "float64"),
        ("x", [PICTURE[..., :2]], [0], "shape"),
        ("x", [PICTURE], [0, 1], "one finite angle"),
        ("x", [PICTURE], [np.nan], "one finite angle"),
        ("x", [PICTURE], ["north"], "not numbers"),
        ("x", [PICTURE * 0], [0], "blank"),
        ("x", [PICTURE] * 1441, None, "1440 views at most"),
    ],
)
def test_bad_input_changes_nothing(name, pictures, angles, cause):
    gallery = Gallery()
    with pytest.raises(InputError, match=cause):
        gallery.enroll(name, pictures, angles)
    assert not gallery.names


@pytest.mark.parametrize(
    ("folder", "scale", "least"), [("coil-100", 5, 0.99), ("coil-20", 1, 0.98)]
)
def test_real_objects(shared, folder, scale, least):
    from active_vision.turntables.recorded import read_picture

    def picture(number, view):
        return read_picture(shared / "data/photos" / folder / f"obj{number}__{view * scale}.png")

    gallery = Gallery()
    for number in range(1, 21, 2):
        gallery.enroll(str(number), [picture(number, view) for view in range(0, 72, 9)])
    right = [
        gallery.recognize(picture(number, view)).name == (str(number) if number % 2 else None)
        for number in range(1, 21)
        for view in range(2, 72, 6)
    ]
    assert np.mean(right) >= least


def test_real_objects_of_one_colour_are_told_apart(shared):
    """Cars, cartons, cups and toys, all in yellow. Every other one is a stranger."""

    def picture(number, view):
        grey = cv2.imread(shared / f"data/photos/coil-100/obj{number}__{5 * view}.png", 0)
        return (grey[..., None] * [1, 0.8, 0.3]).astype(np.uint8)

    gallery = Gallery()
    for number in range(1, 21, 4):
        gallery.enroll(str(number), [picture(number, view) for view in range(0, 72, 9)])
    right = [
        gallery.recognize(picture(number, view)).name == (str(number) if number % 4 == 1 else None)
        for number in range(1, 21, 2)
        for view in range(2, 72, 7)
    ]
    assert np.mean(right) >= 0.98


@pytest.mark.parametrize("angles", [[0], [200], [200, 200.01]])
@pytest.mark.parametrize("scene", ["duck", "gear"])
def test_views_that_show_no_motion_are_enrolled(scene, angles):
    gallery = Gallery()
    with open_source(scene) as table:
        gallery.enroll(scene, [table.capture(angle).picture for angle in angles], angles)
        assert gallery.recognize(table.capture(angles[0] + 3).picture).name == scene
