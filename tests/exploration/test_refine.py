import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from active_vision import Explorer, InputError, ViewSpace, explore, open_source
from active_vision.exploration.predictors import GaussianProcess, RingFit
from active_vision.exploration.view_cache import ViewCache
from tests.exploration.curves import Painted, angles, bars, drum, laps, residuals, widest_gap

# Any rising angles: as few as two, bunched or spread.
STOPS = st.lists(st.integers(0, 3599), min_size=2, max_size=60, unique=True).map(
    lambda tenths: np.sort(tenths) / 10
)


def still(angle, elevation):
    return np.linspace(0.3, 0.7, 4096).reshape(64, 64)


def overshoot(run):
    return run.verification.worst_residual / run.threshold


@pytest.fixture(scope="module")
def robot():
    with open_source("robot", size=64) as table:
        return ViewCache.take(table, starts=[100])


@pytest.mark.parametrize("threshold", [0.035, 0.05])
@pytest.mark.parametrize("start", [0, 100])
def test_it_meets_the_threshold_with_far_fewer_captures_than_doubling(robot, threshold, start):
    run, doubling = (robot.replay(threshold, policy, start) for policy in ("refine", "doubling"))
    assert overshoot(run) < 1.05
    assert len(run.captures) < len(doubling.captures) / 1.8
    assert run.dimension == len(run.captures)
    assert run.estimated_worst_residual == pytest.approx(run.verification.worst_residual, rel=0.2)


def test_it_keeps_its_promise_on_photographs(shared):
    overshoots, savings = [], []
    for number in range(1, 21):
        with open_source(shared / f"data/photos/coil-20/obj{number}__*.png") as table:
            cache = ViewCache.take(table)
        views = [seen.picture for seen in cache.views.values()]
        for threshold in residuals(views, views[:1]).max() * np.array([0.6, 0.5, 0.4]):
            run = cache.replay(threshold)
            overshoots.append(overshoot(run))
            savings.append(len(cache.replay(threshold, "doubling").captures) / len(run.captures))
    assert np.mean(np.less_equal(overshoots, 1)) >= 0.85
    assert max(overshoots) <= 1.4
    assert np.exp(np.log(savings).mean()) >= 1.3


@given(st.integers(0, 99), st.floats(0.01, 0.2), st.integers(-360, 720), st.sampled_from([2, 7]))
def test_it_turns_one_way_for_three_laps_at_most(seed, threshold, start, step):
    run = explore(Painted(bars(seed), step), threshold, start=start)
    assert laps(run) <= 3
    assert run.captures[0].angle == start % 360
    assert len(set(angles(run))) == len(run.captures)
    assert all(capture.admitted and capture.reason for capture in run.captures)


def test_it_looks_closer_where_the_object_changes_faster():
    uneven = bars(speed=lambda angle: np.interp(angle, [0, 90, 360], [0, 270, 360]))
    run = explore(Painted(uneven), 0.05, verify=True)
    even = explore(Painted(uneven), 0.05, "even", views=len(run.captures), verify=True)
    assert np.mean(angles(run) < 90) > 0.6
    assert overshoot(run) <= 1 < overshoot(even)


@pytest.mark.parametrize("repeats", [2, 3, 4, 6, 8, 9, 12, 30])
def test_an_object_that_repeats_neither_fools_it_nor_costs_as_many_times_more(repeats):
    run = explore(Painted(bars(speed=lambda angle: repeats * angle)), 0.09, verify=True)
    assert overshoot(run) < 1.15
    assert len(run.captures) < 3.5 * len(explore(Painted(bars()), 0.09).captures)


def test_the_gear_costs_no_more_than_under_doubling():
    with open_source("gear") as table:
        refine, doubling = (explore(table, policy=policy) for policy in ("refine", "doubling"))
    assert len(refine.captures) <= len(doubling.captures)


@pytest.mark.parametrize("brightness", [0, 0.5])
def test_an_object_that_never_changes_takes_one_lap(brightness):
    run = explore(Painted(lambda *pose: np.full((8, 8), brightness)), 0.01)
    assert (laps(run), len(run.salient), run.shortfall) == (1, 1, None)
    assert run.estimated_worst_residual < 1e-3


