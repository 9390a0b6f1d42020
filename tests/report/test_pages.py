"""The pages, in a real browser with no network."""

import shutil

import pytest

from active_vision import explore, open_source
from active_vision.report.run import write_run_report
from active_vision.report.sweep import SweepReport
from active_vision.studies.object_study import Plan
from active_vision.studies.sweep import sweep
from tests.drum import Drum, photograph


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a copy of a page away from its folder, and fails on any error or request."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))

    def open_page(path):
        (tmp_path / "elsewhere").mkdir()
        page.goto(shutil.copyfile(path, tmp_path / "elsewhere/page.html").as_uri())
        page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield open_page
    page.close()
    assert faults == []


def test_the_slider_replays_the_run(show, tmp_path):
    table = Drum()
    table.name = "</title><script>throw 1</script>"
    run = explore(table, 0.05, "doubling", verify=True)
    page = show(write_run_report(run, tmp_path))
    assert page.inner_text("h1") == table.name
    first = page.get_attribute(".stage img", "src")
    page.fill("input[type=range]", "4")
    story = page.inner_text(".story")
    assert f"Capture 5 of {len(run.captures)}, at {run.captures[4].angle:g}°" in story
    assert run.captures[4].reason in story
    assert page.get_attribute(".stage img", "src") != first
    page.click("text=Play")
    page.wait_for_function("document.querySelector('input').value > 5")


def test_several_rings_in_colour_get_a_view_sphere(show, tmp_path):
    with open_source("duck", size=24, step=10, color=True) as table:
        run = explore(table, 0.05, elevations=[0, 40])
    assert "view sphere" in show(write_run_report(run, tmp_path)).inner_text("body")


def test_features_have_no_reconstruction_to_show(show, tmp_path):
    run = explore(Drum(step=10), 0.02, features=lambda image: image.mean(axis=0))
    assert show(write_run_report(run, tmp_path)).locator(".stage img").count() == 1


def test_a_sweep_of_many_objects_details_the_first_few(show, tmp_path):
    sources = [str(photograph(tmp_path / f"drum{seed}", seed, 30)) for seed in range(10)]
    report = SweepReport(tmp_path / "out", sources)
    result = sweep(sources, Plan(), tmp_path / "out", details=2, on_source=report.add)
    page = show(report.write(result))
    assert page.locator("h2").all_inner_texts() == ["Overview", "drum0", "drum1"]
    assert page.locator(".replay").count() == 2
    assert "drum9" in page.inner_text("table")
