"""What the public plots put on the caller's axes."""

import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure

from active_vision import InputError, Sweep, ViewSpace, explore, plots
from active_vision.report import style
from tests.drum import Drum
from tests.exploration.curves import Painted, bars


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def line(ax, label):
    return next(line.get_xydata() for line in ax.lines if line.get_label() == label)


def row(source="a", policy="refine", threshold=0.05, views=None, **columns):
    return {"source": source, "policy": policy, "threshold": threshold, "views": views, **columns}


def test_steps_are_the_gaps_and_the_trend_lies_between_them(ax):
    angles = (90 + np.cumsum([0, *[4, 16] * 17])) % 360
    records = [
        row("mug", capture=n, angle=angle, elevation=0, residual=0, salient=n % 2 == 0)
        for n, angle in enumerate(angles, 1)
    ]
    plots.plot_steps(records[::-1], ax)
    assert ax.get_title("left") == "mug: refine, threshold 0.05, from 90°"
    assert line(ax, "Salient view").tolist() == [[angle, 4] for angle in angles[1::2]]
    assert line(ax, "Trend")[270, 1] == pytest.approx(4**0.2 * 16**0.8, rel=0.01)
    assert np.isnan(line(ax, "Trend")[71:90, 1]).all()  # where no step led
    with pytest.raises(InputError, match="2 runs"):
        plots.plot_steps(records * 2, ax)


@pytest.mark.parametrize("plot", [plots.plot_steps, plots.plot_residuals, plots.plot_sphere])
def test_a_run_and_its_records_give_the_same_marks(plot):
    run, (one, other) = explore(Drum(step=5), 0.03), Figure().subplots(2)
    plot(run, one)
    plot(run.records(), other)
    assert len(line(one, "Salient view")) >= len(run.salient) - 1 > 0
    assert np.array_equal(line(one, "Salient view"), line(other, "Salient view"))


def test_the_final_residuals_are_drawn_only_where_they_were_measured(ax):
    arc = Painted(bars(), angles=np.arange(300, 421, 4), whole_turn=False)
    plots.plot_residuals(explore(arc, 0.05, verify=True), ax)
    angles = line(ax, "Final eigenspace")[:, 0]
    assert np.nanmax(np.diff(angles)) == 4
    assert np.isfinite(angles).sum() == 31


def test_tiny_residuals_are_written_in_full(ax):
    plots.plot_residuals(explore(Painted(lambda *pose: 1e-6 * bars()(*pose)), 1e-7), ax)
    ax.figure.draw_without_rendering()
    ticks = [float(label.get_text()) for label in ax.get_yticklabels()]
    assert ticks == pytest.approx(ax.get_yticks(), rel=0.01, abs=0)


def test_the_map_tells_unexplored_directions_from_those_that_are_explained(ax):
    half = ViewSpace([p for p in ViewSpace.sphere(0, 60, 10) if p.angle < 180], surface=True)
    plots.plot_sphere(explore(Painted(bars()), 0.1, space=half), ax)
    (image,) = ax.images
    unexplored = image.to_rgba(image.get_array())[30, 135]
    assert unexplored[3] == 1
    assert np.abs(unexplored - image.to_rgba(0.0)).max() > 0.15


def test_policies_are_drawn_as_worst_residual_against_captures(ax, tmp_path):
    rows = [
        row(views=views, captures=views, worst_residual=(1 + seed) / views)
        for views in (20, 10)
        for seed in range(5)
    ]
    plots.plot_policies(Sweep(tmp_path, rows), ax)
    assert ax.lines[0].get_xydata() == pytest.approx(np.array([[10, 0.3], [20, 0.15]]))
    assert ax.collections[-1].get_segments()[0] == pytest.approx(np.array([[10, 0.2], [10, 0.4]]))


def test_one_odd_run_does_not_pull_a_point_out_of_its_band(ax, tmp_path):
    rows = [row(views=9, captures=9, worst_residual=r) for r in (0.0, 0.05, 0.051, 0.052, 0.053)]
    plots.plot_policies(Sweep(tmp_path, rows), ax)
    assert ax.lines[0].get_xydata().tolist() == [[9, 0.051]]


def test_names_stay_whole_distinct_and_drawable(ax, tmp_path):
    long = "a" * 50
    names = ["_first", "$x^$", "Жук", "杯", "碗", f"{long}1{long}", f"{long}2{long}"]
    rows = [
        row(name, policy, dimension=len(policy)) for name in names for policy in ("every", "refine")
    ]
    plots.plot_dimensions(Sweep(tmp_path, rows), ax)
    assert ax.lines[0].get_xydata().tolist() == [[0.05, len("refine")]]
    labels = [text.get_text() for text in ax.get_legend().texts]
    assert labels[:3] == ["1. _first", "2. $x^$", "3. Жук"]
    assert labels[3] in ("4. 杯", r"4. \u676f")
    with warnings.catch_warnings(action="error"):  # as of a glyph that is missing
        ax.figure.savefig(tmp_path / "names.png")
    whole = style.chart([lambda ax: plots.plot_dimensions(Sweep(tmp_path, rows), ax)], 2)
    whole.draw_without_rendering()
    keys = whole.legends[0].get_window_extent()
    assert 0 <= keys.x0 < keys.x1 <= whole.bbox.x1
    assert keys.y0 >= whole.axes[0].get_tightbbox().y1
