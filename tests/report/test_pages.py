"""The pages, in a real browser with no network."""

import base64
import re
import shutil

import numpy as np
import pytest

from active_vision import Explorer, ViewSpace, explore, open_source
from active_vision.exploration import policies
from active_vision.imaging.pictures import decode, encode_png
from active_vision.report.facts import POLICIES, run_notes, verdict
from active_vision.report.replay import display_scale
from active_vision.report.run import write_run_report
from active_vision.report.sweep import SweepReport
from active_vision.studies.object_study import Plan
from active_vision.studies.sweep import sweep
from tests.drum import Drum, photograph


@pytest.fixture
def show(page, tmp_path):
    """Opens a copy of a page away from its folder, which must need nothing and suit a phone."""

    def open_page(path):
        (tmp_path / "elsewhere").mkdir()
        page.context.set_offline(True)
        page.on("requestfailed", note := lambda request: requests.append(request.url))
        page.goto(shutil.copyfile(path, tmp_path / "elsewhere/page.html").as_uri())
        page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
        page.remove_listener("requestfailed", note)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        # A figure's text is 8.5 points high, in 7.2 inches.
        assert page.locator(".plot img").first.bounding_box()["width"] * 8.5 / 72 / 7.2 > 9.5
        assert page.locator(".stage img").first.bounding_box()["width"] > 140
        return page

    requests = []
    yield open_page
    assert requests == []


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
    page.wait_for_function("document.querySelector('.replay input').value > 5")


def test_a_long_run_has_a_frame_for_each_capture_even_after_back(show, tmp_path):
    run = explore(Drum(step=0.8), 0.05, "every")
    page = show(write_run_report(run, tmp_path))
    assert page.inner_text(".verdict").startswith("The threshold was reached: after 450 captures")
    page.fill("input[type=range]", "448")
    page.click("[aria-label='The next capture']")
    assert page.inner_text(".story").startswith("Capture 450 of 450, at 359.2°")
    assert page.locator(".stage circle.salient").count() == len(run.salient)
    page.goto("about:blank")
    page.go_back()
    place = int(page.input_value("input[type=range]"))
    assert page.inner_text(".story").startswith(f"Capture {place + 1} of 450")


def test_a_frame_names_the_gap_that_its_capture_went_into(show, tmp_path):
    run = explore(Drum(), 0.03)
    page, told = show(write_run_report(run, tmp_path)), 0
    for index, capture in enumerate(run.captures):
        if capture.reason.startswith("This gap"):
            page.fill("input[type=range]", str(index))
            angles = [earlier.angle for earlier in run.captures[:index]]
            low = max(angle for angle in angles if angle < capture.angle)
            high = min(angle for angle in [*angles, 360] if angle > capture.angle)
            gap = f"This gap of {high - low:g} degrees .* is from {low:g}° to {high % 360:g}°"
            assert re.search(gap, page.inner_text(".story"))
            told += 1
    assert told > 5


def test_every_kept_view_is_shown_in_colour_and_opens_its_original(page, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for number in range(60):
        grey = Drum().capture(6 * number).picture
        (photos / f"a #%{number}.png").write_bytes(
            encode_png(np.dstack([grey, 0 * grey, 0 * grey]))
        )
    with open_source(photos) as table:
        run = explore(table, 0.05, "even", views=52, out=tmp_path / "run")
    page.goto(write_run_report(run, tmp_path / "run").as_uri())
    links = page.eval_on_selector_all(".pictures a[href]", "links => links.map(link => link.href)")
    assert links == [(tmp_path / "run/views" / c.origin["file"]).as_uri() for c in run.kept]
    shown = page.get_attribute(".pictures img", "src").partition(",")[2]
    red, green, _ = decode(base64.b64decode(shown)).mean(axis=(0, 1))
    assert red > 10 * green
    page.click(".pictures a >> nth=51")
    page.wait_for_url(links[51])
    assert page.evaluate("document.images[0].naturalWidth") == 24


def test_the_object_turns_by_mouse_touch_and_keys(show, tmp_path):
    run = explore(Drum(), 0.05, "even", views=8)
    page = show(write_run_report(run, tmp_path))
    assert page.inner_text(".turn strong") == "0°: captured"
    box = page.locator(".turn img").bounding_box()
    x, y = box["x"] + 100, box["y"] + 100
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 24, y)
    page.mouse.up()
    page.mouse.move(x + 80, y)
    assert page.inner_text(".turn strong") == "18°: made up"
    shown = decode(base64.b64decode(page.get_attribute(".turn img", "src").partition(",")[2]))
    errors = {angle: np.std(shown[..., 0] - 255 * run.view_at(angle)) for angle in (12, 18, 24)}
    assert min(errors, key=errors.get) == 18
    finger = page.context.new_cdp_session(page)
    for kind, places in (("Start", [x]), ("Move", [x - 20]), ("Move", [x - 32]), ("End", [])):
        points = [{"x": place, "y": y} for place in places]
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.get_by_text("354°: made up").wait_for()
    for _ in range(8):
        page.press(".turn img", "ArrowRight")
    assert page.inner_text(".turn strong") == "45°: captured"