def test_a_flickering_exposure_is_not_chased():
    run = explore(Painted(lambda angle, _: still(0, 0) * (1 + 0.3 * np.sin(angle * 77))), 0.005)
    assert laps(run) == 1


@pytest.mark.parametrize("threshold", [0.0101, 0.012, 0.0145])
def test_noise_is_not_chased(threshold):
    assert laps(explore(Painted(still, noise=0.01), threshold)) == 1


def test_a_threshold_that_noise_puts_out_of_reach_is_explained():
    assert "noise" in explore(Painted(still, noise=0.01), 0.0105).shortfall
    with pytest.raises(InputError, match="noise"):
        explore(Painted(still, noise=0.01), 0.009)


def test_it_says_when_the_finest_step_stops_it():
    run = explore(Painted(bars(), step=20), 0.02)
    assert len(run.captures) == 18
    assert "finest step" in run.caveat
    assert run.shortfall is None


def test_it_says_when_the_laps_run_out():
    def blurred_then_sharp(angle, elevation):
        return bars(speed=lambda a: a + 1500 * np.clip((a - 100) / 12, 0, 1))(angle, elevation)

    run = explore(Painted(blurred_then_sharp, step=0.1), 0.1)
    assert laps(run) == 3
    assert "Three laps" in run.shortfall


def test_angles_reached_may_differ_from_those_asked():
    run = explore(Painted(bars(), step=0.25, slip=0.2), 0.06, start=10)
    views = [bars()(angle, 0) for angle in range(360)]
    assert residuals(views, [capture.image for capture in run.captures]).max() <= 0.06
    assert run.shortfall is None


def test_an_arc_is_explored_to_both_ends_and_no_further():
    table = Painted(bars(), angles=np.arange(20, 141), whole_turn=False)
    run = explore(table, 0.05, verify=True)
    assert (angles(run).min(), angles(run).max()) == (20, 140)
    assert overshoot(run) <= 1
    assert explore(table, 0.05).shortfall is None


@given(STOPS, st.booleans(), st.floats(0.01, 0.3), st.floats(1, 200))
def test_any_stops_will_do_and_no_gap_is_wider_than_it_must_be(stops, whole, threshold, max_gap):
    table = Painted(bars(), angles=stops, whole_turn=whole)
    run = explore(table, threshold, max_gap=max_gap)
    taken = np.append(np.searchsorted(stops, np.sort(angles(run)) - 1e-9), len(stops))
    widths = np.diff(np.append(stops, stops[0] + 360)[taken])
    assert np.all((widths <= max_gap + 1e-6) | (np.diff(taken) == 1))
    assert np.all(np.diff(taken) > 0)
    assert laps(run) <= 3


@pytest.mark.parametrize("max_gap", [1, 7.5, 10, 20])
def test_max_gap_costs_at_most_the_first_lap_more_than_it_must(max_gap):
    run = explore(Painted(still), 0.05, max_gap=max_gap)
    assert widest_gap(run) <= max_gap
    assert len(run.captures) <= 360 / int(max_gap) + 9


@given(STOPS, st.booleans(), st.data())
def test_views_are_spent_exactly(stops, whole, data):
    rings = data.draw(st.integers(1, 3))
    views = data.draw(st.integers(rings, rings * len(stops)))
    table = Painted(bars(), angles=stops, whole_turn=whole)
    run = explore(table, views=views, elevations=range(rings))
    assert len({(c.angle, c.elevation) for c in run.captures}) == len(run.captures) == views
    assert all(laps(run, ring) <= 3 for ring in range(rings))


def test_views_go_where_they_do_most():
    uneven = bars(speed=lambda angle: np.interp(angle, [0, 90, 360], [0, 270, 360]))
    refine, even = (
        explore(Painted(uneven), 0.03, p, views=30, verify=True) for p in ("refine", "even")
    )
    assert overshoot(refine) < 0.8 * overshoot(even)
    assert "views asked for were not enough" in refine.shortfall


