"""A page that follows a scan as it runs.

The scan only appends to a list. The browser draws the plots, and pictures are made when it asks.
"""

import json
import logging
import secrets
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import numpy as np

from active_vision.exploration import Capture
from active_vision.imaging.pictures import Picture, shrink
from active_vision.report.page import picture_uri
from active_vision.report.replay import Reconstructor
from active_vision.turntables import View

_CAMERA_SIZE = 640
_FAREWELL = 1.0  # seconds that an open page is given to fetch the last capture


class _Progress:
    """The captures so far, and the state of the page that they make."""

    def __init__(self, name: str, threshold: float | None) -> None:
        self.finished = False
        self.watched = False
        self._heading = {"name": name, "threshold": threshold}
        self._captures: list[Capture] = []
        self._latest: tuple[int, Picture] | None = None
        self._reconstructor = Reconstructor(self._captures)
        self._drawn, self._pictures = 0, dict[str, str]()
        self._drawing = threading.Lock()

    def add(self, capture: Capture, view: View) -> None:
        self._captures.append(capture)
        self._latest = len(self._captures), view.picture

    def state(self) -> dict[str, Any]:
        self.watched, finished = True, self.finished
        with self._drawing:
            if self._latest and self._latest[0] > self._drawn:
                self._draw(*self._latest)
            captures = [
                {"angle": c.angle, "residual": c.residual, "kept": c.admitted, "reason": c.reason}
                for c in self._captures[: self._drawn]
            ]
            return self._heading | self._pictures | {"captures": captures, "finished": finished}

    def _draw(self, count: int, picture: Picture) -> None:
        self._drawn = count
        residual = self._captures[count - 1].image - self._reconstructor.reconstruct(count - 1)
        self._pictures = {
            "camera": picture_uri(shrink(picture, _CAMERA_SIZE)),
            "residual": picture_uri(4 * np.abs(residual)),
        }


@contextmanager
def live_view(
    name: str = "object", threshold: float | None = None, *, browser: bool = True
) -> Iterator[Callable[[Capture, View], None]]:
    """Serve the page to this computer alone, and yield the `on_capture` that feeds it."""
    progress, delivered = _Progress(name, threshold), threading.Event()
    root = f"/{secrets.token_urlsafe(12)}/"  # keeps out other users, and other sites' scripts
    templates = files("active_vision.report") / "templates"
    kinds = {"live.html": "text/html", "live.js": "text/javascript", "page.css": "text/css"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            wanted = self.path.removeprefix(root) or "live.html"
            with suppress(ConnectionError):
                if self.path == f"{root}state":
                    state = progress.state()
                    self._send(json.dumps(state).encode(), "application/json")
                    if state["finished"]:
                        delivered.set()
                elif self.path.startswith(root) and wanted in kinds:
                    self._send((templates / wanted).read_bytes(), kinds[wanted])
                else:
                    self.send_error(404)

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
        if browser:
            threading.Thread(target=_open_browser, args=(url,), daemon=True).start()
        try:
            yield progress.add
        finally:
            progress.finished = True
            delivered.wait(_FAREWELL if progress.watched else 0)
            server.shutdown()


def _open_browser(url: str) -> None:
    with suppress(webbrowser.Error):
        browser = webbrowser.get()
        # Text browsers would take over the terminal, where the scan is running.
        if type(browser) not in (webbrowser.GenericBrowser, webbrowser.Elinks):
            browser.open(url)