def test_the_object_stops_at_the_ends_of_an_arc(show, tmp_path):
    run = explore(Drum(), 0.05, "even", views=4, space=ViewSpace.arc(340, 47))
    page = show(write_run_report(run, tmp_path))
    for keys, end in ((["ArrowLeft"], 340), (["End", "ArrowRight"], 47)):
        for key in keys:
            page.press(".turn img", key)
        assert page.inner_text(".turn strong") == f"{end}°, the end of the arc: captured"


def test_the_object_opens_at_a_capture_if_the_start_was_skipped(show, tmp_path):
    explorer = Explorer(ViewSpace.ring(30), 0.05, "every")
    while (pose := explorer.ask()) is not None:
        explorer.skip() if pose.angle < 60 else explorer.tell(Drum().capture(pose.angle))
    page = show(write_run_report(explorer.result(), tmp_path))
    assert page.inner_text(".turn strong") == "60°: captured"


def test_the_verdict_has_digits_enough():
    run = explore(Drum(step=10), 0.05, "even", views=5, verify=True)
    worst = run.verification.worst_residual
    for share, outcome in ((0.99999, "not reached"), (1.00001, "reached")):
        threshold = float(f"{share * worst:g}")
        run = explore(Drum(step=10), threshold, "even", views=5, verify=True)
        said = " ".join([verdict(run), *run_notes(run)])
        assert said.startswith(f"The threshold was {outcome}:")
        residual, limit = map(float, re.findall(r"0\.\d+", said))
        assert (limit, residual > limit, residual < limit) == (threshold, share < 1, share > 1)
    assert "probably reached" in verdict(explore(Drum(step=10), 0.05))


def test_every_claims_nothing_for_poses_that_it_missed():
    explorer = Explorer(ViewSpace.ring(10), 0.02, "every")
    while (pose := explorer.ask()) is not None:
        explorer.tell(Drum().capture(pose.angle / 2))
    assert "probably not reached" in verdict(explorer.result())
    assert "was reached" in verdict(explore(Drum(step=10), 0.02, "every"))


def test_pictures_of_ten_bits_are_not_shown_black():
    explorer = Explorer(ViewSpace.ring(90))
    while (pose := explorer.ask()) is not None:
        explorer.tell(4 * np.uint16(Drum().capture(pose.angle).picture))
    run = explorer.result()
    assert max(display_scale(run)(capture.image).max() for capture in run.captures) == 1


def test_each_built_in_policy_is_explained():
    assert set(policies._POLICIES) <= set(POLICIES)


def test_several_rings_in_colour_get_a_view_sphere(show, tmp_path):
    with open_source("duck", size=24, step=10, color=True) as table:
        run = explore(table, 0.05, elevations=[0, 40])
    page = show(write_run_report(run, tmp_path))
    assert "view sphere" in page.inner_text("body")
    page.fill("input[type=range]", "9")
    assert f"at {run.captures[9].angle:g}° and elevation 40°" in page.inner_text(".story")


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
