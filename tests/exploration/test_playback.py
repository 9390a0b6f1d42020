import csv
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from active_vision import Explorer, InputError, Pose, ViewSpace, explore, load_run, open_source
from active_vision.studies.render import render_run
from tests.drum import Drum


def rms(difference):
    return np.sqrt(np.mean(np.square(difference.astype(float))))


def orbit(angle, elevation=0.0, size=64):
    """A textured blob that goes round an ellipse, as a point on a turntable does."""
    y, x = (np.mgrid[:size, :size] + 0.5) * 64 / size - 32
    x, y = x - 20 * np.sin(np.radians(angle)), y - 6 * np.cos(np.radians(angle)) - elevation / 2
    blob = np.exp(-(x**2 + y**2) / 50) * (0.75 + 0.25 * np.sin(x / 2) * np.cos(y / 2))
    return np.rint(30 + blob[..., None] * [220, 160, 40]).astype(np.uint8)


def run_on(space, look=orbit, miss=0.0, **settings):
    explorer = Explorer(space, **{"threshold": 0.01, "policy": "even", "size": 64} | settings)
    while (pose := explorer.ask()) is not None:
        reached = Pose(pose.angle + miss, pose.elevation)
        explorer.tell(look(*reached), reached)
    return explorer.result()


def grey(picture):
    return picture @ [0.299, 0.587, 0.114] / 255


@pytest.fixture(scope="module")
def run():
    return run_on(ViewSpace.ring(), views=12)


def test_a_captured_angle_gives_the_capture_however_it_is_written(run):
    for capture in run.captures:
        for angle in (capture.angle, capture.angle - 360, capture.angle + 720 - 1e-9):
            assert np.array_equal(run.view_at(angle), capture.image)
    run.view_at(0)[:] = 0
    assert run.view_at(0).all()


@pytest.mark.parametrize("angle", [15, 40, 105, 200, 345])
def test_a_view_between_captures_is_far_nearer_the_truth_than_a_cross_fade(run, angle):
    before, share = angle // 30 * 30, angle % 30 / 30
    faded = (1 - share) * grey(orbit(before)) + share * grey(orbit(before + 30))
    truth = grey(orbit(angle))
    assert rms(run.view_at(angle) - truth) < 0.4 * rms(faded - truth)


def test_points_follow_their_ellipse_and_not_its_chord():
    """At the end of its swing the blob is where neither capture beside it shows it."""
    run = run_on(ViewSpace.ring(start=15), views=12)
    truth = grey(orbit(90))
    chord = (grey(orbit(75)) + grey(orbit(105))) / 2
    assert rms(run.view_at(90) - truth) < 0.55 * rms(chord - truth)


def test_a_loaded_or_pickled_run_gives_the_same_views(run, tmp_path):
    view = run.view_at(47.5)
    assert np.array_equal(load_run(run.save(tmp_path / "run")).view_at(47.5), view)
    assert np.array_equal(pickle.loads(pickle.dumps(run)).view_at(47.5), view)


def test_a_run_in_format_1_can_be_looked_at_from_any_angle():
    for record in Path(__file__).parents[1].glob("stored/format-1/**/run.json"):
        run = load_run(record.parent)
        first = run.captures[0]
        assert rms(run.view_at(first.angle + 0.01) - first.image) < 0.002
        assert len(list(run.turn(30))) == 12
    assert first


def test_an_arc_across_zero_ends_where_its_captures_do(tmp_path):
    run = run_on(ViewSpace.arc(300, 60), views=5, miss=-2)
    for run in (run, load_run(run.save(tmp_path / "run"))):  # noqa: B020
        assert rms(run.view_at(-10) - grey(orbit(-10))) < 0.005
        assert [frame.angle for frame in run.turn(50)] == [298, 348, 38, 58]
        with pytest.raises(InputError, match="from 298 to 58 degrees, and 180 lies outside"):
            run.view_at(180)


def test_a_turn_shows_the_captures_of_a_table_that_stops_slightly_off():
    explorer, misses = Explorer(ViewSpace.ring(), 0.01, "even", views=4), [0, 0.04, -0.05, 0.5]
    while (pose := explorer.ask()) is not None:
        explorer.tell(orbit(pose.angle), Pose(pose.angle + misses.pop(0), 0))
    frames = list(explorer.result().turn(90))
    assert [frame.angle for frame in frames] == pytest.approx([0, 90.04, 179.95, 270])
    assert [frame.captured for frame in frames] == [True, True, True, False]


def test_each_ring_is_morphed_by_itself():
    run = run_on(ViewSpace.ring(elevation=[0, 20]), views=24)
    assert rms(run.view_at(10) - grey(orbit(10))) < 0.005
    assert rms(run.view_at(10, 20) - grey(orbit(10, 20))) < 0.005
    with pytest.raises(InputError, match=r"It has 0, 20\."):
        run.view_at(10, 5)


