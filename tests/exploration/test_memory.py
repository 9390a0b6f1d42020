"""Large working images wait on disk, and a run stops before it outgrows its allowance."""

import pickle
import tracemalloc

import numpy as np
import pytest

from active_vision import Explorer, InputError, ViewSpace, load_run
from active_vision.exploration import journal, memory, spool
from active_vision.exploration.policies.compact import smallest_basis
from tests.drum import Drum

VARIABLE = "ACTIVE_VISION_MEMORY_GB"


def drive(explorer, look=lambda angle: Drum().capture(angle).picture):
    while (pose := explorer.ask()) is not None:
        explorer.tell(look(pose.angle))
    return explorer.result()


def room_for(views):
    """Gigabytes. A small view is held in single precision, and twice over in double."""
    values = Drum().capture(0).picture.size
    return str((memory._FIXED + (memory._FOR_EACH_VALUE + 20 * (views + 0.5)) * values) / 1e9)


@pytest.mark.parametrize(
    "settings",
    [{}, {"policy": "every"}, {"compact": True}, {"policy": "morph", "views": 12}],
    ids=str,
)
def test_images_on_disk_give_the_same_run(monkeypatch, tmp_path, settings):
    def run(**more):
        return drive(Explorer(ViewSpace.ring(6), 0.05, verify=True, **settings, **more))

    wanted = run()
    for module in (memory, journal):
        monkeypatch.setattr(module, "LARGE", 100)
    monkeypatch.setattr(spool, "_IN_MEMORY", 1000)
    got = run(out=tmp_path)
    assert isinstance(got.captures[0].held, spool.Spooled)
    resumed = run(out=tmp_path, resume=True)
    for same in (got, resumed, load_run(tmp_path), pickle.loads(pickle.dumps(got))):
        assert [c.angle for c in same.salient] == [c.angle for c in wanted.salient]
        assert np.array_equal(same.captures[-1].image, wanted.captures[-1].image)
        assert same.estimated_worst_residual == pytest.approx(wanted.estimated_worst_residual, 1e-2)
        assert same.verification.residuals == pytest.approx(wanted.verification.residuals, abs=1e-4)


def test_products_by_strips_are_those_of_the_whole():
    rows = np.random.default_rng(0).random((3, 700_001), np.float32)
    held = [rows[0], *(spool.Spool().put(row[None]).ravel() for row in rows[1:])]
    exact = rows.astype(float) @ rows.T
    assert spool.products(held) == pytest.approx(exact, 1e-12)
    assert spool.products(held, rows[:2]) == pytest.approx(exact[:, :2], 1e-12)


def test_a_large_run_holds_its_pixels_once(tmp_path):
    def look(angle):
        return np.random.default_rng(int(angle)).integers(0, 256, (400, 400), np.uint8)

    tracemalloc.start()
    try:
        run = drive(Explorer(ViewSpace.ring(6), 0.05, views=32, size=400), look)
        assert len(run.eigenspace.components_) == 32
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 2 * 32 * 400 * 400 * 4 + spool._IN_MEMORY


def test_the_smallest_basis_is_the_batch_svds_and_never_holds_all_its_samples():
    random = np.random.default_rng(0)
    rows = random.normal(size=(84, 3)) @ random.normal(size=(3, 100_000))
    rows = (rows + 0.01 * random.normal(size=rows.shape)).astype(np.float32)
    tracemalloc.start()
    try:
        space = smallest_basis(list(rows), np.eye(84), np.zeros(84), allowed=0.02)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.nbytes
    assert (space.rank, space.n_samples_seen_) == (3, 84)
    assert space.components_ @ space.components_.T == pytest.approx(np.eye(3), abs=1e-10)
    assert space.singular_values_ == pytest.approx(np.linalg.svdvals(rows)[:3], rel=1e-4)
    assert space.residual(rows).max() < 0.011
    assert smallest_basis([np.zeros(5)] * 2, np.eye(2), np.zeros(2), allowed=0.02).rank == 0


def test_a_run_that_outgrows_its_allowance_is_saved_and_resumes(monkeypatch, tmp_path):
    wanted = [capture.angle for capture in drive(Explorer(ViewSpace.ring(6), 0.02)).captures]
    monkeypatch.setenv(VARIABLE, room_for(9))
    stopped = drive(Explorer(ViewSpace.ring(6), 0.02, out=tmp_path))
    assert stopped.threshold_reached is False and VARIABLE in stopped.shortfall
    assert [capture.angle for capture in load_run(tmp_path).captures] == wanted[:9]

    monkeypatch.delenv(VARIABLE)
    explorer = Explorer(ViewSpace.ring(6), 0.02, out=tmp_path, resume=True)
    assert explorer.ask().angle == wanted[9]
    assert [capture.angle for capture in drive(explorer).captures] == wanted


@pytest.mark.parametrize("task", [{"views": 12}, {"max_gap": 30}], ids=str)
def test_a_task_that_cannot_fit_is_refused_at_its_first_picture(monkeypatch, tmp_path, task):
    monkeypatch.setenv(VARIABLE, room_for(9))
    with pytest.raises(InputError, match=r"Only 9 views .* needs 12"):
        drive(Explorer(ViewSpace.ring(6), 0.05, out=tmp_path, **task))
    assert len(drive(Explorer(ViewSpace.ring(6), 0.05, out=tmp_path, views=9)).captures) == 9


@pytest.mark.parametrize("text", ["lots", "0", "nan"])
def test_a_bad_allowance_is_named(monkeypatch, text):
    monkeypatch.setenv(VARIABLE, text)
    with pytest.raises(InputError, match=VARIABLE):
        Explorer(ViewSpace.ring())
