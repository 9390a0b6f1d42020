"""A page that follows a scan as it runs, and says how it ended.

The scan only appends to a list. The browser draws the plots, and pictures are made when it asks.
"""

import json
import logging
import math
import secrets
import threading
import time
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from active_vision.errors import ActiveVisionError, InputError
from active_vision.exploration import Capture, Explorer, Run, Scan
from active_vision.exploration.policies.base import SalientOnly
from active_vision.imaging.pictures import Picture, shrink
from active_vision.report.facts import SALIENT, run_notes, verdict
from active_vision.report.page import picture_uri, render
from active_vision.report.replay import PANELS, Reconstructor, history
from active_vision.turntables import View

_CAMERA_SIZE = 640
# In seconds. The server paces the page, because browsers slow down the timers of a hidden tab.
_PACE = 0.25
_TO_OPEN, _TO_LOAD, _TO_RETURN = 5, 1, 3  # for a browser to start, a tab to ask, and to ask again
_FAREWELL = 10.0  # the longest wait for the tabs to fetch the ending


class LivePage:
    """What the page shows. Give it to `explore` as `on_capture`, and its `watch` as `on_start`.

    Attributes:
        doing: What the run is busy with.
        ending: How the run ended, once it has.
    """

    def __init__(self) -> None:
        self.doing, self.ending = "The run is going on", dict[str, Any]()
        self._captures: Sequence[Capture] = []
        self._scan: Scan | None = None
        self._keeps_salient_only = False
        self._latest: tuple[int, Picture] | None = None
        self._reconstructor, self._drawing = Reconstructor(), threading.Lock()
        self._drawn, self._pictures = 0, list[str]()

    def watch(self, explorer: Explorer) -> None:
        self._scan, self._captures = explorer.scan, explorer.scan.captures
        self._keeps_salient_only = isinstance(explorer.policy, SalientOnly)

    def __call__(self, capture: Capture, view: View) -> None:
        self._latest = len(self._captures), view.picture

    def finish(self, run: Run, report: Path) -> None:
        """Hand over the report itself, since a served page may not link to a file."""
        self._captures = run.captures
        path, html = str(report.resolve()), report.read_text("utf-8")
        self.end("finished", verdict(run), *run_notes(run), path=path, html=html)

    def end(self, kind: str, *sentences: str, **report: str) -> None:
        self.ending = self.ending or {"kind": kind, "sentences": sentences, "report": report}

    def state(self) -> dict[str, Any]:
        with self._drawing:
            ending, scan, latest = self.ending, self._scan, self._latest
            captures = self._captures[: latest[0] if latest else None]
            if len(captures) > self._drawn:
                self._drawn, last = len(captures), len(captures) - 1
                camera = shrink(latest[1], _CAMERA_SIZE) if latest else captures[last].image
                panels = self._reconstructor.panels(captures, last)
                self._pictures = [picture_uri(picture) for picture in (camera, *panels)]
            if self._keeps_salient_only:  # the others choose their salient views at the end
                captures = [replace(capture, salient=capture.admitted) for capture in captures]
            task = (math.nan, False, False)
            if scan:
                task = scan.threshold, len(scan.elevations) > 1, scan.space.surface
            status = {"doing": self.doing, "finished": bool(ending), "ending": ending}
            return history(captures, *task) | status | {"pictures": self._pictures}


@contextmanager
def live_view(
    name: str = "object", advice: str = "", *, browser: bool = True
) -> Iterator[LivePage]:
    """Serve the page to this computer alone. `advice` says how to go on after an interruption."""
    page = LivePage()
    html = render("live.html", title=name, advice=advice, panels=PANELS, salient=SALIENT)
    root = f"/{secrets.token_urlsafe(12)}/"  # keeps out other users, and other sites' scripts
    awaited: dict[str, float] = {}  # until when each tab may be expected to ask for the ending

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path, _, tab = self.path.partition("?")
            with suppress(ConnectionError):
                if path == f"{root}state":
                    self._send_state(tab)
                elif path == root:
                    awaited["opening"] = time.monotonic() + _TO_LOAD
                    self._send(html, "text/html")
                else:
                    self.send_error(404)

        def _send_state(self, tab: str) -> None:
            time.sleep(_PACE if tab in awaited and tab and not page.ending else 0)
            awaited[tab], told = math.inf, False
            try:
                self._send(json.dumps(state := page.state()).encode(), "application/json")
                told = state["finished"]
            finally:
                awaited[tab] = 0 if told else time.monotonic() + _TO_RETURN

        def _send(self, body: bytes, kind: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Requests are of no interest."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}{root}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        logging.getLogger(__name__).warning("Watch the scan at %s", url)
        if browser and (opener := _graphical_browser()):
            awaited["opening"] = time.monotonic() + _TO_OPEN
            threading.Thread(target=opener.open, args=(url,), daemon=True).start()
        try:
            yield page
        except KeyboardInterrupt:
            page.end("stopped", "The run was stopped with Ctrl-C.", advice)
            raise
        except Exception as error:
            cause = "" if isinstance(error, ActiveVisionError) else f"{type(error).__name__}: "
            way_on = "" if isinstance(error, InputError) else advice
            page.end("failed", f"The run failed. {cause}{error}", way_on)
            raise
        finally:
            page.end("finished", "The run has finished.")
            deadline = time.monotonic() + _FAREWELL
            while time.monotonic() < min(max([0, *awaited.values()]), deadline):
                time.sleep(0.02)
            server.shutdown()


def _graphical_browser() -> webbrowser.BaseBrowser | None:
    """A text browser would take over the terminal, where the scan is running."""
    with suppress(webbrowser.Error):
        if type(browser := webbrowser.get()) not in (webbrowser.GenericBrowser, webbrowser.Elinks):
            return browser
    return None
