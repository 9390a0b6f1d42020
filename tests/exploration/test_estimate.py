import numpy as np
import pytest

from active_vision import Policy, explore
from tests.exploration.curves import Painted, bars


class Listed(Policy):
    def __init__(self, *angles):
        self.angles = angles

    def moves(self, scan):
        yield from self.angles


@pytest.mark.parametrize("policy", ["refine", "even", "doubling"])
@pytest.mark.parametrize("threshold", [0.05, 0.1])
def test_the_estimate_is_near_the_truth(policy, threshold):
    run = explore(Painted(bars()), threshold, policy, verify=True)
    assert run.estimated_worst_residual == pytest.approx(run.verification.worst_residual, rel=0.25)


def test_the_estimate_is_exact_when_every_view_was_seen():
    run = explore(Painted(bars(), step=4), 0.08, "every", verify=True)
    assert run.estimated_worst_residual == pytest.approx(run.verification.worst_residual, rel=1e-4)


def test_a_policy_may_repeat_itself_go_back_and_leave_the_stops():
    tidy, untidy = Listed(*range(0, 360, 20)), Listed(*np.arange(340.2, -1, -20), 20.2, 380.2)
    first, second = (explore(Painted(bars()), 0.1, policy) for policy in (tidy, untidy))
    assert second.estimated_worst_residual == pytest.approx(first.estimated_worst_residual, rel=0.1)


@pytest.mark.parametrize("policy", [Listed(0), Listed(0, 180), Listed(*range(0, 180, 5))])
def test_what_was_never_looked_at_is_not_promised(policy):
    run = explore(Painted(bars()), 0.1, policy, verify=True)
    assert run.estimated_worst_residual > 0.7 * run.verification.worst_residual


@pytest.mark.parametrize(("policy", "threshold"), [("even", None), ("refine", 0.05)])
def test_views_that_could_all_be_twins_promise_nothing(policy, threshold):
    run = explore(Painted(bars(speed=lambda angle: 6 * angle)), threshold, policy, views=6)
    assert run.threshold_reached is False
