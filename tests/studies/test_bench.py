"""A researcher's own policy, features and table in a sweep, and what is saved of it."""

import copy
import csv
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from active_vision import InputError, Move, Plan, Policy, View, explore, load_sweep, sweep
from active_vision.exploration.policies import Random, make_policy
from active_vision.exploration.view_cache import ViewCache
from active_vision.plots import plot_dimensions, plot_policies
from active_vision.studies.object_study import study_views
from tests.drum import Drum, photograph

MINE = """
from active_vision import Policy
import beside

class Stride(Policy):
    def moves(self, scan):
        yield from scan.stops[:: beside.STRIDE]

class Broken(Policy):
    def moves(self, scan):
        yield 1 / 0
"""


class Darkest(Policy):
    """It reads single values of the vectors, draws random numbers, and spoils its own state."""

    seed = 5

    def __init__(self):
        self.left = [*range(7)]

    def moves(self, scan):
        chance, angle = np.random.default_rng(self.seed), scan.stops[0]
        while self.left:
            self.left.pop()
            yield angle
            angle += 10 * (1 + scan.vectors[-1].argmax() % 3 + chance.integers(3))


class Depth(Drum):
    def capture(self, angle, elevation=None):
        return View(super().capture(angle).picture * np.float32(3), angle % 360)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A policy's file, with a module beside it that is not installed."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "beside.py").write_text("STRIDE = 4")
    (tmp_path / "mine.py").write_text(MINE)
    yield tmp_path / "mine.py"
    del sys.modules["beside"]


@pytest.mark.parametrize(
    ("kind", "features", "threshold"),
    [(Drum, None, 0.04), (Drum, lambda image: 100 * image.mean(axis=0), 1.5), (Depth, None, 30)],
)
def test_every_saved_run_is_the_one_that_explore_makes(tmp_path, kind, features, threshold):
    table = kind(step=10)
    table.name = "=1+1, 'é'"
    policies = [Darkest(), "doubling", "refine", "random"]
    plan = Plan([threshold], [0, 90], policies, views=[9], seeds=2, features=features)
    result = sweep([table], plan, tmp_path, jobs=1)
    loaded = load_sweep(tmp_path)
    assert loaded.records() == result.records()
    assert len(loaded.rows) == 2 * (4 + 1 + 2 + 4)
    assert {row["seed"] for row in loaded.records(policy="darkest")} == {5, 6}
    for row in loaded.rows:
        policy = Darkest() if row["policy"] == "darkest" else make_policy(row["policy"])
        policy.seed, views = row["seed"], row["views"]
        if row["policy"] == "random" and not views:
            views = loaded.records(policy="refine", start=row["start"], views=None)[0]["captures"]
        task = row["threshold"], policy, row["start"]
        state = {"views": views, "features": features}
        measured = explore(
            table, row["threshold"], copy.deepcopy(policy), row["start"], verify=True, **state
        )
        assert row["worst_residual"] == pytest.approx(measured.verification.worst_residual, 1e-4)
        records = explore(table, *task, **state).records()
        for saved, wanted in zip(loaded.captures(run=row["run"]), records, strict=True):
            assert saved.pop("residual") == pytest.approx(wanted["residual"], rel=1e-4, abs=1e-6)
            assert len(saved.items() & wanted.items()) == len(saved.keys() & wanted.keys()) == 9
    with (tmp_path / "captures.csv").open(encoding="utf-8") as file:
        assert {line["source"] for line in csv.DictReader(file)} == {f"'{table.name}"}
    with pytest.raises(InputError, match="They have darkest, doubling"):
        loaded.captures(policy="even")


SWEEP = """source,policy,threshold,start,captures,dimension,worst_residual,mean_residual,run
mug,refine,0.05,0.0,2,2,0.04,1e-05,1
mug,refine,0.05,90.0,30,28,0.045,0.02,2
mug,refine,0.1,0.0,12,12,0.09,0.05,3
"""
CAPTURES = """source,run,policy,threshold,capture,angle,elevation,residual,admitted,salient
mug,1,refine,0.05,1,0.0,0.0,0.5,True,True
mug,1,refine,0.05,2,92.5,0.0,0.25,True,False
"""