def test_what_cannot_be_shown_is_refused(run):
    with pytest.raises(InputError, match="number of degrees"):
        run.view_at(float("nan"))
    with pytest.raises(InputError):
        run.turn(0)
    with pytest.raises(InputError, match="size is 0"):
        run.turn(size=0)
    with pytest.raises(InputError, match="ring or an arc"):
        run_on(ViewSpace.sphere(0, 40, 10), views=6).view_at(0)


@pytest.mark.parametrize("views", [1, 2])
@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (20, 20, 3)])
def test_the_smallest_runs_and_pictures_work_in_their_own_units(views, shape):
    run = run_on(
        ViewSpace.ring(), lambda angle, _: np.full(shape, 500 + angle), views=views, color=True
    )
    for view in (run.view_at(90), [*run.turn(90)][1].picture):
        assert view.min() >= 500 and view.max() <= 500 + 180 * (views - 1)
        assert view.mean() == pytest.approx(500 + 90 * (views - 1), abs=45)


def test_the_turn_has_the_originals_size_and_colour():
    run = run_on(ViewSpace.ring(), lambda angle, _: orbit(angle, size=200), views=12, size=32)
    frames = list(run.turn(15))
    assert [frame.captured for frame in frames] == [True, False] * 12
    for angle, picture, captured in frames:
        truth = orbit(angle, size=200)
        assert (picture.shape, picture.dtype) == (truth.shape, truth.dtype)
        assert rms(picture - truth.astype(int)) <= (0 if captured else 1.5)
    assert next(iter(run.turn(size=50))).picture.shape == (50, 50, 3)


def test_what_a_photos_transparency_hides_stays_hidden_in_a_loaded_run(tmp_path):
    for angle in range(0, 360, 30):
        shown = orbit(angle)[..., :1] > 40
        rgba = np.where(shown, np.dstack([orbit(angle), 255 * shown]), [255, 0, 255, 0])
        Image.fromarray(rgba.astype(np.uint8)).save(tmp_path / f"{angle}.png")
    with open_source(tmp_path, arc=360) as table:
        run = explore(table, policy="even", views=4, out=tmp_path / "run")
    for fresh, loaded in zip(run.turn(45), load_run(tmp_path / "run").turn(45), strict=True):
        assert np.array_equal(loaded.picture, fresh.picture)
        assert not loaded.picture[0].any()


def test_a_twin_stands_in_for_a_capture_whose_original_was_not_saved(tmp_path):
    class Twice(Drum):
        def capture(self, angle, elevation=None):
            return super().capture(angle * 2).replace(angle=angle % 360)

    explore(Twice(step=10), 0.01, "every", out=tmp_path)
    frames = list(load_run(tmp_path).turn(10))
    assert not any(frame.captured for frame in frames[18:])
    assert all(rms(f.picture - Twice().capture(f.angle).picture.astype(int)) < 6 for f in frames)


def test_made_up_views_are_marked_and_never_read_back_as_captures(run, tmp_path, command):
    run.save(tmp_path / "run")
    command("render", "run", "--step", 10, "--out", "turn")
    with (tmp_path / "turn/views.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(float(row["angle"]), row["made_up"]) for row in rows] == [
        (angle, str(int(angle % 30 > 0))) for angle in range(0, 360, 10)
    ]
    assert np.array_equal(Image.open(tmp_path / "turn" / rows[3]["file"]), orbit(30))
    with open_source(tmp_path / "turn") as table:
        assert list(table.stops(0)) == list(range(0, 360, 30))
        assert "made_up" in table.notes[0]
    assert len(list((tmp_path / "run/views").glob("*.png"))) == 12
    with pytest.raises(InputError):
        render_run(run, tmp_path / "run/views")


def test_a_numpy_angle_gives_the_same_view(run):
    for angle in (np.int64(47), np.float64(47), np.float32(47), np.uint8(47), np.float32(60)):
        np.testing.assert_array_equal(run.view_at(angle), run.view_at(int(angle)), strict=True)


def test_a_loaded_runs_turn_starts_at_its_first_capture_although_that_was_not_kept(tmp_path):
    explore(Drum(), policy="even", views=8, out=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    record["captures"][0]["image"] = None
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert load_run(tmp_path).turn(100).angles == [0, 100, 200, 300]


def test_a_render_that_is_killed_leaves_no_made_up_view_to_pass_for_a_capture(run, tmp_path):
    def kill(done, _):
        if done == 36:
            shutil.copytree(tmp_path / "turn", tmp_path / "left", ignore=lambda *_: ["035.png"])

    render_run(run, tmp_path / "turn", step=10, on_view=kill)
    with pytest.raises(InputError, match="lists none of the pictures as captured"):
        open_source(tmp_path / "left")
