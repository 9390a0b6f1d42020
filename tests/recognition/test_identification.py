import json

import numpy as np
import pytest

from active_vision import Gallery, InputError, Turntable, View
from active_vision.recognition import enroll_source, identify
from active_vision.recognition.views import separation
from active_vision.report.identification import write_identification_report


class Turned(Turntable):
    """A scene that stands at an angle that the table does not report, with a noisy camera."""

    step = 5.0

    def __init__(self, shot, name, offset=0):
        self.shot, self.name, self.offset, self.captures = shot, name, offset, 0
        self.rng = np.random.default_rng(offset)

    def capture(self, angle, elevation=None):
        self.captures += 1
        picture = self.shot(self.name, (angle + self.offset) % 360)
        noisy = picture + self.rng.normal(0, 3, picture.shape)
        return View(noisy.clip(0, 255).astype(np.uint8), angle % 360)


@pytest.fixture(scope="module")
def twins(shot):
    gallery = Gallery()
    enroll_source(gallery, "twin-a", Turned(shot, "twin-a"))
    enroll_source(gallery, "twin-b", Turned(shot, "twin-b", 125))
    return gallery


def test_exploring_leaves_no_gap_too_wide_for_pose(twins):
    angles = sorted(twins.angles("twin-a"))
    assert np.diff(angles, append=angles[0] + 360).max() <= 10


def test_a_set_number_of_views_is_evenly_spaced(shot):
    gallery = enroll_source(Gallery(), "robot", Turned(shot, "robot"), views=12)
    assert sorted(gallery.angles("robot")) == list(range(0, 360, 30))


def test_planned_moves_halve_the_views_that_random_ones_need(twins, shot):
    planned = at_random = 0
    for offset in range(0, 360, 35):
        for name, zero in (("twin-a", 0), ("twin-b", 125)):
            result = identify(twins, Turned(shot, name, offset), start=40)
            assert (result.match.name, result.sure) == (name, True)
            assert separation(result.match.angle, 40 + offset - zero) < 1
            planned += len(result.steps)
            at_random += len(identify(twins, Turned(shot, name, offset), random_seed=offset).steps)
    assert planned <= at_random / 2


def test_a_plain_case_takes_one_look_and_a_stranger_two(gallery, shot):
    for scene, name, looks in (("duck", "duck", 1), ("gear", None, 2)):
        table = Turned(shot, scene, 20)
        result = identify(gallery, table)
        assert (result.match.name, result.sure, table.captures) == (name, True, looks)


def test_an_awkward_first_side_does_not_make_a_stranger(gallery, shot):
    def awkward_at_both_ends(name, angle):
        return shot("gear" if angle % 180 == 0 else name, angle)

    result = identify(gallery, Turned(awkward_at_both_ends, "duck"))
    assert [result.steps[0].match.name, result.match.name, result.sure] == [None, "duck", True]


def test_objects_that_never_differ_stay_in_doubt(turn, shot):
    gallery = Gallery()
    for name in ("left", "right"):
        gallery.enroll(name, *turn("duck", 8))
    result = identify(gallery, Turned(shot, "duck"), max_views=5)
    assert (result.sure, len({step.angle for step in result.steps})) == (False, 5)
    assert result.match.confidence == pytest.approx(0.5, abs=0.01)
    assert str(result).startswith("Not sure")


def test_bad_requests_are_refused_before_the_table_moves(gallery, shot, tmp_path):
    table = Turned(shot, "duck")
    (tmp_path / "notes").write_text("My notes")
    for request in (
        lambda: identify(Gallery(), table),
        lambda: identify(gallery, table, confidence=99),
        lambda: identify(gallery, table, max_views=0),
        lambda: enroll_source(gallery, "", table),
        lambda: enroll_source(tmp_path, "duck", table),
        lambda: enroll_source(tmp_path / "notes", "duck", table),
    ):
        with pytest.raises(InputError):
            request()
    with pytest.raises(InputError, match="duck has room for 1432, not 1433"):
        enroll_source(gallery, "duck", table, views=1433)
    assert table.captures == 0


def test_the_report_shows_each_view_and_keeps_names_as_text(turn, shot, tmp_path):
    gallery = Gallery()
    gallery.enroll("<b>$a$", *turn("twin-a", 36))
    gallery.enroll("_b", *turn("twin-b", 36))
    result = identify(gallery, Turned(shot, "twin-a"))
    page = write_identification_report(result, tmp_path).read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == len(result.steps) == 2
    assert "&lt;b&gt;$a$" in page and "<b>$a$" not in page
    assert ">_b<" in (tmp_path / "belief.svg").read_text(encoding="utf-8")
    views = json.loads((tmp_path / "identification.json").read_text())["views"]
    assert [round(view["candidates"]["<b>$a$"], 1) for view in views] == [0.5, 1.0]
