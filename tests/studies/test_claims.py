"""Each judgement of the controller can come out either way."""

import json

import numpy as np
import pytest

from active_vision.studies import claims
from active_vision.studies.steps import agreement, step_correlation
from tests.drum import photograph


def walk(start, busy):
    """A turn in steps of 3 degrees near the angle `busy`, and of 12 far from it."""
    angles = [start]
    while angles[-1] < start + 345:
        angles.append(angles[-1] + round(7.5 - 4.5 * np.cos(np.radians(angles[-1] - busy))))
    return np.array(angles, float) % 360


def runs(source="a", threshold=0.05, **columns):
    """One setting, with a value of each column for each start."""
    fixed = {"source": source, "threshold": threshold, "poses": 360}
    return [
        fixed | {"start": 90 * number} | dict(zip(columns, values, strict=True))
        for number, values in enumerate(zip(*columns.values(), strict=True))
    ]


def test_steps_correlate_when_they_follow_the_object_and_not_the_start():
    assert step_correlation(walk(0, 200), walk(90, 200)) > 0.95
    assert step_correlation(walk(0, 0), walk(180, 180)) < -0.9
    assert np.isnan(step_correlation(np.arange(0.0, 360, 10), walk(0, 200)))
    assert claims.same_steps(runs(angle=[walk(0, 200), walk(90, 200)]), "start")[1]
    assert not claims.same_steps(runs(angle=[walk(0, 0), walk(90, 90)]), "start")[1]


@pytest.mark.parametrize("poses", [72, 360])
def test_agreement_is_one_for_the_same_views_and_nought_by_chance(poses):
    chance = np.random.default_rng(0)
    choices = [chance.choice(poses, 12, replace=False) * 360 / poses for _ in range(400)]
    assert agreement(choices[0], choices[0][:7], poses) == 1
    found = [agreement(*pair, poses) for pair in zip(choices[::2], choices[1::2], strict=True)]
    assert abs(np.mean(found)) < 0.05


def test_the_papers_own_tables_meet_the_limits():
    dimensions = [[2, 1, 1, 2], [3, 1, 2, 3], [5, 3, 5, 4], [11, 8, 15, 13], [20, 20, 19, 19]]
    dimensions += [[2, 3, 2, 2], [5, 7, 6, 6], [17, 14, 15, 16], [26, 20, 25, 25]]
    rows = [row for n, counts in enumerate(dimensions) for row in runs(n, dimension=counts)]
    assert claims.like_the_papers(rows + runs(dimension=[1, 1]) + runs("b", dimension=[40])) == rows
    assert claims.steady_dimension(rows) == (
        "Its range is within 2, or a quarter, in 89% of the settings",
        True,
    )
    assert claims.near_threshold(runs(threshold=0.06, worst_residual=[0.073, 0.079, 0.058]))[1]


@pytest.mark.parametrize(
    ("judge", "holds", "fails"),
    [
        (claims.steady_dimension, {"dimension": [20, 24]}, {"dimension": [10, 20]}),
        (claims.steady_residual, {"mean_residual": [1, 1.05]}, {"mean_residual": [1, 1.2]}),
        (claims.near_threshold, {"worst_residual": [0.05]}, {"worst_residual": [0.05, 0.08]}),
        (claims.speed, {"captures": [40]}, {"captures": [360]}),
        (
            claims.dull_neighbours,
            {"salient": [np.arange(99) % 20 == 0]},
            {"salient": [np.arange(99) % 2 == 0]},
        ),
        (
            claims.growing_updates,
            {"growing_updates": [9], "full_updates": [10]},
            {"growing_updates": [2], "full_updates": [10]},
        ),
        (
            claims.usefulness,
            {"worst_residual": [1], "even_worst_residual": [2]},
            {"worst_residual": [2], "even_worst_residual": [1]},
        ),
    ],
)
def test_a_claim_holds_or_fails_by_the_rows(judge, holds, fails):
    assert [judge(runs(**columns))[1] for columns in (holds, fails)] == [True, False]


@pytest.mark.parametrize(("counts", "holds"), [((30, 20, 10), True), ((10, 30, 20), False)])
def test_claims_across_objects_and_thresholds(counts, holds):
    objects = [runs(n, dimension=[count], variation=[3 - n])[0] for n, count in enumerate(counts)]
    assert claims.complexity(objects)[1] == holds
    assert claims.complexity(objects[:2])[1] is None
    assert claims.faces(objects, 60 if holds else 40)[1] == holds
    curve = [runs(threshold=n / 10, dimension=[count])[0] for n, count in enumerate(counts)]
    assert claims.growth(curve)[1] == holds
    assert claims.good_thresholds(curve)[1] == holds


def test_the_command_judges_every_claim_and_draws_the_steps(command, tmp_path):
    photograph(tmp_path / "drum", step=3)
    words = "drum", "--thresholds", "0.11,0.13", "--out", "out", "--json"
    found = json.loads(command("reproduce", "exploration", *words).stdout)["claims"]
    assert len(found) == len((tmp_path / "out/claims.csv").read_text().splitlines()) - 1 == 19
    unjudged = [claim["paper"].split()[:2] for claim in found if claim["holds"] is None]
    assert unjudged == [["A", "complex"], ["Faces", "need"], ["A", "threshold"]]
    for name in ("dimension", "1-drum-starts", "1-drum-thresholds"):
        assert (tmp_path / f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
