"""A researcher's own policy, features and table in a sweep, and what is saved of it."""

import copy
import csv
import sys

import numpy as np
import pytest

from active_vision import InputError, Plan, Policy, View, explore, load_sweep, sweep
from active_vision.exploration.policies import Random, make_policy
from active_vision.exploration.view_cache import ViewCache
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


@pytest.mark.parametrize("text", ["", "source;threshold\na;0,1", "source,threshold\na,n/a"])
def test_a_damaged_table_is_refused(tmp_path, text):
    (tmp_path / "sweep.csv").write_text(text)
    with pytest.raises(InputError, match=r"Line 2 of .* a number as threshold"):
        load_sweep(tmp_path)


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


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"policies": [Darkest(), Darkest()]}, "its own `name`"),
        ({"views": [2.5]}, "whole numbers"),
        ({"views": 12}, "a list of numbers"),
        ({"views": [5], "policies": ["every"]}, "cannot spend"),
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
