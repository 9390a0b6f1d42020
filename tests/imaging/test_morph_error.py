import numpy as np
import pytest
import trimesh

from active_vision import open_source
from active_vision.exploration.turn import Turn
from tests.imaging.test_morphing import drum, rms, spots


def judged(look, angles, whole=False):
    """For each gap, the bound, and the true error of its worst view."""
    pictures = [look(angle) for angle in angles]
    turn = Turn(pictures.__getitem__, whole, angles)
    truths = [
        max(
            rms(turn.view(gap, share) - look(angles[gap] + share * turn.width(gap)))
            for share in (0.3, 0.5, 0.7)
        )
        for gap in turn.gaps
    ]
    return np.array([turn.expected_error(gap).bound for gap in turn.gaps]), np.array(truths)


def test_it_finds_the_gap_in_which_an_outline_turns_back(tmp_path):
    """A box is narrowest end-on, and has the same outline on both sides of that view."""
    trimesh.creation.box((0.4, 1, 0.8)).export(tmp_path / "box.stl")
    with open_source(tmp_path / "box.stl") as table:
        expected, truths = judged(
            lambda angle: table.working_image(table.capture(angle)), range(130, 231, 20)
        )
    assert expected.argmax() == truths.argmax() == 2
    assert expected[2] > 2 * np.delete(expected, 2).max()


@pytest.mark.parametrize(("size", "color", "room"), [(128, False, 1.4), (48, True, 1.6)])
def test_it_is_near_the_true_error_of_an_object_that_it_never_saw(size, color, room):
    with open_source("penguin", size=size, color=color) as table:
        expected, truths = judged(
            lambda angle: table.working_image(table.capture(angle)), range(0, 360, 24), whole=True
        )
    assert np.mean(truths < expected) >= 0.8
    assert np.median(expected / truths) < room
    assert np.corrcoef(expected, truths)[0, 1] > 0.5


def test_it_follows_the_units_of_the_pictures_and_expects_nothing_of_blank_ones():
    look, angles = drum(spots), [0, 15, 35, 50]
    scaled = judged(lambda angle: 500 + 900 * np.float64(look(angle)), angles)[0]
    np.testing.assert_allclose(scaled, 900 * judged(look, angles)[0], rtol=0.02)
    assert not judged(lambda _: np.full((1, 3), 0.5, np.float32), angles)[0].any()


def test_a_new_picture_changes_what_is_expected_of_the_gaps_beside_it():
    angles = [0, 20, 40, 80, 100, 60]
    pictures = [*map(drum(spots), angles)]
    grown, whole = (Turn(pictures.__getitem__, False, some) for some in (angles[:-1], angles))
    before = grown.expected_error(1)
    grown.add(60, 5)
    assert [*map(grown.expected_error, grown.gaps)] == [*map(whole.expected_error, whole.gaps)]
    assert grown.expected_error(1) != before
