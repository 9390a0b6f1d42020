"""What holds for every policy, and what a run keeps."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from active_vision import InputError, Move, Policy, RunError, explore, load_run, open_source
from active_vision.imaging.pictures import encode_png
from tests.drum import Drum, photograph
from tests.exploration.curves import Painted, bars, drum


class Listed(Policy):
    def __init__(self, moves):
        self.listed = moves

    def moves(self, scan):
        yield from self.listed


def widest(captures):
    rising = np.sort([capture.angle for capture in captures])
    return np.diff(rising, append=rising[0] + 360).max()


def smooth(angle, elevation):
    return np.tile(0.5 + 0.4 * np.sin(np.linspace(0, 3, 32) + np.radians(angle)), (8, 1))


@given(st.lists(st.floats(0, 359), min_size=1, max_size=40), st.integers(8, 90), st.integers(0, 9))
def test_a_policy_of_ones_own_keeps_to_max_gap_and_views(angles, max_gap, spare):
    assert (
        widest(explore(Painted(smooth), 0.05, Listed(angles), max_gap=max_gap).kept)
        <= max_gap + 1e-5
    )
    views = -(-360 // max_gap) + spare
    run = explore(Painted(smooth), 0.05, Listed(angles), max_gap=max_gap, views=views)
    assert len(run.captures) == views
    assert widest(run.captures) <= max_gap + 1e-5


def test_a_policy_that_runs_out_of_views_is_not_blamed():
    short, stopped = (explore(Painted(bars()), 0.02, Listed([0] * 9), views=n) for n in (5, None))
    assert "views asked for were not enough" in short.shortfall
    assert "made no more moves" in stopped.shortfall


def test_a_policy_is_verified_at_every_elevation_that_it_visits():
    spiral = Listed([Move(30 * step, 2 * step) for step in range(12)])
    run = explore(Painted(bars(), step=30), 0.05, spiral, verify=True)
    assert set(run.verification.elevations) == set(range(0, 24, 2))
    assert len(run.verification.angles) == 12 * 12
    with pytest.raises(InputError, match="one elevation"):
        explore(Drum(), 0.05, spiral)


@pytest.mark.parametrize("policy", ["refine", "even", "doubling", "every"])
def test_max_gap_holds_between_the_saved_views(tmp_path, policy):
    run = explore(Painted(smooth, step=3), 0.05, policy, max_gap=12, out=tmp_path)
    assert len(run.salient) <= 4
    assert widest(load_run(tmp_path).kept) <= 12
    assert len(list(tmp_path.glob("views/*.png"))) == len(run.kept) <= 40


@pytest.mark.parametrize("policy", ["refine", "even"])
def test_all_the_views_asked_for_are_saved_with_their_angles(tmp_path, policy):
    explore(Painted(smooth, step=3), policy=policy, views=40, max_gap=12, out=tmp_path)
    rows = list(csv.DictReader((tmp_path / "views/views.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == [f"{number:03d}.png" for number in range(40)]
    for source in (tmp_path, tmp_path / "views"):
        with open_source(source) as table:
            assert len(table.stops()) == 40
            for angle in table.stops():
                assert table.capture(angle).picture / 65535 == pytest.approx(
                    smooth(angle, 0), abs=1e-4
                )


@pytest.mark.parametrize("policy", ["refine", "even"])
@pytest.mark.parametrize("paint", [bars(0), bars(1), drum(0), drum(1)])
@pytest.mark.parametrize("threshold", [0.04, 0.08, 0.12])
def test_the_salient_views_meet_the_threshold_alone(policy, paint, threshold):
    table = Painted(paint, step=3)
    unverified, run = (explore(table, threshold, policy, verify=verify) for verify in (False, True))
    limit = max(threshold, 1.001 * run.verification.worst_residual)
    assert run.verification.worst_salient_residual <= limit
    if run.verification.worst_residual < 0.98 * threshold:  # then no measurement was needed
        assert run.salient == unverified.salient


def test_resuming_notices_any_photo_that_has_changed(tmp_path):
    def interrupt(capture, view):
        if capture.entry == 6:
            raise RunError("Stopped.")

    folder = photograph(tmp_path / "drum")
    with open_source(folder) as table, pytest.raises(RunError):
        explore(table, out=tmp_path / "run", on_capture=interrupt)
    (folder / "view0.png").write_bytes(encode_png(Drum().capture(1).picture))
    with open_source(folder) as table, pytest.raises(InputError, match=r"view0\.png has changed"):
        explore(table, out=tmp_path / "run", resume=True)


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize(
    "left", [[".1.partial"], ["journal/.1.partial"], ["journal/settings.npz", "journal/0000.png"]]
)
def test_a_kill_during_the_first_write_bars_nothing(tmp_path, left, resume):
    for name in left:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"PK")
    explore(Drum(step=30), 0.1, out=tmp_path, resume=resume)
    assert load_run(tmp_path).captures == explore(Drum(step=30), 0.1).captures


def test_views_too_far_apart_are_explained_and_the_figures_agree():
    run = explore(Painted(bars(), step=30), 0.02, verify=True)
    assert (run.threshold_reached, run.shortfall) == (True, None)
    assert "those between them may not be" in run.caveat


def test_a_damaged_run_opens_or_is_refused_by_name(tmp_path):
    explore(Drum(step=60, repeatable=False), 0.1, verify=True, out=tmp_path)
    paths = [
        tmp_path / name
        for name in ("run.json", "eigenspace.npz", "journal/settings.npz", "journal/0001.npz")
    ]
    random, refused = np.random.default_rng(0), 0
    for trial in range(400):
        sound = (path := paths[trial % 4]).read_bytes()
        damaged = np.frombuffer(sound, np.uint8).copy()
        damaged[random.integers(-min(len(sound), 900), 300, 2)] = random.integers(0, 256, 2)
        path.write_bytes(damaged[: random.choice([len(sound)] * 4 + [random.integers(len(sound))])])
        try:
            load_run(tmp_path)
        except InputError as error:
            assert str(tmp_path) in str(error)
            refused += 1
        path.write_bytes(sound)
    assert refused > 200
