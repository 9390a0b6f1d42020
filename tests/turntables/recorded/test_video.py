import re

import cv2
import numpy as np
import pytest
from PIL import Image

from active_vision import explore
from active_vision.errors import InputError
from active_vision.geometry import shorter_turn
from active_vision.imaging.pictures import working_image
from active_vision.turntables import open_source
from active_vision.turntables.recorded import clip, list_pictures, read_picture, video
from tests.turntables.recorded.filming import (
    PAINT,
    TWOFOLD,
    drum,
    film,
    in_clutter,
    roughened,
    with_hand,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mug [1].mp4"


def turning(turns, frames=90.0):
    return np.arange(round(turns * frames)) * 360 / frames


def views_of(path, **options):
    with open_source(path, **options) as table:
        return [table.capture(angle) for angle in table.stops()]


def assert_one_true_turn(views, angles, within=1.5):
    reported, truth = np.array([(view.angle, angles[view.frame]) for view in views]).T
    np.testing.assert_allclose(reported, truth - truth[0], atol=within)
    assert 360 - reported[-1] < 1.6 * np.diff(reported).max()


@pytest.mark.parametrize("paint", [PAINT, TWOFOLD], ids=["plain", "twofold"])
@pytest.mark.parametrize("turns", [1.06, 2, 3.7])
def test_the_period_is_found_in_a_rough_clip(path, turns, paint):
    angles = turning(turns, 100.4)
    film(path, roughened(drum(angle, paint) for angle in angles))
    assert_one_true_turn(views_of(path), angles)


@pytest.mark.parametrize("paint", [PAINT, TWOFOLD], ids=["plain", "twofold"])
@pytest.mark.parametrize("repeats", [0, 1])
def test_a_clip_that_closes_is_used_whole(path, paint, repeats):
    views = views_of(film(path, [drum(5 * frame, paint) for frame in range(72 + repeats)]))
    found = [(view.frame, view.angle, view.time) for view in views]
    np.testing.assert_allclose(found, np.arange(72)[:, None] * [1, 5, 0.04], atol=1e-6)


@pytest.mark.parametrize(
    "angles",
    [
        np.r_[np.zeros(40), turning(1), np.full(30, 360)],
        np.r_[np.zeros(40), np.cumsum(np.minimum(np.arange(170) / 5, 4))],
    ],
    ids=["parked at both ends", "gathering speed"],
)
def test_a_still_lead_in_is_left_out(path, angles):
    views = views_of(film(path, roughened(map(drum, angles))))
    assert_one_true_turn(views, angles, within=4)


def test_a_slow_turn_closes_although_its_first_frames_look_different(path):
    shading = 128 + 100 * np.cos(np.radians(np.arange(3600) / 10))
    paint = np.broadcast_to(shading[:, None], PAINT.shape)
    pictures = np.array([in_clutter(drum(angle, paint), 20, 20)[:80, :90] for angle in range(360)])
    pictures[:80, 40:48, 40:48] -= np.linspace(20, 0, 80, dtype=np.uint8)[:, None, None, None]
    with open_source(film(path, pictures)) as table:
        assert table.period == pytest.approx(360 / 25)


def test_angles_follow_time_when_the_frame_rate_varies(path):
    times = np.cumsum([0] + [0.04] * 60 + [0.07] * 45)
    views = views_of(film(path, map(drum, times * 90), times=times))
    assert_one_true_turn(views, times * 90)
    assert views[-1].time == pytest.approx(times[views[-1].frame])


@pytest.mark.parametrize(
    ("angles", "paint", "message"),
    [
        (turning(0.93), PAINT, "less than one turn"),
        (turning(0.75), TWOFOLD, "less than one turn"),
        (np.r_[turning(0.5), turning(0.5)[::-1]], PAINT, "less than one turn"),
        (np.zeros(60), PAINT, "stands still"),
        (np.zeros(1), PAINT, "frames"),
    ],
    ids=["short", "twofold", "there and back", "still", "one frame"],
)
def test_no_turn_is_refused(path, angles, paint, message):
    film(path, roughened(drum(angle, paint) for angle in angles))
    with pytest.raises(InputError, match=message):
        open_source(path)


def notes_of(path, **options):
    with open_source(path, **options) as table:
        return " ".join(table.notes)


@pytest.mark.parametrize("rough", [list, roughened])
@pytest.mark.parametrize(("turns", "frames"), [(1, 90), (1.3, 90), (1.2, 400)])
def test_a_stall_is_taken_out_of_the_angles(path, turns, frames, rough):
    angles = turning(turns, frames)
    angles = np.insert(angles, 50, [angles[50]] * (frames // 4))
    film(path, rough(map(drum, angles)))
    assert_one_true_turn(views_of(path), angles, within=2.5)
    assert "stands still in frames" in notes_of(path)
    steady = views_of(path, period=frames / 25)
    assert [view.frame for view in steady] == list(range(frames))


@pytest.mark.parametrize("painted", [10, 100])
def test_a_plain_side_is_no_stall_and_the_paint_is_no_hand(path, painted):
    paint = np.full_like(PAINT, 120)
    paint[:, : 10 * painted] = PAINT[:, : 10 * painted]
    angles = turning(1.3, 120) + 50
    film(path, [drum(angle, paint) for angle in angles])
    assert_one_true_turn(views_of(path), angles)
    assert len(views_of(path)) == 120 and "plain side" in notes_of(path)


@pytest.mark.parametrize("rough", [list, roughened])
@pytest.mark.parametrize(
    ("first", "turns", "views"), [(60, 1.2, 108), (60, 2.1, 120), (132, 1.2, 120), (0, 1.3, 120)]
)
def test_a_hand_is_left_out_and_another_turn_stands_in(path, first, turns, views, rough):
    angles, hidden = turning(turns, 120), range(first, first + 12)
    pictures = [in_clutter(drum(angle), 40, 24)[:96, :128] for angle in angles]
    for frame in hidden:
        with_hand(pictures[frame], (frame - first + 0.5) / 12)
    found = views_of(film(path, rough(pictures)))
    assert len(found) == views and not {view.frame for view in found} & {*hidden}
    errors = np.array([angles[view.frame] - view.angle for view in found])
    assert np.abs(shorter_turn(errors - errors[0])).max() < 1.5
    assert f"Frames {first} to {first + 11} are left out" in notes_of(path)


@pytest.mark.parametrize(
    "angles",
    [
        np.tile(np.arange(20) * 3, 5),
        np.tile(np.arange(40) * 4, 3)[15:],
        np.delete(turning(1), range(30, 50)),
    ],
    ids=["loop", "loop begun midway", "cut"],
)
def test_a_clip_that_jumps_is_refused(path, angles):
    jump = np.abs(np.diff(angles)).argmax() + 1
    with pytest.raises(InputError, match=f"jumps at frame {jump},.*less than one turn.*--arc"):
        open_source(film(path, map(drum, angles)))
    assert len(views_of(path, arc=360)) >= len(angles) - 1


def test_a_pale_object_does_not_jump_at_keyframes(path):
    angles, paint = 2 * np.arange(230), 120 + PAINT // 8
    film(path, [in_clutter(drum(angle, paint), 40, 24)[:96, :128] for angle in angles])
    assert_one_true_turn(views_of(path), angles)


def test_a_dim_line_is_seen_to_turn(path):
    pictures, rows = np.zeros((50, 480, 480, 3), np.uint8), np.arange(250, 380)
    for picture, turn in zip(pictures, np.radians(9 * np.arange(50)), strict=True):
        picture[rows, (240 + 14 * np.sin(turn + rows / 40)).astype(int)] = 50
    with open_source(film(path, pictures, preset="ultrafast")) as table:
        assert table.period == pytest.approx(40 / 25, rel=0.01)


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_an_animation_is_a_clip(tmp_path, suffix):
    pictures = [Image.fromarray(drum(10 * frame)) for frame in range(36)]
    path, delays = tmp_path / f"spin.{suffix}", [400] + [40] * 35
    pictures[0].save(path, append_images=pictures[1:], save_all=True, duration=delays, quality=95)
    views = views_of(path)
    np.testing.assert_allclose([view.angle for view in views], np.arange(36) * 10)
    for frame in (30, 3):
        assert np.abs(views[frame].picture - drum(10 * frame).astype(int)).mean() < 8
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="damaged"):
        open_source(path)


@pytest.mark.parametrize(("turns", "held"), [(0.5, "just one"), (0.6, "1.2"), (1.25, "2.5")])
def test_the_turn_that_was_found_is_always_stated(path, turns, held):
    symmetric = np.tile(PAINT[:, ::2], (1, 2, 1))
    note = notes_of(film(path, [drum(angle, symmetric) for angle in turning(turns, 100)]))
    assert "2.00 s" in note and f"the clip to hold {held}." in note and "--period" in note
    assert not notes_of(path, period=4)


def test_period_and_arc_override(path):
    film(path, map(drum, np.arange(46) * 4))
    for options in ({"arc": 180}, {"period": 3.6}):
        with open_source(path, **options) as table:
            assert not table.whole_turn
            np.testing.assert_allclose(table.stops(), np.arange(46) * 4, atol=1e-6)
    assert len(views_of(path, arc=360)) == 46
    assert len(views_of(path, period=1)) == 25
    for options in ({"arc": 90, "period": 2}, {"period": 0}, {"period": 0.01}):
        with pytest.raises(InputError, match="period"):
            open_source(path, **options)


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_frames_and_crops_are_upright(path, rotation):
    film(
        path,
        [np.rot90(drum(angle), -rotation // 90) for angle in turning(1, 36)],
        rotation=rotation,
    )
    with open_source(path, crop=(11, 4, 30, 20), color=True) as table:
        view = table.capture(50)
        assert np.abs(view.picture - drum(50).astype(int)).mean() < 8
        assert np.abs(table.working_image(view) * 255 - drum(50)[4:24, 11:41]).mean() < 10


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        ("mp4", {}),
        ("mov", {"pixels": "yuv420p10le"}),
        ("mkv", {"x264-params": "open-gop=1"}),
        ("mts", {}),
        ("avi", {}),
        ("avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("mpg", {"codec": "mpeg2video", "bf": "2"}),
    ],
)
def test_originals_are_the_frames_that_counting_gives(tmp_path, suffix, settings):
    path = film(tmp_path / f"a.{suffix}", map(drum, turning(1, 72)), **settings)
    capture = cv2.VideoCapture(path)
    counted = np.array([capture.read()[1][..., ::-1] for _ in range(72)], int)
    with open_source(path) as table:
        frames = [70, 3, 26, 24, 25, 71, 0, 49]
        pictures = [table.capture(5 * frame).picture for frame in frames]
        explore(table, policy="every", max_gap=5, out=tmp_path / "run")
    saved = [tmp_path / f"run/views/frame-{frame:05d}.png" for frame in frames]
    assert [np.abs(counted - p).mean(axis=(1, 2, 3)).argmin() for p in pictures] == frames
    np.testing.assert_array_equal([read_picture(path) for path in saved], pictures)
    assert saved[0].name == "frame-00070.png"


def test_working_images_match_the_originals_kept_or_not(path, monkeypatch):
    film(
        path,
        [cv2.resize(drum(angle), (1280, 720)) for angle in turning(1, 24)],
        preset="ultrafast",
        colorspace="bt709",
    )
    with open_source(path) as table:
        kept = table.working_image(view := table.capture(200))
        assert np.sqrt(np.mean((kept - working_image(view.picture, 128)) ** 2)) < 0.003
    monkeypatch.setattr(video, "_KEPT_BYTES", 0)
    with open_source(path) as table:
        np.testing.assert_array_equal(table.working_image(table.capture(200)), kept)


def test_blurred_frames_give_way_but_a_blurred_sector_stays(path):
    def blurred(frame):
        return frame % 5 == 2 or 100 <= frame < 160

    pictures = [drum(frame) for frame in range(400)]
    pictures = [cv2.blur(p, (5, 5)) if blurred(f % 360) else p for f, p in enumerate(pictures)]
    frames = [view.frame for view in views_of(film(path, pictures))]
    assert not [frame for frame in frames if blurred(frame) and not 100 <= frame < 160]
    assert np.diff(frames).max() <= 4 and len(frames) > 280
    assert re.search(r"views at 10\d to 15\d degrees are blurred", notes_of(path))


def test_coarse_frames_are_all_kept_however_blurred(path):
    pictures = [cv2.blur(drum(5 * f), (5, 5)) if f % 5 == 2 else drum(5 * f) for f in range(72)]
    assert len(views_of(film(path, pictures))) == 72


def test_a_small_object_in_clutter(path):
    angles = turning(1.3, 60)
    film(path, roughened(in_clutter(drum(angle)) for angle in angles))
    assert_one_true_turn(views_of(path), angles)
    with open_source(path, crop="auto") as table:
        np.testing.assert_allclose(table.crop, (200, 120, 48, 48), atol=14)


def test_bad_files_are_named(path, monkeypatch):
    whole = film(path, map(drum, turning(2))).read_bytes()
    for contents in (b"", b"not a video" * 99, whole[:300], whole[: len(whole) * 3 // 4]):
        path.write_bytes(contents)
        with pytest.raises(InputError, match=r"mug \[1\].mp4 .*truncated"):
            open_source(path)
    path.write_bytes(whole)
    for limit in ("MAX_FRAMES", "MAX_FRAME_PIXELS"):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="past the limit"):
            patch.setattr(clip, limit, 100)
            open_source(path)


@pytest.mark.parametrize("name", ["coil-20/obj3__*", "coil-20/obj19__*", "coil-100/obj1__*"])
@pytest.mark.parametrize("frames", [72, 76, 170])
def test_real_objects_that_nearly_repeat_in_half_a_turn(shared, path, name, frames):
    pictures = [
        np.atleast_3d(read_picture(p)) for p in list_pictures(shared / "data/photos" / name)
    ]
    film(path, [np.broadcast_to(pictures[f % 72], (128, 128, 3)) for f in range(frames)])
    assert [view.frame for view in views_of(path)] == list(range(72))


def test_metadata_need_not_be_utf_8(path):
    contents = film(path, map(drum, turning(1, 36))).read_bytes()
    assert b"VideoHandler" in contents
    path.write_bytes(contents.replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert len(views_of(path)) == 36


def test_the_plain_side_of_a_real_cup_is_no_stall(shared, path):
    pictures = map(read_picture, list_pictures(shared / "data/photos/coil-20/obj18__*"))
    assert len(views_of(film(path, [np.dstack([picture] * 3) for picture in pictures]))) == 72
