"""The live page, and each way in which a run can end."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from active_vision import InputError, RunError, explore, open_source
from active_vision.report.live import live_view
from active_vision.turntables.rig.rehearsal import Rehearsal
from tests.drum import Drum, photograph
from tests.turntables.rig.objects import LOPSIDED
from tests.turntables.rig.virtual import World

fetch = build_opener(ProxyHandler({})).open
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")

HELD = """
import os, sys
from active_vision.exploration.policies import Doubling

class Held(Doubling):
    def moves(self, scan):
        for move in super().moves(scan):
            if len(scan.captures) == int(os.environ["HOLD"]):
                sys.stdin.readline()
            yield move
"""


@contextmanager
def watched(page, caplog):
    with live_view("<b>drum</b>", advice="Go on with --resume.", browser=False) as live:
        page.goto(caplog.records[-1].args[0])
        page.wait_for_function("document.title.startsWith('Live')")
        yield live


def ending(page):
    page.wait_for_function("/^(Finished|Stopped|Failed)/.test(document.title)")
    return page.title().partition(":")[0], page.inner_text("#status")


def test_the_page_follows_the_scan_and_only_its_address_opens_it(caplog):
    states = []
    with live_view("drum", browser=False) as show:
        url = caplog.records[-1].args[0]

        def on_capture(capture, view):
            show(capture, view)
            if capture.angle != 180:  # the page may miss some
                states.append(json.load(fetch(url + "state")))

        assert json.load(fetch(url + "state"))["captures"] == []
        run = explore(Drum(), 0.1, "even", views=4, on_start=show.watch, on_capture=on_capture)
        root = url.rsplit("/", 2)[0]
        for elsewhere in (root + "/", root + "/state", url + "page.html"):
            with pytest.raises(HTTPError, match="404"):
                fetch(elsewhere)
    assert url.startswith("http://127.0.0.1:")
    assert [len(state["captures"]) for state in states] == [1, 2, 4]
    assert [c["residual"] for c in states[-1]["captures"]] == [c.residual for c in run.captures]
    assert len({state["pictures"][panel] for state in states for panel in (0, 3)}) == 6


def test_a_compact_run_is_watched_too_and_takes_the_same_captures(page, caplog):
    with watched(page, caplog) as live:
        run = explore(Drum(), compact=True, on_start=live.watch, on_capture=live)
    assert run.captures == explore(Drum(), compact=True).captures
    assert ending(page) == ("Finished", "The run has finished.")
    assert page.inner_text("h1") == "<b>drum</b>"
    assert page.locator("#residuals .threshold").count() == 1
    assert page.locator("#steps circle").count() == len(run.captures) - 1
    assert page.evaluate("document.querySelector('.camera img').naturalWidth") == 24
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_jam_is_named(page, caplog, monkeypatch):
    rig = World(monkeypatch, LOPSIDED, jam=10).open()
    with pytest.raises(RunError), watched(page, caplog) as live:
        explore(rig, 0.05, "every", on_start=live.watch, on_capture=live)
    title, said = ending(page)
    assert (title, "jammed" in said, "--resume" in said) == ("Failed", True, True)


@posix
def test_a_lost_controller_is_named(page, caplog, tmp_path):
    with ExitStack() as hardware:
        file = hardware.enter_context(Rehearsal(LOPSIDED, frame_rate=60)).write_rig_file(
            tmp_path / "rig.toml"
        )
        with pytest.raises(RunError), watched(page, caplog), open_source(file, crop=None) as rig:
            hardware.close()
            explore(rig, 0.05)
    assert "Lost the table's controller" in ending(page)[1]


def test_a_failure_before_the_first_capture_is_shown_as_text(page, caplog):
    with pytest.raises(InputError), watched(page, caplog) as live:
        explore(Drum(), policy="<img src=x onerror=oops()>", on_start=live.watch)
    title, said = ending(page)
    assert (title, "--resume" in said) == ("Failed", False)
    assert "There is no policy '<img src=x onerror=oops()>'" in said
    assert not page.is_visible("#scan")


@posix
def test_a_command_is_killed_then_stopped_then_resumed_to_its_report(page, tmp_path):
    photograph(tmp_path / "drum")
    (tmp_path / "held.py").write_text(HELD)

    @contextmanager
    def command(captures, *more):
        """Runs until it has that many captures, and then waits for a line."""
        words = ["explore", "drum", "--policy", "held.py:Held", "--live", "--out", "run", *more]
        with subprocess.Popen(
            [sys.executable, "-m", "active_vision", *words],
            cwd=tmp_path,
            env=os.environ | {"HOLD": str(captures), "BROWSER": "true"},
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                page.goto(next(line for line in process.stderr if "Watch" in line).split()[-1])
                page.get_by_text(f"Capture {captures}, at").wait_for()
                yield process
            finally:
                process.kill()

    with command(3) as process:
        assert page.locator("#residuals .threshold").count() == 1  # which was derived
        process.kill()
        title, said = ending(page)
        assert (title, "killed" in said, "--resume --out run" in said) == ("Failed", True, True)

    with command(5, "--resume") as process:  # only two of them are new
        process.send_signal(signal.SIGINT)
        title, said = ending(page)
        assert (title, "Ctrl-C" in said, "--resume --out run" in said) == ("Stopped", True, True)
        assert process.wait() == 130

    with command(5, "--resume", "--verify") as process:  # and none of these
        second = page.context.new_page()
        second.goto(page.url)
        second.get_by_text("Capture 5, at").wait_for()
        process.stdin.close()
        assert process.wait() == 0
    record = json.loads((tmp_path / "run/run.json").read_text())
    title, said = ending(page)
    assert ending(second) == (title, said)
    second.close()
    assert title == "Finished"
    assert f"against a threshold of {record['threshold']}." in said
    assert page.inner_text("#result .file") == str(tmp_path.resolve() / "run/report.html")
    with page.expect_popup() as opened:  # though the process has gone
        page.click("text=Open the report")
    report = opened.value
    assert report.inner_text(".verdict") == said
    report.fill(".replay input", str(len(record["captures"]) - 1))
    dots = "[...document.querySelectorAll('.stage circle')].map(c => getComputedStyle(c).fill)"
    assert report.evaluate(dots) == page.evaluate(dots)
    orange = [fill == "rgb(213, 94, 0)" for fill in page.evaluate(dots)[1:]]
    assert orange == [capture["salient"] for capture in record["captures"]]
    report.close()