def saved_as(folder, change):
    for name, text in (("sweep.csv", SWEEP), ("captures.csv", CAPTURES)):
        (folder / name).write_bytes(change(text).encode())
    return load_sweep(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace(".", ",") + ";;;\r\n",
        lambda text: "Mugs\n\n" + text.replace(",", "\t").replace("_r", " R").replace("e-", "E-"),
        lambda text: text.replace(",", " , ").replace("True", "TRUE").replace(" 2 ", " 2.0 "),
    ],
)
def test_tables_that_a_spreadsheet_saved_read_alike(tmp_path, change):
    loaded = saved_as(tmp_path, change)
    first, captures = loaded.rows[0], loaded.captures(run=1)
    assert [repr(first[name]) for name in ("start", "captures", "mean_residual")] == [
        *("0.0", "2", "1e-05")
    ]
    assert [(c["angle"], c["salient"]) for c in captures] == [(0, True), (92.5, False)]
    assert loaded.rows == saved_as(tmp_path, str).rows


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("source,", "", "no header with the columns source"),
        ("0.1,", "n/a,", "line 4: threshold is 'n/a'"),
        ("0.09", "nan", "line 4: worst_residual is 'nan'"),
        ("30,", '"1,000",', "line 3: captures is '1,000'"),
        ("False", "FALSCH", "line 3: salient is 'FALSCH'"),
        ("mug,1,refine,0.05,2", "Mug,1,refine,0.05,2", "does not hold these runs whole"),
        ("92.5", "", "line 3: angle is ''"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        saved_as(tmp_path, lambda text: text.replace(old, new)).captures(run=1)


def test_a_sweep_with_rows_deleted_is_drawn(tmp_path):
    loaded, (left, right) = saved_as(tmp_path, str), Figure().subplots(1, 2)
    plot_dimensions(loaded, left)
    plot_policies(loaded, right)
    assert left.lines[0].get_ydata().tolist() == [15, 12]
    assert right.lines[0].get_xdata().tolist() == [16, 12]


def test_random_views_follow_their_seed_and_cover_the_ring():
    cache = ViewCache.take(Drum(step=10))
    runs = [
        [c.angle for c in cache.follow(0.05, Random(s), views=6).scan.captures]
        for s in [0, *range(40)]
    ]
    assert runs[0] == runs[1] != runs[2]
    assert all(run[0] == 0 and run == sorted(set(run)) and len(run) == 6 for run in runs)
    assert len(set(np.ravel(runs))) == 36


def test_a_policy_that_never_ends_is_stopped():
    class Endless(Policy):
        def moves(self, scan):
            while True:
                yield 0

    with pytest.raises(InputError, match="without stopping"):
        study_views(ViewCache.take(Drum(step=30)), Plan(starts=[0], policies=[Endless()]), False)


def test_a_policy_that_leaves_the_ring_is_not_given_another_view_in_silence():
    class Climber(Policy):
        def moves(self, scan):
            yield from (0, Move(90, 45))

    with pytest.raises(InputError, match="elevation 45, and this sweep has views at 0"):
        study_views(ViewCache.take(Drum(step=30)), Plan(starts=[0], policies=[Climber()]), False)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"policies": [Darkest(), Darkest()]}, "its own `name`"),
        ({"views": [2.5]}, "whole numbers"),
        ({"views": 12}, "a list of numbers"),
        ({"views": [5], "policies": ["every"]}, "cannot spend"),
        ({"sphere": [0, 30], "policies": ["morph"]}, "rings and arcs"),
        ({"seeds": 0}, "whole numbers"),
        ({"seeds": 2}, "no policy has one"),
        ({"policies": ["missing.py:Mine"]}, "missing.py"),
        ({"policies": ["math:Mine"]}, "not defined"),
        ({"policies": ["math:pi"]}, "not a subclass"),
    ],
)
def test_a_bad_plan_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Plan(**settings)


def test_a_fault_in_a_policy_names_its_line_and_leaves_the_folder_free(tmp_path, mine):
    broken = Plan(policies=[f"{mine}:Broken"])
    (error,) = sweep([Drum(step=30)], broken, tmp_path / "out", jobs=1).failures.values()
    assert str(error).startswith("ZeroDivisionError: division by zero (in moves, at line 11 of")
    assert not any((tmp_path / "out").iterdir())


def test_a_table_that_fails_costs_no_other_and_resumes(tmp_path):
    good, bad, plan = Drum(step=30), Drum(step=30, fails_at=3), Plan([0.05], [0], ["even"])
    with pytest.raises(InputError, match="Two sources are called drum"):
        sweep([good, bad], plan, tmp_path)
    bad.name = "bad"
    assert "unplugged" in str(sweep([bad, good], plan, tmp_path, jobs=1).failures["bad"])
    bad.fails_at, good.fails_at = None, len(good.visited)
    assert list(sweep([bad, good], plan, tmp_path, jobs=1, resume=True).names) == ["bad", "drum"]


def test_a_policys_file_reaches_a_cluster_that_cannot_see_it(tmp_path, mine):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        plan = Plan([0.05], [0], [f"{mine}:Stride"])
        for file in tmp_path.glob("*.py"):
            file.unlink()
        sources = [photograph(tmp_path / "drum")]
        result = sweep(sources, plan, tmp_path / "out", scheduler=cluster.scheduler_address)
    assert [capture["angle"] for capture in result.captures()] == [*range(0, 360, 40)]