def test_views_and_max_gap_hold_together_or_are_refused():
    run = explore(Painted(bars()), views=30, max_gap=15)
    assert (len(run.captures), widest_gap(run)) == (30, 15)
    with pytest.raises(InputError, match="Give 24 or more"):
        explore(Painted(bars()), views=23, max_gap=15)


def test_rings_share_one_eigenspace_and_save_captures():
    with open_source("duck", size=32, step=2) as table:
        run = explore(table, 0.03, elevations=[15, 20, 25], verify=True)
        apart = [explore(table, 0.03, elevations=[ring]) for ring in (15, 20, 25)]
    assert len(run.captures) < sum(len(one.captures) for one in apart)
    assert overshoot(run) < 1.1
    assert all(laps(run, ring) <= 3 for ring in (15, 20, 25))


@pytest.mark.parametrize(("policy", "second"), [("refine", 16), ("refine", 20), ("morph", 16)])
def test_a_ring_close_by_does_not_vouch_for_the_gaps(policy, second):
    with open_source("duck", size=32, step=3) as table:
        run = explore(table, 0.03, policy, elevations=[15, second], verify=True)
    assert overshoot(run) < 1.05


def test_few_features_are_soon_spanned_and_then_left_alone():
    run = explore(
        Painted(drum()), 1e-3, features=lambda image: image.mean(axis=0)[::4], verify=True
    )
    assert len(run.captures) < 12
    assert overshoot(run) <= 1


def test_the_units_of_features_do_not_matter():
    small, large = (
        explore(Painted(bars()), 0.0625 * unit, features=lambda x, unit=unit: unit * x.ravel())
        for unit in (2.0**-20, 2.0**20)
    )
    assert np.array_equal(angles(small), angles(large))


@pytest.mark.parametrize("threshold", [0.035, 0.05])
def test_compact_halves_doublings_dimension_with_no_more_captures(robot, threshold):
    run, doubling = robot.replay(threshold, compact=True), robot.replay(threshold, "doubling")
    assert run.dimension <= doubling.dimension / 2
    assert len(run.captures) <= len(doubling.captures)
    assert overshoot(run) < 1.15
    assert run.estimated_worst_residual == pytest.approx(run.verification.worst_residual, rel=0.25)


@given(st.integers(0, 99), st.floats(0.005, 0.3), st.sampled_from([None, 1, 2, 20]))
def test_the_compact_basis_explains_the_captures(seed, threshold, views):
    run = explore(Painted(drum(seed), step=6), threshold, views=views, compact=True)
    images = [capture.image for capture in run.captures]
    worst = residuals(images, run.eigenspace.components_).max()
    assert worst <= max(threshold, 1.1 * run.estimated_worst_residual)
    assert 1 <= run.dimension <= len(images)


def test_compact_is_for_refine_only():
    with pytest.raises(InputError, match="compact"):
        explore(Painted(still), 0.05, "doubling", compact=True)


def test_a_gap_into_which_the_picture_brightens_is_suspected_of_more():
    def looming(angle, elevation):
        """A disc that is largest at 90 degrees, as a box seen end on is in a rescaled photo."""
        radius, (y, x) = 8 + 12 * np.exp(-(((angle - 90) / 40) ** 2)), np.mgrid[-24:24, -24:24]
        return 0.1 + 0.8 * np.clip(radius - np.hypot(y, x - 4 * np.cos(np.radians(angle))), 0, 1)

    explorer = Explorer(ViewSpace.ring(), 0.02, "even", views=10)
    while (pose := explorer.ask()) is not None:
        explorer.tell(looming(*pose))
    poses = np.array([(90, 0), (18, 0)], float)  # at the peak, and at its foot
    now, unaware = (
        GaussianProcess(fit)(explorer.scan, poses).residuals
        for fit in (RingFit(), RingFit(swell=0))
    )
    assert now[0] > 1.1 * unaware[0]
    assert now[1] == unaware[1]
